"""The page and the summary that account for a fitted model. Nothing here fits anything."""
