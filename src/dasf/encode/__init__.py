"""From tables to the rows that a model takes. Nothing here knows of file formats."""
