"""The linear program, in the rows and units that the solver works in."""

from dataclasses import dataclass

import numpy as np

from dasf.solver.matrix import Matrix, Storage
from dasf.solver.survey import survey

# A column this small would need a coefficient that may overflow, so it counts as zero.
SMALLEST_SIZE = 1e-280


@dataclass(frozen=True)
class Program:
    """Minimise `weights @ max(0, 1 - A x) + penalties @ abs(x)`.

    `A = (y[:, None] * features * scales)[rows]` has columns of mean magnitude 1, so that one
    tolerance serves them all. The caller's coefficients are `x * scales`.
    """

    A: Matrix
    weights: np.ndarray
    penalties: np.ndarray
    rows: np.ndarray
    scales: np.ndarray
    column_sums: np.ndarray  # weights @ A


def make_program(
    features: np.ndarray,
    y: np.ndarray,
    penalty: np.ndarray,
    weights: np.ndarray,
    keep: np.ndarray,
) -> Program:
    """Scale the columns, merge equal rows, and drop those without weight unless in `keep`."""
    storage = Storage.of(features)
    found = survey(storage, y, weights)
    if not np.isfinite(found.sizes).all():
        column = np.isfinite(found.sizes).argmin()
        raise ValueError(f"features must be finite, but column {column} holds NaN or infinity.")
    sizes = np.where(found.sizes < SMALLEST_SIZE, 1.0, found.sizes)
    # No correlation exceeds 1, so capping at 2 changes nothing and cannot overflow.
    penalties = 2 * (np.minimum(penalty / 2, sizes) / sizes)
    needed = found.weights > 0
    needed[keep] = True
    (rows,) = needed.nonzero()
    scales = 1 / sizes
    matrix = Matrix(storage, y, scales, rows)
    return Program(matrix, found.weights[rows], penalties, rows, scales, found.totals * scales)
