"""The tableau of a working set, which the simplex kernel pivots on."""

import numpy as np

from dasf.solver.program import Program
from dasf.solver.simplex import FIELDS, HIGH, LOW, NAME, SIDE, SLOPE, VALUE, descend
from dasf.solver.vertex import Basis, Vertex
from dasf.solver.working_set import WorkingSet

# While better columns wait outside, a round ends once its edges are this much less steep.
PATIENCE = 0.1
# In float32, an edge less steep than this share of a row's weight may be round-off.
SINGLE_NOISE = 1e-5
# Lines that start on a cache line and fill the unrolled vector loop are updated a quarter faster.
ALIGNMENT = 32


def improve(
    program: Program, vertex: Vertex, work: WorkingSet, limit: int, precise: bool
) -> tuple[Basis, int]:
    """Pivot up to `limit` times within `work`; return the basis reached, and the pivots taken.

    Pivots are bound by memory traffic, so unless `precise` the tableau is in float32.
    """
    rows = np.concatenate([vertex.basis.rows, work.rows])
    columns = np.concatenate([vertex.basis.columns, work.columns])
    n, width = len(columns), -(-len(rows) // ALIGNMENT) * ALIGNMENT
    memory = _aligned_zeros(2 * n + FIELDS, width, np.float64 if precise else np.float32)
    block, edges, moving = memory[:n], memory[n : 2 * n], memory[2 * n :]
    held = np.zeros((FIELDS, n), memory.dtype)

    program.A.gather(rows, columns, block)
    _fill_edges(block, vertex.inverse.astype(block.dtype), edges)
    # The rows left out keep their side of the margin, so they only tilt each coefficient's cost.
    tilts = (
        block[:, : len(rows)] @ vertex.u[rows].astype(block.dtype) - vertex.correlations[columns]
    )
    _fill_variables(program, vertex, work, columns, tilts, held, moving)

    patience = 0.0 if work.all_columns else PATIENCE
    noise = 0.0 if precise else SINGLE_NOISE / len(program.rows)
    pivots = descend(edges, held, moving, limit, patience, noise, np.empty(width, np.uint32))

    is_held = np.zeros(n + len(rows), bool)
    is_held[held[NAME].astype(np.intp)] = True
    return Basis(np.sort(rows[is_held[n:]]), np.sort(columns[~is_held[:n]])), pivots


def _fill_edges(block: np.ndarray, inverse: np.ndarray, edges: np.ndarray) -> None:
    """Find how the active coefficients, then the residuals, follow each held variable."""
    k = len(inverse)
    square, entering = block[:k, :k], block[k:, :k]
    shifts = np.concatenate([inverse, entering @ inverse])
    if edges.dtype == np.float64:  # nearly dependent columns need a second pass
        shifts[k:] += (entering - shifts[k:] @ square) @ inverse
    np.matmul(shifts, block[:k], out=edges)
    edges[k:] -= block[k:]
    edges[:, :k] = -shifts


def _fill_variables(
    program: Program,
    vertex: Vertex,
    work: WorkingSet,
    columns: np.ndarray,
    tilts: np.ndarray,
    held: np.ndarray,
    moving: np.ndarray,
) -> None:
    """Describe the variables, naming them by number: the columns first, then the rows."""
    k, n, n_rows = len(vertex.x), len(columns), len(vertex.x) + len(work.rows)
    penalties, names = program.penalties[columns], np.arange(n + n_rows)
    coefficients = np.array([names[:n], tilts - penalties, tilts + penalties])

    held[NAME, :k], held[HIGH, :k] = names[n : n + k], program.weights[vertex.basis.rows]
    held[:VALUE, k:] = coefficients[:, k:]
    moving[:VALUE, :k], moving[VALUE, :k] = coefficients[:, :k], vertex.x

    # A row keeps its true slope until it crosses the margin, when its raised weight counts.
    residuals, rows = vertex.residuals[work.rows], moving[:, k:n_rows]
    low = vertex.u[work.rows] - work.weights * (residuals > 0)
    rows[NAME], rows[VALUE] = names[n + k :], residuals
    rows[LOW], rows[HIGH] = low, low + work.weights

    positive = moving[VALUE] > 0
    moving[SIDE] = 2.0 * positive - 1.0
    moving[SLOPE] = np.where(positive, moving[HIGH], moving[LOW])


def _aligned_zeros(height: int, width: int, dtype: type) -> np.ndarray:
    memory: np.ndarray = np.zeros(height * width + ALIGNMENT, dtype)
    start = -(memory.ctypes.data // memory.itemsize) % ALIGNMENT
    return memory[start : start + height * width].reshape(height, width)
