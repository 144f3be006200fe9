"""Reverse validation (Figure 1) of candidates for Problem (3)."""

from dataclasses import dataclass, replace

import numpy as np

from dasf.core.domains import UNKNOWN
from dasf.core.folds import N_FOLDS, VALIDATION_ROWS, assign_folds
from dasf.core.heads import best_class
from dasf.core.metrics import error_rate
from dasf.core.reverse import DEGENERATE, ReverseValidation, estimate_nu
from dasf.paper.problems import Solution, penalty_scale, problem_2, problem_3
from dasf.paper.space import Space, WeightedRows
from dasf.utils.parallel import parallel_map

# The reverse classifier's lambda, as a fraction of `penalty_scale`. It sees every landmark of the
# first space with this one lambda, so that all estimates of nu, in any iteration, compare.
REVERSE_PENALTY = 0.01


@dataclass(frozen=True, eq=False)
class Hyperparameters:
    """One choice of lambda, beta and C_ST."""

    penalty: float
    pair_penalty: float
    pair_set: str
    pairs: np.ndarray
    gaps: np.ndarray

    def solve(
        self,
        sample: WeightedRows,
        costs: np.ndarray,
        start: Solution | None = None,
        n_jobs: int | None = 1,
    ) -> Solution:
        return problem_3(sample, costs, self.penalty, self.pair_penalty, self.gaps, start, n_jobs)


@dataclass(frozen=True, eq=False)
class Fold:
    """Masks of the rows that are held out, and what has been learned without them.

    Each fold is reweighted by its own h. The weights from all rows would leak the held-out labels
    into the next iteration's errors.
    """

    labelled: np.ndarray
    target: np.ndarray
    space: Space
    first_costs: np.ndarray
    reverse_penalty: float

    def reweighted(self, trip: "RoundTrip") -> "Fold":
        return replace(self, space=self.space.reweighted(trip.forward.coef))


@dataclass(frozen=True, eq=False)
class RoundTrip:
    """One pass through Figure 1: h, the labels that it gave the target, and h^r."""

    forward: Solution
    self_labels: np.ndarray
    reverse: Solution


@dataclass(frozen=True, eq=False)
class Validation:
    """A candidate's errors on rows that were held out."""

    candidate: Hyperparameters
    trips: list[RoundTrip]  # one for each fold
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
    forward = candidate.solve(space.labelled.only(~fold.labelled), space.costs, starts[0])
    # 2. Label the target with h.
    labels = np.where(space.y_target == UNKNOWN, forward.predict(space.target), space.y_target)
    self_labelled = WeightedRows(space.target, labels, space.class_weight[labels]).only(
        ~fold.target
    )
    # 3. Learn h^r from those labels with Problem (2). `_evaluate` is step 4.
    reverse = problem_2(self_labelled, fold.first_costs, fold.reverse_penalty, starts[1])
    return RoundTrip(forward, labels, reverse)


def make_folds(space: Space, rng: np.random.Generator) -> list[Fold]:
    """Split both domains. A target row that has a label is held out of both fits together."""
    space = space.thinned(VALIDATION_ROWS, rng)
    target = assign_folds(space.y_target, N_FOLDS, rng)
    labelled = np.r_[assign_folds(space.y_source, N_FOLDS, rng), target[space.y_target != UNKNOWN]]
    penalty = REVERSE_PENALTY * penalty_scale(space.labelled, space.costs)
    return [Fold(labelled == k, target == k, space, space.costs, penalty) for k in range(N_FOLDS)]


def select(
    paths: list[list[Hyperparameters]], folds: list[Fold], n_jobs: int | None, description: str
) -> Validation:
    """The candidate with the lowest estimate of nu. Each starts warm from the last on its path."""
    work = [(path, fold) for path in paths for fold in folds]
    followed = iter(parallel_map(_follow, work, n_jobs, description))
    validations = []
    for path in paths:
        by_fold = [next(followed) for _ in folds]
        for candidate, *trips in zip(path, *by_fold, strict=True):
            validations.append(_evaluate(candidate, folds, trips))
    return min(validations, key=lambda each: (each.criterion, round(each.forward_error, 12)))


def _follow(work: tuple[list[Hyperparameters], Fold]) -> list[RoundTrip]:
    path, fold = work
    trips: list[RoundTrip] = []
    for candidate in path:
        trips.append(figure_1(candidate, fold, trips[-1] if trips else None))
    return trips


def _evaluate(candidate: Hyperparameters, folds: list[Fold], trips: list[RoundTrip]) -> Validation:
    """Score each row by the trip that held it out."""
    space = folds[0].space
    labels, weights = space.labelled.labels, space.labelled.weights
    scores = np.empty((len(labels), len(space.costs)))
    returned = np.empty_like(labels)
    self_labels, repeated = np.empty((2, len(space.target)), dtype=int)
    for fold, trip in zip(folds, trips, strict=True):
        scores[fold.labelled] = trip.forward.scores(space.labelled.features)[fold.labelled]
        returned[fold.labelled] = trip.reverse.predict(space.labelled.features)[fold.labelled]
        self_labels[fold.target] = trip.self_labels[fold.target]
        repeated[fold.target] = trip.reverse.predict(space.target)[fold.target]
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
    return Validation(candidate, trips, reverse, label_error, forward_error, scores)
