"""The checks on the arguments of `solve_hinge_l1`."""

import numpy as np
from numpy.typing import ArrayLike


def check_features(features: ArrayLike) -> np.ndarray:
    """Return a float32 or float64 matrix, copying only if `features` is not one.

    Its entries are checked later, in the pass that scales them.
    """
    values = _numbers("features", features)
    if values.ndim != 2 or len(values) == 0:
        raise ValueError(f"features must be a matrix with rows, but has shape {values.shape}.")
    return values


def check_labels(y: ArrayLike, n_rows: int) -> np.ndarray:
    """Return a label of -1.0 or +1.0 for each row."""
    y = _vector("y", y, n_rows, "row")
    if not (abs(y) == 1).all():
        raise ValueError(f"y must hold only -1 and +1, but holds {y[abs(y) != 1][0]:g}.")
    return y


def check_penalty(penalty: ArrayLike, n_columns: int) -> np.ndarray:
    """Return a penalty for each column."""
    penalty = _numbers("penalty", penalty)
    if penalty.ndim == 0:
        penalty = np.full(n_columns, penalty)
    return _non_negative("penalty", _vector("penalty", penalty, n_columns, "column"))


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Return row weights that sum to 1."""
    if sample_weight is None:
        return np.full(n_rows, 1 / n_rows)
    weights = _non_negative("sample_weight", _vector("sample_weight", sample_weight, n_rows, "row"))
    if not weights.any():
        raise ValueError("sample_weight must give some row a positive weight, but is all zero.")
    weights = weights / weights.max()  # so that the sum cannot overflow
    return weights / weights.sum()


def _numbers(name: str, given: ArrayLike) -> np.ndarray:
    values = np.asarray(given)
    if values.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be dense, real numbers, but is {type(given).__name__} of {values.dtype}."
        )
    return values if values.dtype == np.float32 else values.astype(float, copy=False)


def _vector(name: str, given: ArrayLike, length: int, unit: str) -> np.ndarray:
    values = _numbers(name, given).astype(float, copy=False)
    if values.shape != (length,):
        raise ValueError(
            f"{name} must have one entry per {unit} of features ({length}), "
            f"but has shape {values.shape}."
        )
    return values


def _non_negative(name: str, values: np.ndarray) -> np.ndarray:
    valid = (values >= 0) & (values < np.inf)
    if not valid.all():
        raise ValueError(
            f"{name} must be finite and not negative, but holds {values[~valid][0]:g}."
        )
    return values
