"""A model as one formula over a table's columns, which is then written as ONNX or as SQL."""
