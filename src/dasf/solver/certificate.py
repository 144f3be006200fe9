"""From a vertex of the perturbed program to a solution of the original, with its duality gap."""

from dataclasses import dataclass

import numpy as np

from dasf.solver.program import Program
from dasf.solver.vertex import Vertex

# A solution is certified if its gap is at most ABSOLUTE_GAP + RELATIVE_GAP * objective.
RELATIVE_GAP = 5e-7
ABSOLUTE_GAP = 1e-9
# No floating-point `u` has a correlation of exactly 0, as a zero penalty demands. This much may
# remain, and is charged to the gap at the size of the column's coefficient.
DUAL_SLACK = 1e-11
# A coefficient that moves the average margin by less than this is round-off.
NEGLIGIBLE = 1e-10


@dataclass(frozen=True)
class BoundedPoint:
    """Coefficients in the caller's units, their objective, and how far above the optimum it is."""

    coef: np.ndarray
    objective: float
    gap: float

    @property
    def certified(self) -> bool:
        return self.gap <= ABSOLUTE_GAP + RELATIVE_GAP * self.objective


def unperturbed(vertex: Vertex) -> np.ndarray:
    """Solve the vertex's basis for margins of exactly 1, and zero what only broke ties."""
    x = vertex.x + (1 - vertex.targets[vertex.basis.rows]) @ vertex.inverse
    x[abs(x) < NEGLIGIBLE] = 0.0
    return x


def measure(program: Program, vertex: Vertex, x: np.ndarray) -> BoundedPoint:
    """Measure the coefficients `x` of the vertex's columns against its dual point."""
    columns = vertex.basis.columns
    losses = np.maximum(1 - program.A.margins(columns, x), 0)
    objective = float(program.weights @ losses + program.penalties[columns] @ abs(x))
    coef = np.zeros(len(program.scales))
    coef[columns] = x * program.scales[columns]
    return BoundedPoint(coef, objective, max(objective - _lower_bound(program, vertex, x), 0.0))


def _lower_bound(program: Program, vertex: Vertex, x: np.ndarray) -> float:
    """Return the dual objective of `vertex.u`, once that is clipped and shrunk to be feasible."""
    u = vertex.u.clip(0, program.weights)
    (clipped,) = (u != vertex.u).nonzero()
    reach = abs(vertex.correlations + program.A.correlations(clipped, (u - vertex.u)[clipped]))
    over = reach > program.penalties + DUAL_SLACK
    shrink = (program.penalties[over] / reach[over]).min(initial=1)
    left = np.maximum(shrink * reach - program.penalties, 0)[vertex.basis.columns]
    return max(float(shrink * u.sum() - left @ abs(x)), 0.0)
