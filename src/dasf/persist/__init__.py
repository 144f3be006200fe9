"""The model file, and outputs that are written safely."""
