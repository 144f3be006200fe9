"""Reverse validation (Figure 1) of candidates for Problem (3)."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dasf.domains import UNKNOWN
from dasf.model import best_class
from dasf.paper.folds import N_FOLDS, assign_folds
from dasf.paper.problems import Solution, error_rate, problem_2, problem_3
from dasf.paper.space import Sample, Space
from dasf.parallel import parallel_map


@dataclass(frozen=True, eq=False)
class Candidate:
    """One choice of lambda, beta and C_ST."""

    penalty: float
    pair_penalty: float
    pair_set: str
    pairs: np.ndarray
    gaps: np.ndarray

    def solve(self, sample: Sample, costs: np.ndarray, start: Solution | None = None) -> Solution:
        return problem_3(sample, costs, self.penalty, self.pair_penalty, self.gaps, start)


@dataclass(frozen=True, eq=False)
class Fold:
    """Masks of the rows that are held out."""

    labelled: np.ndarray
    target: np.ndarray


@dataclass(frozen=True, eq=False)
class RoundTrip:
    """What one pass through Figure 1 says of the rows that it held out."""

    scores: np.ndarray  # h on the labelled rows
    reverse_source: np.ndarray  # h^r on the labelled rows
    self_labels: np.ndarray  # h on the target
    reverse_target: np.ndarray  # h^r on the target
    degenerate: bool


@dataclass(frozen=True, eq=False)
class Validation:
    """A candidate's cross-validated errors."""

    source_error: float  # of h^r on the source
    target_error: float  # of h^r on the self-labelled target
    label_error: float  # of h on the target rows that have a label; 0 if none has
    forward_error: float  # of h on all labelled rows
    scores: np.ndarray  # of h on all labelled rows

    @property
    def criterion(self) -> float:
        """The estimate of nu, plus what the target's labels say. Rounded, so that ties are ties."""
        return round(self.source_error + self.target_error + self.label_error, 12)


def figure_1(
    space: Space, candidate: Candidate, fold: Fold, start: Solution | None
) -> tuple[RoundTrip, Solution]:
    """Go to the target and back without the rows of `fold`. Also returns h."""
    # 1. Learn h with Problem (3).
    forward = candidate.solve(space.labelled.only(~fold.labelled), space.costs, start)
    # 2. Label the target with h.
    labels = np.where(space.y_target == UNKNOWN, forward.predict(space.target), space.y_target)
    self_labelled = Sample(space.target, labels, space.class_weight[labels])
    # 3. Learn h^r from those labels with Problem (2), on the landmarks that h kept.
    costs = np.where((forward.coef != 0) | (space.costs == 0), space.costs, np.inf)
    reverse = problem_2(self_labelled.only(~fold.target), costs, candidate.penalty)
    # 4. Evaluate h^r.
    trip = RoundTrip(
        forward.scores(space.labelled.features)[fold.labelled],
        reverse.predict(space.labelled.features)[fold.labelled],
        labels[fold.target],
        reverse.predict(space.target)[fold.target],
        degenerate=len(np.unique(labels)) == 1,
    )
    return trip, forward


def make_folds(space: Space, rng: np.random.Generator) -> list[Fold]:
    """Split both domains. A target row that has a label is held out of both fits together."""
    target = assign_folds(space.y_target, N_FOLDS, rng)
    labelled = np.r_[assign_folds(space.y_source, N_FOLDS, rng), target[space.y_target != UNKNOWN]]
    return [Fold(labelled == fold, target == fold) for fold in range(N_FOLDS)]


def validate(
    space: Space,
    paths: list[list[Candidate]],
    folds: list[Fold],
    n_jobs: int | None,
    description: str,
) -> list[Validation]:
    """Cross-validate every candidate, in order. Each starts warm from the last on its path."""
    work = [(path, fold) for path in paths for fold in folds]
    trips = parallel_map(partial(_follow, space), work, n_jobs, description)
    return [
        _pool(space, folds, by_fold)
        for first in range(0, len(work), len(folds))
        for by_fold in zip(*trips[first : first + len(folds)], strict=True)
    ]


def _follow(space: Space, work: tuple[list[Candidate], Fold]) -> list[RoundTrip]:
    path, fold = work
    forward, trips = None, []
    for candidate in path:
        trip, forward = figure_1(space, candidate, fold, forward)
        trips.append(trip)
    return trips


def _pool(space: Space, folds: list[Fold], trips: tuple[RoundTrip, ...]) -> Validation:
    """Join the folds, in which each row was held out once."""
    order = np.argsort(np.concatenate([np.flatnonzero(fold.labelled) for fold in folds]))
    scores = np.concatenate([trip.scores for trip in trips])[order]
    returned = np.concatenate([trip.reverse_source for trip in trips])[order]
    self_labels = np.concatenate([trip.self_labels for trip in trips])
    repeated = np.concatenate([trip.reverse_target for trip in trips])
    labels, weights = space.labelled.labels, space.labelled.weights
    in_source = np.arange(len(labels)) < space.n_source
    degenerate = any(trip.degenerate for trip in trips)
    return Validation(
        1.0 if degenerate else error_rate(returned, labels, weights * in_source),
        1.0 if degenerate else error_rate(repeated, self_labels, space.class_weight[self_labels]),
        error_rate(best_class(scores), labels, weights * ~in_source),
        error_rate(best_class(scores), labels, weights),
        scores,
    )
