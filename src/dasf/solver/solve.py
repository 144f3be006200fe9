"""The solver's entry point."""

import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dasf.solver.program import make_program
from dasf.solver.simplex import FLAT
from dasf.solver.vertex import Basis, solve_vertex
from dasf.solver.working_set import improve


class UncertifiedWarning(UserWarning):
    """The solver could not prove its result optimal."""


@dataclass(frozen=True, eq=False)
class HingeResult:
    """A solution, with its duality gap."""

    coef: np.ndarray
    objective: float
    gap: float
    n_pivots: int
    _basis: Basis = field(repr=False)
    _shape: tuple[int, ...] = field(repr=False)


def solve_hinge_l1(
    features: ArrayLike,
    y: ArrayLike,
    penalty: ArrayLike,
    sample_weight: ArrayLike | None = None,
    warm_start: HingeResult | None = None,
) -> HingeResult:
    """Minimise the weighted mean hinge loss plus `sum(penalty * abs(coef))`."""
    program = make_program(features, y, penalty, sample_weight)
    shape = program.features.shape
    targets = 1 + 1e-7 * np.random.default_rng(0).random(shape[0])
    vertex = None
    if warm_start is not None:
        if warm_start._shape != shape:
            raise ValueError(f"warm_start has shape {warm_start._shape}, but features {shape}.")
        try:
            vertex = solve_vertex(program, warm_start._basis, targets)
        except np.linalg.LinAlgError:
            vertex = None
    if vertex is None or not vertex.objective < 2 or abs(vertex.inverse).max(initial=0) > 1e9:
        vertex = solve_vertex(program, Basis(np.zeros(0, np.intp), np.zeros(0, np.intp)), targets)
    total = 0
    for _ in range(300):
        u = vertex.u
        excess = (abs(vertex.correlations) - program.penalties).max(initial=0)
        if max(excess, -u.min(), (u - program.weights).max()) <= FLAT:
            break
        basis, pivots = improve(program, vertex)
        total += pivots
        if not pivots:
            break
        vertex = solve_vertex(program, basis, targets)
    columns = vertex.basis.columns
    u = vertex.u.clip(0, program.weights)
    reach = abs(program.correlations(u)) - 1e-9
    over = reach > program.penalties
    bound = u.sum() * (program.penalties[over] / reach[over]).min(initial=1)
    exact = vertex.inverse.sum(axis=0)
    exact[abs(exact) < 1e-10] = 0
    for x in exact, vertex.x:
        objective = program.objective(columns, x, program.margins(columns, x))
        gap = max(objective - bound, 0.0)
        if gap <= 1e-9 + 5e-7 * objective:
            break
    else:
        warnings.warn(f"The duality gap is {gap:.2g}.", UncertifiedWarning, stacklevel=2)
    coef = np.zeros(shape[1])
    coef[columns] = x / program.sizes[columns]
    return HingeResult(coef, objective, float(gap), total, vertex.basis, shape)
