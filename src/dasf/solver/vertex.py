"""A vertex of the program: its basis, and the primal and dual points that follow from it."""

from dataclasses import dataclass

import numpy as np

from dasf.solver.program import Program
from dasf.solver.simplex import FLAT

# A basis whose inverse has an entry this large is singular but for round-off.
SINGULAR = 1e13


@dataclass(frozen=True)
class Basis:
    """The active `columns` (S), and as many `rows` (E) that lie exactly on the margin."""

    rows: np.ndarray
    columns: np.ndarray


EMPTY = Basis(np.zeros(0, np.intp), np.zeros(0, np.intp))


@dataclass(frozen=True)
class Vertex:
    """A basis, solved against the whole program for margins of `targets`."""

    basis: Basis
    targets: np.ndarray
    inverse: np.ndarray  # of A[E, S].T
    magnification: float  # the largest entry of the inverse
    x: np.ndarray  # on S
    residuals: np.ndarray  # targets - A x
    objective: float
    u: np.ndarray
    correlations: np.ndarray  # u @ A


def origin(program: Program, targets: np.ndarray) -> Vertex:
    """Return the vertex at which every coefficient is zero."""
    u, inverse, x = program.weights, np.zeros((0, 0)), np.zeros(0)
    return Vertex(
        EMPTY, targets, inverse, 0.0, x, targets, float(u @ targets), u, program.column_sums
    )


def solve_vertex(program: Program, basis: Basis, last: Vertex) -> Vertex | None:
    """Solve `basis` for the targets of `last`, or return None if it is singular."""
    rows, columns, targets = basis.rows, basis.columns, last.targets
    square = program.A.gather(rows, columns, np.empty((len(rows), len(rows))))
    try:
        inverse = np.linalg.inv(square)
    except np.linalg.LinAlgError:
        return None
    magnification = float(abs(inverse).max(initial=0))
    if not magnification < SINGULAR:
        return None
    x = _refined(square.T, inverse.T, targets[rows])
    residuals = targets - program.A.margins(columns, x)
    residuals[rows] = 0.0
    u = program.weights * (residuals > 0)
    penalties = program.penalties[columns]
    objective = float(u @ residuals + penalties @ abs(x))

    correlations = _correlations(program, u, last)
    u[rows] = _refined(square, inverse, np.copysign(penalties, x) - correlations[columns])
    correlations += program.A.correlations(rows, u[rows])
    return Vertex(basis, targets, inverse, magnification, x, residuals, objective, u, correlations)


def is_optimal(program: Program, vertex: Vertex) -> bool:
    """Whether the vertex's dual point is feasible."""
    rows = vertex.basis.rows
    u, weights = vertex.u[rows], program.weights[rows]
    return bool(
        (abs(vertex.correlations) - program.penalties <= FLAT).all()
        and ((u >= -FLAT) & (u <= weights + FLAT)).all()
    )


def _correlations(program: Program, u: np.ndarray, last: Vertex) -> np.ndarray:
    """Return `u @ A`, from nothing or from the last vertex, whichever reads fewer rows."""
    (used,), (changed,) = (u != 0).nonzero(), (u != last.u).nonzero()
    if len(used) < len(changed):
        return program.A.correlations(used, u[used])
    return last.correlations + program.A.correlations(changed, u[changed] - last.u[changed])


def _refined(matrix: np.ndarray, inverse: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Solve `matrix @ z = right`; a second pass removes the error of an explicit inverse."""
    z = inverse @ right
    return z + inverse @ (right - matrix @ z)
