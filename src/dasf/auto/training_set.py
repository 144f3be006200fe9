"""The labelled rows that the sparse model learns from."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dasf.auto.ridge import one_hot
from dasf.core.domains import Domains
from dasf.core.rows import Rows, stack

# The least weight of source rows whose class no target row was given, so the model still knows it.
ABSENT_WEIGHT = 0.1

# The source-only model's say about a source row, just short of overruling its label.
DOUBT = 0.49

# Rows with less weight than this would cost time and change nothing.
LEAST_WEIGHT = 0.02


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows of both domains, numbered through the source and on into the target."""

    rows: np.ndarray  # sorted
    beliefs: np.ndarray
    weights: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        return self.beliefs.argmax(axis=1)

    def take(self, kept: np.ndarray | slice) -> "TrainingSet":
        """Some of the rows."""
        return TrainingSet(self.rows[kept], self.beliefs[kept], self.weights[kept])

    def gather(self, domains: Domains) -> Rows:
        """The rows themselves."""
        source, target = np.split(self.rows, [self.rows.searchsorted(domains.n_source)])
        return stack([domains.X_source[source], domains.X_target[target - domains.n_source]])


def make_training_set(
    domains: Domains,
    beliefs: np.ndarray,
    source_weights: np.ndarray,
    trust: float,
    source_beliefs: Callable[[np.ndarray], np.ndarray],
) -> TrainingSet:
    """The target with its `beliefs`, and the source as far as adaptation is not trusted.

    `source_beliefs` gives the source-only model's beliefs about some source rows.
    """
    beliefs = _tilted(beliefs, domains.class_weight)
    known = domains.labelled
    beliefs[known] = one_hot(domains.y_target[known], domains.n_classes)
    absent = ~np.isin(domains.y_source, beliefs.argmax(axis=1))
    source = source_weights * np.maximum(1 - trust, ABSENT_WEIGHT * absent)
    weights = np.r_[source, np.ones(domains.n_target)]
    rows = np.flatnonzero(weights >= LEAST_WEIGHT)
    used = rows[rows < domains.n_source]
    # A label that a smooth model cannot fit is likely noise: it stands, but earns no landmark.
    doubted = DOUBT * _tilted(source_beliefs(used), domains.class_weight)
    labelled = (1 - DOUBT) * one_hot(domains.y_source[used], domains.n_classes) + doubted
    beliefs = np.vstack([labelled, beliefs])
    # Class weights have tilted the target's labels; true ones cannot bend, so they are weighed.
    weights[: domains.n_source] *= domains.class_weight[domains.y_source]
    return TrainingSet(rows, beliefs, weights[rows])


def _tilted(beliefs: np.ndarray, class_weight: np.ndarray) -> np.ndarray:
    tilted = beliefs * class_weight + 1e-300
    return tilted / tilted.sum(axis=1, keepdims=True)
