"""Files and data frames as tables of cells. Nothing here knows of models."""
