"""The linear program, checked and in the units that the solver works in."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dasf.solver.matrix import Matrix

# A column this small has no finite reciprocal to scale it by, and counts as zero.
SMALLEST_SIZE = 1e-300


@dataclass(frozen=True)
class Program:
    """Minimise `weights @ max(0, 1 - A x) + penalties @ abs(x)`.

    `A = y[:, None] * features / sizes` has columns of mean magnitude 1, so that one tolerance
    serves them all. It is never formed. The caller's coefficients are `x / sizes`.
    """

    features: Matrix
    y: np.ndarray
    weights: np.ndarray
    penalties: np.ndarray
    sizes: np.ndarray

    def block(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return `A[rows][:, columns]`, transposed."""
        return self.features.block(rows, columns, self.y, self.sizes)

    def margins(self, columns: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return `A[:, columns] @ x`."""
        return self.y * self.features.sum_columns(columns, x / self.sizes[columns])

    def correlations(self, u: np.ndarray) -> np.ndarray:
        """Return `u @ A`, reading only the rows where `u` is not zero."""
        (rows,) = (u != 0).nonzero()
        return self.features.sum_rows(rows, (u * self.y)[rows]) / self.sizes

    def objective(self, columns: np.ndarray, x: np.ndarray, margins: np.ndarray) -> float:
        """Return the objective at the point whose non-zeros are `x`."""
        return float(self.weights @ np.maximum(1 - margins, 0) + self.penalties[columns] @ abs(x))


def make_program(
    features: ArrayLike, y: ArrayLike, penalty: ArrayLike, sample_weight: ArrayLike | None
) -> Program:
    """Check the arguments of `solve_hinge_l1`, and scale them."""
    values = _numbers("features", features)
    if values.ndim != 2 or len(values) == 0:
        raise ValueError(f"features must be a matrix with rows, but has shape {values.shape}.")
    n_rows, n_columns = values.shape

    y = _vector("y", y, n_rows, "row")
    if not (abs(y) == 1).all():
        raise ValueError(f"y must hold only -1 and +1, but holds {y[abs(y) != 1][0]:g}.")

    penalty = _numbers("penalty", penalty)
    if penalty.ndim == 0:
        penalty = np.full(n_columns, penalty)
    penalty = _non_negative("penalty", _vector("penalty", penalty, n_columns, "column"))

    weights = _row_weights(sample_weight, n_rows)
    matrix = Matrix(values)
    sizes = matrix.column_sizes(weights)
    if not np.isfinite(sizes).all():
        column = np.isfinite(sizes).argmin()
        raise ValueError(f"features must be finite, but column {column} holds NaN or infinity.")
    sizes[sizes < SMALLEST_SIZE] = 1.0
    # No correlation exceeds 1, so any scaled penalty above 1 bars its column just as well.
    penalties = 2 * (np.minimum(penalty / 2, sizes) / sizes)
    return Program(matrix, y, weights, penalties, sizes)


def _row_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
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
