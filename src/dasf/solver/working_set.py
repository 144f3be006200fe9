"""The choice of the rows and columns that one round pivots on."""

import math
from dataclasses import dataclass

import numpy as np

from dasf.solver.program import Program
from dasf.solver.simplex import FLAT
from dasf.solver.vertex import Vertex

# Each size below balances dearer pivots against more rounds. Speed is flat around them, and the
# solution's objective does not depend on them.
NEW_COLUMNS = 24  # offered in a round,
NEW_COLUMNS_PER_ACTIVE = 0.5  # and more as the model grows
NEAR_ROWS = 300  # nearest the margin, which are all kept,
NEAR_ROWS_PER_ACTIVE = 0.5  # and more as the model grows
# The share of the near rows' number that is drawn evenly, to stand in the way of long moves.
EVEN_SHARE = 0.25


@dataclass(frozen=True)
class WorkingSet:
    """What a round works on, besides the basis."""

    columns: np.ndarray
    rows: np.ndarray
    weights: np.ndarray  # of `rows`, each raised to stand for the rows like it that are left out
    all_columns: bool  # that could lower the objective now
    all_rows: bool


def choose(program: Program, vertex: Vertex, effort: int, rng: np.random.Generator) -> WorkingSet:
    """Choose the most promising columns, and a sample of rows in proportion to `effort`."""
    k = len(vertex.x)
    room = program.penalties - abs(vertex.correlations)
    room[vertex.basis.columns] = np.inf
    count = min(NEW_COLUMNS + int(NEW_COLUMNS_PER_ACTIVE * k), len(room) - k)
    columns = room.argpartition(count - 1)[:count]
    all_columns = bool(np.count_nonzero(room < -FLAT) <= count)

    free = program.weights > 0
    free[vertex.basis.rows] = False
    (rows,) = free.nonzero()
    weights = program.weights[rows]
    # A sample's error falls as its square root, so tall programs need this many.
    for_tall = math.sqrt(len(rows) * (k + count)) / 2
    near = effort * int(max(NEAR_ROWS + NEAR_ROWS_PER_ACTIVE * k, for_tall))
    if 2 * near >= len(rows):
        return WorkingSet(columns, rows, weights, all_columns, all_rows=True)
    chances = _chances(abs(vertex.residuals[rows]), weights, near)
    (drawn,) = (rng.random(len(rows)) < chances).nonzero()
    raised = weights[drawn] / chances[drawn]
    return WorkingSet(columns, rows[drawn], raised, all_columns, all_rows=False)


def _chances(distances: np.ndarray, weights: np.ndarray, near: int) -> np.ndarray:
    """Keep the `near` rows closest to the margin, and others less often the farther they are."""
    radius = np.partition(distances, near)[near] + FLAT
    closeness = (radius / np.maximum(distances, radius)) ** 2
    shares = weights * (closeness + EVEN_SHARE * near / len(distances))
    # Where distances are alike, as they are at the origin, closeness alone would keep every row.
    chances = shares * min(len(weights) / weights.sum(), 2 * near / shares.sum())
    if closeness.min() < 0.5:
        chances[distances < radius] = 1.0
    return np.minimum(chances, 1.0)
