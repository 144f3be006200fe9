"""Rounds of pivots on working sets, from a first vertex to the optimal one."""

import numpy as np

from dasf.solver.program import Program
from dasf.solver.tableau import improve
from dasf.solver.vertex import Basis, Vertex, is_optimal, origin, solve_vertex
from dasf.solver.working_set import choose

# Solves take tens of rounds; this limit is there so that none can hang.
MAX_ROUNDS = 500
# Float32 gets this many of them, in case it creeps where float64 would finish.
SINGLE_ROUNDS = 100
# A round's tableau is rebuilt after this many pivots for each of its columns.
PIVOTS_PER_COLUMN = 5
# Rounds on all rows that may fail to gain, through round-off, before the search gives up.
MAX_STALLS = 5
# Float32 cannot be trusted with a basis whose inverse has an entry this large.
ILL_CONDITIONED = 1e4
# Objectives this close, relatively, differ by round-off.
TIE = 1e-13


def start(program: Program, targets: np.ndarray, basis: Basis) -> Vertex:
    """Return the vertex of `basis`, or the origin if that is better or there is no such vertex."""
    cold = origin(program, targets)
    warm = solve_vertex(program, basis, cold) if len(basis.rows) else None
    return warm if warm is not None and warm.objective < cold.objective else cold


def search(
    program: Program, vertex: Vertex, rng: np.random.Generator, precise: bool
) -> tuple[Vertex, int]:
    """Return the best vertex found from `vertex`, and the number of pivots.

    A round only proposes a basis, which is then solved in float64 against the whole program. After
    one that fails to gain, rounds take more rows and, unless the sample is to blame, are `precise`.
    """
    pivots, stalls, effort = 0, 0, 1
    for number in range(MAX_ROUNDS):
        if stalls == MAX_STALLS or is_optimal(program, vertex):
            break
        precise |= number >= SINGLE_ROUNDS or vertex.magnification > ILL_CONDITIONED
        work = choose(program, vertex, effort, rng)
        # A shorter run gathers less round-off, so it may gain where a longer one stalled.
        limit = 1 + PIVOTS_PER_COLUMN * (len(vertex.x) + len(work.columns)) // 4**stalls
        basis, taken = improve(program, vertex, work, limit, precise)
        pivots += taken
        found = solve_vertex(program, basis, vertex) if taken else None
        gain = -np.inf if found is None else vertex.objective - found.objective
        if found is not None and gain >= -TIE * vertex.objective:
            vertex = found
        if not gain > 0:
            stalls += precise and work.all_rows
            precise |= work.all_rows or not taken or effort > 1
            effort *= 2
    return vertex, pivots
