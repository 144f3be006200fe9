"""Limits on input. Each is well above real use, and docs/files.md states them."""

MAX_COLUMNS = 20_000
MAX_SPARSE_COLUMNS = 5_000_000
LONGEST_LINE = 2_000_000  # bytes, in delimited text
MAX_PIXELS = 100_000_000  # of one image
MAX_CLASSES = 500
MAX_BATCHES = 1_000  # in one file
MAX_CATEGORIES = 5_000  # in one column
MAX_WORDS = 100_000  # in one text column; the rarest beyond this are left out
MAX_MODEL_BYTES = 2**31  # of a model file, unpacked
MAX_DESCRIPTION_BYTES = 2**28  # of its JSON part, which takes several times its size to parse
