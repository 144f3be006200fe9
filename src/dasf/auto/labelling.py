"""Adapted beliefs for every target row."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from dasf.auto import candidates, views
from dasf.auto.batches import Batch
from dasf.auto.candidates import Candidate
from dasf.parallel import parallel_map

# Later batches work only in the spaces that did best on the first.
LATER_SPACES = 2


@dataclass(frozen=True, eq=False)
class Labelling:
    """Beliefs for the whole target, and the first batch's candidates with their shares."""

    beliefs: np.ndarray
    candidates: list[Candidate]
    shares: np.ndarray


def adapt(
    batches: list[Batch], given: np.ndarray, mixture: np.ndarray, n_target: int, n_jobs: int | None
) -> Labelling:
    """Label each batch by its candidates' average. `given` is the first one's distances."""
    first, spaces = batches[0], candidates.all_spaces()
    by_view = parallel_map(
        partial(_propose, first, given, spaces, mixture), candidates.VIEWS, n_jobs, "Self-training"
    )
    found = [candidate for group in by_view for candidate in group]
    shares = candidates.weigh(found, first)
    parts = [_average(found, shares)]
    if len(batches) > 1:
        spaces.sort(key=lambda space: -shares @ [candidate.space == space for candidate in found])
        label = partial(_label, spaces[:LATER_SPACES], mixture)
        parts += parallel_map(label, batches[1:], n_jobs, "Labelling the other rows")
    beliefs = np.zeros((n_target, first.n_classes))
    for batch, part in zip(batches, parts, strict=True):
        beliefs[batch.target_rows] += part
    return Labelling(beliefs / beliefs.sum(axis=1, keepdims=True), found, shares)


def _propose(
    batch: Batch, given: np.ndarray, spaces: list[tuple[str, float]], mixture: np.ndarray, view: str
) -> list[Candidate]:
    chosen = [space for space in spaces if space[0] == view]
    if not chosen:
        return []
    distances = views.view(view, given, batch.groups)
    return [c for space in chosen for c in candidates.propose(batch, distances, space, mixture)]


def _label(spaces: list[tuple[str, float]], mixture: np.ndarray, batch: Batch) -> np.ndarray:
    given = views.as_given(batch.X)
    found = [c for view in candidates.VIEWS for c in _propose(batch, given, spaces, mixture, view)]
    return _average(found, candidates.weigh(found, batch))


def _average(found: list[Candidate], shares: np.ndarray) -> np.ndarray:
    return np.tensordot(shares, [candidate.beliefs for candidate in found], axes=1)
