"""Reverse validation (Figure 1) of candidates for Problem (3)."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from dasf.core.domain import N_FOLDS, UNKNOWN
from dasf.core.groups import assign_folds
from dasf.core.metrics import DEGENERATE, ReverseValidation, error_rate, estimate_nu
from dasf.core.model import best_class
from dasf.paper.pairs import PairSet
from dasf.paper.problems import Solution, penalty_scale, problem_2, problem_3
from dasf.paper.space import Space, WeightedRows
from dasf.utils.parallel import parallel_map

# The reverse classifier's lambda, as a fraction of `penalty_scale`, and the most landmarks that it
# sees. They are the same in every iteration, so that all estimates of nu compare.
REVERSE_PENALTY = 0.03
REVERSE_LANDMARKS = 300


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """One choice of lambda, beta and C_ST."""

    penalty: float
    pair_penalty: float
    pairs: PairSet

    def solve(
        self, space: Space, start: Solution | None = None, n_jobs: int | None = 1
    ) -> Solution:
        penalties = self.penalty, self.pair_penalty
        return problem_3(space.labelled, space.costs, *penalties, self.pairs.gaps, start, n_jobs)


# Paths of candidates, each of which starts warm from the one before.
Grid = list[list[Hyperparameters]]


@dataclass(frozen=True, eq=False)
class Fold:
    """Masks of the rows that are held out, and what has been learned without their labels.

    Each fold has its own h, which reweights its space and ranks its pairs. The h of all rows would
    leak the held-out labels into the next iteration's errors.
    """

    labelled: np.ndarray
    target: np.ndarray
    space: Space
    coef: np.ndarray  # of the last h
    reverse_penalties: np.ndarray

    def reweighted(self, trip: "RoundTrip") -> "Fold":
        coef = trip.forward.coef
        return replace(self, space=self.space.reweighted(coef), coef=coef)


@dataclass(frozen=True, eq=False)
class RoundTrip:
    """One pass through Figure 1: h, the labels that it gave the target, and h^r."""

    forward: Solution
    self_labels: np.ndarray
    reverse: Solution


@dataclass(frozen=True, eq=False)
class Validation:
    """A candidate's errors on rows that were held out."""

    trips: tuple[RoundTrip, ...]  # one for each fold
    reverse: ReverseValidation  # of h^r
    label_error: float  # of h on the target rows that have a label; 0 if none has
    forward_error: float  # of h on all labelled rows
    scores: np.ndarray  # of h on all labelled rows

    @property
    def criterion(self) -> float:
        """The estimate of nu, plus what the target's labels say. Rounded, so that ties are ties."""
        return round(self.reverse.nu + self.label_error, 12)


def figure_1(candidate: Hyperparameters, fold: Fold, last: RoundTrip | None) -> RoundTrip:
    """Go to the target and back without the rows of `fold`, starting warm from the `last` trip."""
    space = fold.space
    starts = (last.forward, last.reverse) if last else (None, None)
    # 1. Learn h with Problem (3).
    forward = candidate.solve(space, starts[0])
    # 2. Label the target with h.
    labels = np.where(space.y_target == UNKNOWN, forward.predict(space.target), space.y_target)
    self_labelled = WeightedRows(space.target, labels, space.class_weight[labels] * ~fold.target)
    # 3. Learn h^r from those labels with Problem (2). `_evaluate` is step 4.
    reverse = problem_2(self_labelled, fold.reverse_penalties, 1.0, starts[1])
    return RoundTrip(forward, labels, reverse)


def make_folds(space: Space, h_0: np.ndarray, rng: np.random.Generator) -> list[Fold]:
    """Split both domains. A target row that has a label is held out of both fits together."""
    target = assign_folds(space.y_target, N_FOLDS, rng, space.target_groups)
    source = assign_folds(space.y_source, N_FOLDS, rng, space.source_groups)
    labelled = np.r_[source, target[space.y_target != UNKNOWN]]
    costs = space.costs.copy()
    costs[:, rng.permutation(space.projection.size)[REVERSE_LANDMARKS:]] = np.inf
    folds = []
    for k in range(N_FOLDS):
        seen = space.without(labelled == k, target == k)
        penalty = REVERSE_PENALTY * penalty_scale(seen.labelled, costs)
        folds.append(Fold(labelled == k, target == k, seen, h_0, penalty * costs))
    return folds


def validate(
    space: Space, folds: list[Fold], grids: list[Grid], n_jobs: int | None, description: str
) -> list[Validation]:
    """The errors of each candidate, path after path. Each fold has its own form of the grid."""
    work = [(path, fold) for fold, grid in zip(folds, grids, strict=True) for path in grid]
    trips = list(chain(*parallel_map(_follow, work, n_jobs, description)))
    size = len(trips) // len(folds)
    return [_evaluate(space, folds, tuple(trips[at::size])) for at in range(size)]


def select(validations: list[Validation]) -> int:
    """The index of the lowest estimate of nu. Ties go to the lower error of h."""
    keys = [(each.criterion, round(each.forward_error, 12)) for each in validations]
    return keys.index(min(keys))


def _follow(work: tuple[list[Hyperparameters], Fold]) -> list[RoundTrip]:
    path, fold = work
    trips: list[RoundTrip] = []
    for candidate in path:
        trips.append(figure_1(candidate, fold, trips[-1] if trips else None))
    return trips


def _evaluate(space: Space, folds: list[Fold], trips: tuple[RoundTrip, ...]) -> Validation:
    """Score each row by the trip that held it out."""
    labels, weights = space.labelled.labels, space.labelled.weights
    scores = np.empty((len(labels), len(space.costs)))
    returned = np.empty_like(labels)
    self_labels, repeated = np.empty((2, len(space.target)), dtype=int)
    for fold, trip in zip(folds, trips, strict=True):
        scores[fold.labelled] = trip.forward.scores(space.labelled.features)[fold.labelled]
        returned[fold.labelled] = trip.reverse.predict(space.labelled.features)[fold.labelled]
        self_labels[fold.target] = trip.self_labels[fold.target]
        repeated[fold.target] = trip.reverse.predict(space.target)[fold.target]
    self_labels = np.where(space.y_target == UNKNOWN, self_labels, space.y_target)
    in_source = np.arange(len(labels)) < space.n_source
    reverse = estimate_nu(
        error_rate(returned, labels, weights * in_source),
        error_rate(repeated, self_labels, space.class_weight[self_labels]),
    )
    if any(len(np.unique(trip.forward.predict(space.target))) == 1 for trip in trips):
        reverse = DEGENERATE
    predicted = best_class(scores)
    label_error = error_rate(predicted, labels, weights * ~in_source)
    forward_error = error_rate(predicted, labels, weights)
    return Validation(trips, reverse, label_error, forward_error, scores)
