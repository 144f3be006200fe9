"""A vertex of the program: its basis, and the primal and dual points that follow from it."""

from dataclasses import dataclass

import numpy as np

from dasf.solver.program import Program

# A residual or coefficient nearer zero than this has no trustworthy sign.
ROUND_OFF = 1e-13


@dataclass(frozen=True)
class Basis:
    """The active `columns` (S), and as many `rows` (E) that lie exactly on the margin."""

    rows: np.ndarray
    columns: np.ndarray


@dataclass(frozen=True)
class Vertex:
    """A basis, solved afresh against the whole program."""

    basis: Basis
    inverse: np.ndarray  # of A[E, S].T
    x: np.ndarray
    residuals: np.ndarray
    objective: float
    u: np.ndarray
    correlations: np.ndarray


def solve_vertex(program: Program, basis: Basis, targets: np.ndarray) -> Vertex:
    """Solve `basis` for margins of `targets`. Raises `LinAlgError` if it is singular."""
    rows, columns = basis.rows, basis.columns
    square = program.block(rows, columns)
    inverse = np.linalg.inv(square)
    x = targets[rows] @ inverse
    x += (targets[rows] - x @ square) @ inverse
    residuals = targets - program.margins(columns, x)
    residuals[rows] = 0.0

    u = program.weights * (residuals > 0)
    objective = float(u @ residuals + program.penalties[columns] @ abs(x))
    correlations = program.correlations(u)
    wanted = np.copysign(program.penalties[columns], x) - correlations[columns]
    on_margin = np.zeros(len(u))
    on_margin[rows] = inverse @ wanted
    on_margin[rows] += inverse @ (wanted - square @ on_margin[rows])
    correlations += program.correlations(on_margin)
    return Vertex(basis, inverse, x, residuals, objective, u + on_margin, correlations)
