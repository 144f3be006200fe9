"""Samples small enough for the quadratic steps, which together cover the target."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from dasf.core.domains import UNKNOWN, Domains
from dasf.core.rows import Rows, sample, stack

# Rows of each domain in a batch. The cost of a batch is cubic in this, and its gain slight.
BATCH_ROWS = 1000

# Source rows of each class that every batch holds, so that none misses a rare class.
CLASS_ROWS = 5

# Batches that share out a large source even when one would cover the target.
SOURCE_BATCHES = 8

# A source with fewer rows in a batch has no reliable mean of its own.
GROUP_ROWS = 20


@dataclass(frozen=True, eq=False)
class Batch:
    """Some source rows, sorted by source, then some target rows."""

    X: Rows
    y_source: np.ndarray
    source_ids: np.ndarray
    weights: np.ndarray  # of the source rows; at most 1
    y_target: np.ndarray
    groups: list[slice]  # the rows of each source, then of the target
    target_rows: np.ndarray  # where the target rows are in the whole target
    n_classes: int

    @property
    def n_source(self) -> int:
        return len(self.y_source)

    @property
    def known(self) -> np.ndarray:
        """The batch's target rows that have a label."""
        return np.flatnonzero(self.y_target != UNKNOWN)

    @property
    def prior(self) -> np.ndarray:
        """The source's class proportions."""
        return np.bincount(self.y_source, self.weights, self.n_classes) / self.weights.sum()


def draw_batches(domains: Domains, weights: np.ndarray, rng: np.random.Generator) -> list[Batch]:
    """Cover the target with batches, each with fresh source rows of positive `weights`."""
    sources = rng.permutation(np.flatnonzero(weights))
    targets = rng.permutation(domains.n_target)
    by_class = [sources[domains.y_source[sources] == code] for code in range(domains.n_classes)]
    count = max(_windows(targets), min(_windows(sources), SOURCE_BATCHES))
    batches = []
    for number in range(count):
        every_class = np.concatenate([_window(rows, number, CLASS_ROWS) for rows in by_class])
        source = np.union1d(_window(sources, number, BATCH_ROWS), every_class)
        known = domains.labelled[sample(len(domains.labelled), BATCH_ROWS // 2, rng)]
        target = np.union1d(_window(targets, number, BATCH_ROWS), known)
        batches.append(gather(domains, weights, source, target))
    return batches


def self_standing(owner: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Whether each source 0, 1, ... has the rows and classes to be centred and judged alone."""
    classes = np.bincount(np.unique(np.c_[owner, labels], axis=0)[:, 0])
    return (np.bincount(owner) >= GROUP_ROWS) & (classes > (labels.max() + 1) / 2)


def combine(batches: list[Batch], parts: list[np.ndarray], n_target: int) -> np.ndarray:
    """Beliefs for the whole target, from each batch's for its own rows."""
    beliefs = np.zeros((n_target, batches[0].n_classes))
    for batch, part in zip(batches, parts, strict=True):
        beliefs[batch.target_rows] += part
    return beliefs / beliefs.sum(axis=1, keepdims=True)


def _windows(rows: np.ndarray) -> int:
    return -(-len(rows) // BATCH_ROWS)


def _window(rows: np.ndarray, number: int, size: int) -> np.ndarray:
    """The next `size` rows, going round to the start so that the last window is full too."""
    if len(rows) <= size:
        return rows
    return rows.take(np.arange(number * size, (number + 1) * size), mode="wrap")


def gather(domains: Domains, weights: np.ndarray, source: np.ndarray, target: np.ndarray) -> Batch:
    """The batch of these `source` and `target` rows."""
    _, group = np.unique(domains.source_ids[source], return_inverse=True)
    group = np.where(
        self_standing(group, domains.y_source[source])[group], group, np.bincount(group).argmax()
    )
    order = np.argsort(group, kind="stable")
    source = source[order]
    edges = [0, *(np.flatnonzero(np.diff(group[order])) + 1), len(source)]
    return Batch(
        stack([domains.X_source[source], domains.X_target[target]]),
        domains.y_source[source],
        domains.source_ids[source],
        weights[source],
        domains.y_target[target],
        [slice(*ends) for ends in pairwise([*edges, len(source) + len(target)])],
        target,
        domains.n_classes,
    )
