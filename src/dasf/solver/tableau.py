"""The tableau of a working set, which the simplex kernel pivots on."""

import numpy as np

from dasf.solver.program import Program
from dasf.solver.simplex import FIELDS, HIGH, LOW, NAME, VALUE, descend
from dasf.solver.vertex import Basis, Vertex
from dasf.solver.working_set import WorkingSet

# While better columns wait outside, a round ends once its edges are this much less steep.
PATIENCE = 0.1
# Lines that start on a cache line and fill the unrolled vector loop are updated a quarter faster.
ALIGNMENT = 16


def improve(program: Program, vertex: Vertex, work: WorkingSet, limit: int) -> tuple[Basis, int]:
    """Pivot up to `limit` times within `work`; return the basis reached, and the pivots taken."""
    rows = np.concatenate([vertex.basis.rows, work.rows])
    columns = np.concatenate([vertex.basis.columns, work.columns])
    width = -(-len(rows) // ALIGNMENT) * ALIGNMENT
    block, edges = _aligned(2 * len(columns), width).reshape(2, len(columns), width)
    program.A.gather(rows, columns, block)
    block[:, len(rows) :] = 0.0
    _fill_edges(block, vertex.inverse, edges)

    # The rows left out keep their side of the margin, so they only tilt each coefficient's cost.
    tilts = block[:, : len(rows)] @ vertex.u[rows] - vertex.correlations[columns]
    held, moving = _variables(program, vertex, work, columns, tilts, width)
    patience = 0.0 if work.all_columns else PATIENCE
    pivots = descend(edges, held, moving, limit, patience, np.empty(width, np.uint32))

    n_rows = len(program.rows)
    at_zero, others = held[NAME].astype(np.intp), moving[NAME].astype(np.intp)
    on_margin, active = at_zero[at_zero < n_rows], others[others >= n_rows] - n_rows
    return Basis(np.sort(on_margin), np.sort(active)), pivots


def _fill_edges(block: np.ndarray, inverse: np.ndarray, edges: np.ndarray) -> None:
    """Find how the active coefficients, then the residuals, follow each held variable."""
    k = len(inverse)
    square, entering = block[:k, :k], block[k:, :k]
    shifts = np.concatenate([inverse, entering @ inverse])
    shifts[k:] += (entering - shifts[k:] @ square) @ inverse  # for nearly dependent columns
    np.matmul(shifts, block[:k], out=edges)
    edges[k:] -= block[k:]
    edges[:, :k] = -shifts


def _variables(
    program: Program,
    vertex: Vertex,
    work: WorkingSet,
    columns: np.ndarray,
    tilts: np.ndarray,
    width: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Describe the held and the moving variables. Columns are named after the last row."""
    k, on_margin = len(vertex.x), vertex.basis.rows
    penalties = program.penalties[columns]
    coefficients = np.array([len(program.rows) + columns, tilts - penalties, tilts + penalties])

    held = np.zeros((FIELDS, len(columns)))
    held[NAME, :k], held[HIGH, :k] = on_margin, program.weights[on_margin]
    held[:VALUE, k:] = coefficients[:, k:]

    moving = _aligned(FIELDS, width)
    moving[:] = 0.0
    moving[:VALUE, :k], moving[VALUE, :k] = coefficients[:, :k], vertex.x
    # A row keeps its true slope until it crosses the margin, when its raised weight counts.
    rows = moving[:, k : k + len(work.rows)]
    rows[NAME], rows[VALUE] = work.rows, vertex.residuals[work.rows]
    rows[LOW] = vertex.u[work.rows] - work.weights * (rows[VALUE] > 0)
    rows[HIGH] = rows[LOW] + work.weights
    return held, moving


def _aligned(height: int, width: int) -> np.ndarray:
    memory = np.empty(height * width + ALIGNMENT)
    start = -(memory.ctypes.data // memory.itemsize) % ALIGNMENT
    return memory[start : start + height * width].reshape(height, width)
