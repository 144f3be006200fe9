"""Algorithm 1."""

from dataclasses import dataclass

import numpy as np

from dasf.calibration import fit_temperature
from dasf.domains import UNKNOWN
from dasf.paper.folds import VALIDATION_ROWS
from dasf.paper.history import Iteration
from dasf.paper.pairs import pair_sets
from dasf.paper.problems import pair_gaps, penalty_scale
from dasf.paper.reverse import Candidate, Validation, make_folds, validate
from dasf.paper.space import Space

# Fractions of `penalty_scale`: for lambda, and for what the pairs add to a typical landmark.
PENALTIES = (0.03, 0.01)
PAIR_PENALTIES = (0.1, 0.03, 0.01)


@dataclass(frozen=True, eq=False)
class Settings:
    """The user's choices; reverse validation makes those that are None."""

    penalty: float | None
    pair_penalty: float | None
    pairs: np.ndarray | None
    max_iter: int
    n_jobs: int | None


def algorithm_1(
    space: Space, settings: Settings, rng: np.random.Generator
) -> tuple[list[Iteration], int]:
    """Run DASF. Returns every iteration, and the number of the last one that lowered nu."""
    history: list[Iteration] = []
    seed, lowest = rng.integers(2**31), np.inf
    coef = (space.costs > 0) / space.projection.size  # h_0: the mean similarity
    for number in range(1, settings.max_iter + 1):
        paths = _candidates(space, coef, settings, rng)
        candidate, validation, labels = _select(space, paths, seed, settings.n_jobs, number)
        solution = candidate.solve(space.labelled, space.costs)
        history.append(_record(space, candidate, validation, labels, solution.coef))
        if validation.criterion >= lowest:
            return history, number - 1
        lowest = validation.criterion
        used = solution.coef.any(axis=0) | (space.costs[0] == 0)
        space, coef = space.reweighted(solution.coef), solution.coef[:, used]
    return history, settings.max_iter


def _candidates(
    space: Space, coef: np.ndarray, settings: Settings, rng: np.random.Generator
) -> list[list[Candidate]]:
    """A path for each pair set, from the sparsest candidate to the densest."""
    if settings.pairs is None:
        sets = pair_sets(space, space.source @ coef.T, space.target @ coef.T, rng)
    else:
        sets = {"given": settings.pairs}
    scale = penalty_scale(space.labelled, space.costs)
    penalties = _grid(settings.penalty, scale, PENALTIES)
    paths = []
    for name, pairs in sets.items():
        gaps = pair_gaps(space.source, space.target, pairs)
        betas = _grid(
            settings.pair_penalty, scale / (gaps.mean() if gaps.any() else 1), PAIR_PENALTIES
        )
        paths.append([Candidate(a, b, name, pairs, gaps) for b in betas for a in penalties])
    return paths


def _grid(fixed: float | None, unit: float, shares: tuple[float, ...]) -> list[float]:
    return [float(unit * share) for share in shares] if fixed is None else [float(fixed)]


def _select(
    space: Space, paths: list[list[Candidate]], seed: np.integer, n_jobs: int | None, number: int
) -> tuple[Candidate, Validation, np.ndarray]:
    rng = np.random.default_rng(seed)
    trial = space.thinned(VALIDATION_ROWS, rng)
    description = f"Iteration {number}: reverse validation"
    validations = validate(trial, paths, make_folds(trial, rng), n_jobs, description)
    candidates = [candidate for path in paths for candidate in path]
    best = min(
        zip(candidates, validations, strict=True),
        key=lambda pair: (pair[1].criterion, pair[1].forward_error),
    )
    return *best, trial.labelled.labels


def _record(
    space: Space, candidate: Candidate, validation: Validation, labels: np.ndarray, coef: np.ndarray
) -> Iteration:
    model = space.model(coef, fit_temperature(validation.scores, labels))
    return Iteration(
        candidate.penalty,
        candidate.pair_penalty,
        candidate.pair_set,
        candidate.pairs,
        validation.source_error + validation.target_error,
        validation.source_error,
        validation.target_error,
        validation.label_error if (space.y_target != UNKNOWN).any() else None,
        model.projection.size,
        model,
    )
