"""The default method: label the target well, then fit a sparse model to those labels."""
