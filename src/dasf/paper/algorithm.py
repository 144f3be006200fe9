"""Algorithm 1."""

from dataclasses import dataclass

import numpy as np

from dasf.core.calibration import fit_temperature
from dasf.core.domains import UNKNOWN
from dasf.core.model import Calibrated
from dasf.paper.history import SolvedIteration
from dasf.paper.pairs import pair_sets
from dasf.paper.problems import pair_gaps, penalty_scale
from dasf.paper.reverse import Fold, Hyperparameters, Validation, make_folds, select
from dasf.paper.space import Space

# Lambda and beta, each as a fraction of the value at which it alone would leave no landmark. Beta
# does most of the pruning: where lambda does, the pairs hardly change which landmarks are kept.
PENALTIES = (0.01, 0.002)
PAIR_PENALTIES = (0.1, 0.03)


@dataclass(frozen=True, eq=False)
class Constraints:
    """The user's choices; reverse validation makes those that are None."""

    penalty: float | None
    pair_penalty: float | None
    pairs: np.ndarray | None
    max_iter: int
    n_jobs: int | None


def algorithm_1(
    space: Space, settings: Constraints, rng: np.random.Generator
) -> tuple[list[SolvedIteration], int]:
    """Run DASF. Returns every iteration, and the number of the last one that lowered nu."""
    history: list[SolvedIteration] = []
    folds, lowest = make_folds(space, rng), np.inf
    coef = (space.costs > 0) / space.projection.size  # h_0, the mean similarity
    for number in range(1, settings.max_iter + 1):
        paths = _candidates(space, coef, settings, rng)
        best = select(paths, folds, settings.n_jobs, f"Iteration {number}: reverse validation")
        coef = best.candidate.solve(space.labelled, space.costs, n_jobs=settings.n_jobs).coef
        history.append(_record(space, coef, best, folds[0]))
        if best.criterion >= lowest:
            return history, number - 1
        space, lowest = space.reweighted(coef), best.criterion
        folds = [fold.reweighted(trip) for fold, trip in zip(folds, best.trips, strict=True)]
    return history, settings.max_iter


def _candidates(
    space: Space, coef: np.ndarray, settings: Constraints, rng: np.random.Generator
) -> list[list[Hyperparameters]]:
    """A path for each pair set, from the sparsest candidate to the densest."""
    if settings.pairs is None:
        sets = pair_sets(space, space.source @ coef.T, space.target @ coef.T, rng)
    else:
        sets = {"given": settings.pairs}
    lambdas = _grid(settings.penalty, penalty_scale(space.labelled, space.costs), PENALTIES)
    paths = []
    for name, pairs in sets.items():
        gaps = pair_gaps(space.source, space.target, pairs)
        betas = _grid(settings.pair_penalty, _pair_penalty_scale(space, gaps), PAIR_PENALTIES)
        paths.append([Hyperparameters(a, b, name, pairs, gaps) for b in betas for a in lambdas])
    return paths


def _pair_penalty_scale(space: Space, gaps: np.ndarray) -> float:
    live = np.isfinite(space.costs) & (space.costs > 0)
    typical = gaps[live.any(axis=0)].mean() if live.any() else 0
    # Gaps are raised to their mean, or one landmark with almost none would set the whole scale.
    return penalty_scale(
        space.labelled, np.where(live, np.maximum(gaps, typical or 1), space.costs)
    )


def _grid(fixed: float | None, unit: float, shares: tuple[float, ...]) -> list[float]:
    return [unit * share for share in shares] if fixed is None else [float(fixed)]


def _record(space: Space, coef: np.ndarray, best: Validation, fold: Fold) -> SolvedIteration:
    model, temperature = space.model(coef), fit_temperature(best.scores, fold.space.labelled.labels)
    return SolvedIteration(
        penalty=best.candidate.penalty,
        pair_penalty=best.candidate.pair_penalty,
        pair_set=best.candidate.pair_set,
        pairs=best.candidate.pairs,
        nu=best.reverse.nu,
        source_error=best.reverse.source_error,
        target_error=best.reverse.target_error,
        label_error=best.label_error if (space.y_target != UNKNOWN).any() else None,
        n_landmarks=int(model.coef.any(axis=0).sum()),
        learned=Calibrated(model, temperature),
        costs=space.costs,
    )
