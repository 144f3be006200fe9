"""Problems (2) and (3), with one class against the rest where there are more than two.

    (2)  minimise  mean hinge loss  +  lambda |alpha|_1
    (3)  minimise  (2)  +  beta * sum over pairs of |(phi(x_s) - phi(x_t)) diag(alpha)|_1

The pair term is a sum over landmarks, so (3) is (2) with a penalty for each landmark.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dasf.core.model import best_class, output_classes
from dasf.paper.space import WeightedRows
from dasf.solver import HingeResult, solve_hinge_l1
from dasf.utils.parallel import parallel_map

# The signs and row weights of one output's program.
Side = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Solution:
    """The weights of g on K, and the solver's results, from which a like program starts warm."""

    coef: np.ndarray  # (outputs, columns)
    results: list[HingeResult | None]

    def scores(self, features: np.ndarray) -> np.ndarray:
        """g, of shape (rows, outputs)."""
        used = np.flatnonzero(self.coef.any(axis=0))
        return features[:, used] @ self.coef[:, used].T

    def predict(self, features: np.ndarray) -> np.ndarray:
        """h, as class codes."""
        return best_class(self.scores(features))


def problem_2(
    sample: WeightedRows,
    costs: np.ndarray,
    penalty: float,
    start: Solution | None = None,
    n_jobs: int | None = 1,
) -> Solution:
    """Solve Problem (2) with lambda = `penalty`, in the space that has these `costs`."""
    return _solve(sample, penalty * costs, start, n_jobs)


def problem_3(
    sample: WeightedRows,
    costs: np.ndarray,
    penalty: float,
    pair_penalty: float,
    gaps: np.ndarray,
    start: Solution | None = None,
    n_jobs: int | None = 1,
) -> Solution:
    """Solve Problem (3) with beta = `pair_penalty`, for pairs with these `pair_gaps`."""
    return _solve(sample, penalty * costs + pair_penalty * gaps, start, n_jobs)


def pair_gaps(source: np.ndarray, target: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each landmark x', the sum over `pairs` of |K(x_s, x') - K(x_t, x')|."""
    return np.abs(source[pairs[:, 0]] - target[pairs[:, 1]]).sum(axis=0)


def penalty_scale(sample: WeightedRows, costs: np.ndarray) -> float:
    """The lambda above which a typical output of Problem (2) uses no landmark.

    Grids are fractions of it, so they suit any similarity's range and any balance of classes.
    """
    limits = []
    for cost, (signs, weights) in zip(costs, _sides(sample, len(costs)), strict=True):
        gradient = signs * weights / (weights.sum() or 1)
        up, down = gradient[signs > 0].sum(), -gradient[signs < 0].sum()
        if (cost == 0).any() and up * down > 0:  # an intercept cancels the heavier side's excess
            gradient *= min(up, down) / np.where(signs > 0, up, down)
        limits.append(
            (np.abs(gradient @ sample.features)[cost > 0] / cost[cost > 0]).max(initial=0)
        )
    return float(np.median(limits)) or 1.0


def _sides(sample: WeightedRows, n_outputs: int) -> list[Side]:
    # A row is a negative in all programs but one, so it counts as much in that one as in the rest.
    own = max(n_outputs - 1, 1)
    members = [sample.labels == code for code in output_classes(max(n_outputs, 2))]
    return [(np.where(m, 1.0, -1.0), np.where(m, own, 1) * sample.weights) for m in members]


def _solve(
    sample: WeightedRows, penalties: np.ndarray, start: Solution | None, n_jobs: int | None
) -> Solution:
    starts = start.results if start else [None] * len(penalties)
    programs = list(zip(_sides(sample, len(penalties)), penalties, starts, strict=True))
    results = parallel_map(partial(_solve_output, sample.features), programs, n_jobs)
    coef = np.zeros(penalties.shape)
    for output, result in enumerate(results):
        if result is not None:
            coef[output, np.isfinite(penalties[output])] = result.coef
    return Solution(coef, results)


def _solve_output(
    features: np.ndarray, program: tuple[Side, np.ndarray, HingeResult | None]
) -> HingeResult | None:
    """None if no landmark is left, or no row has weight."""
    (signs, weights), penalties, start = program
    kept = np.isfinite(penalties)
    if not (kept.any() and weights.any()):
        return None
    features = features if kept.all() else features[:, kept]
    return solve_hinge_l1(features, signs, penalties[kept], weights, start)
