"""Reading tables, encoding their columns, and the model file. Nothing here fits a model."""
