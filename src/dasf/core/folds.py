"""Folds for cross-validation."""

import numpy as np

from dasf.core.rows import class_order

# Each fold costs a fit for every candidate, so there are few.
N_FOLDS = 3

# Rows of each domain on which candidates are compared; the winner is then solved on all rows.
VALIDATION_ROWS = 2000


def assign_folds(labels: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """A fold for each row, with each class dealt out in turn, however few rows it has."""
    folds = np.empty(len(labels), dtype=int)
    folds[class_order(labels, rng)] = np.arange(len(labels)) % n_folds
    return folds
