"""One round of the method: choose a small part of the program, and pivot on that."""

import numpy as np

from dasf.solver.program import Program
from dasf.solver.simplex import FIELDS, FLAT, HIGH, LOW, METRIC, NAME, SIDE, SLOPE, VALUE, descend
from dasf.solver.vertex import Basis, Vertex


def improve(program: Program, vertex: Vertex) -> tuple[Basis, int]:
    """Return a better basis, and the pivots that it took."""
    E, S = vertex.basis.rows, vertex.basis.columns
    k, m = len(E), len(program.y)
    excess = abs(vertex.correlations) - program.penalties
    excess[S] = -np.inf
    new = np.argsort(-excess)[: min(30 + k // 2, len(excess) - k)]
    c, w = program.weights, program.penalties
    free = c > 0
    free[E] = False
    (rows,) = free.nonzero()
    block = program.block(np.concatenate([rows, E]), np.concatenate([S, new]))
    r = len(rows)
    edges = np.empty((k + len(new), r + k))
    edges[:k, :r] = vertex.inverse @ block[:k, :r]
    edges[:k, r:] = -vertex.inverse
    edges[k:] = block[k:, r:] @ edges[:k]
    edges[k:, :r] -= block[k:, :r]
    held, moving = np.zeros((FIELDS, len(edges))), np.zeros((FIELDS, r + k))
    for table, i, j in (held, E, new), (moving, rows, S):
        table[NAME] = np.concatenate([i, m + j])
        table[LOW, len(i) :] = -w[j]
        table[HIGH] = np.concatenate([c[i], w[j]])
        table[METRIC] = table[HIGH]
    moving[VALUE] = np.concatenate([vertex.residuals[rows], vertex.x])
    moving[SIDE] = np.where(moving[VALUE] > 0, 1.0, -1.0)
    moving[SLOPE] = np.where(moving[VALUE] > 0, moving[HIGH], moving[LOW])
    patience = 0.1 if (excess > FLAT).sum() > len(new) else 0.0
    pivots, _ = descend(
        edges, held, moving, 200 + 4 * k, patience, np.zeros(r + k), np.zeros(r + k, np.uint32)
    )
    names, others = held[NAME].astype(np.intp), moving[NAME].astype(np.intp)
    return Basis(np.sort(names[names < m]), np.sort(others[others >= m]) - m), pivots
