"""Adapted beliefs for every target row."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from dasf.auto import candidates, graph, views
from dasf.auto.batches import Batch, combine
from dasf.auto.candidates import Candidate
from dasf.utils.parallel import parallel_map

# Later batches work only in the spaces that did best on the first.
LATER_SPACES = 2


@dataclass(frozen=True, eq=False)
class Labelling:
    """Beliefs for the whole target, and the spaces that gave them the most weight."""

    beliefs: np.ndarray
    best_spaces: list[tuple[str, float]]


def adapt(
    batches: list[Batch], given: np.ndarray, mixture: np.ndarray, n_target: int, n_jobs: int | None
) -> Labelling:
    """Label each batch by its candidates' average. `given` is the first one's distances."""
    first, spaces = batches[0], candidates.all_spaces()
    propose = partial(_propose, first, given, mixture)
    found = list(chain(*parallel_map(propose, spaces, n_jobs, "Self-training")))
    shares = candidates.weigh(found, first)
    spaces.sort(key=lambda space: -shares @ [candidate.space == space for candidate in found])
    best, parts = spaces[:LATER_SPACES], [_average(found, first, given)]
    if len(batches) > 1:
        label = partial(_label, best, mixture)
        parts += parallel_map(label, batches[1:], n_jobs, "Labelling the other rows")
    return Labelling(combine(batches, parts, n_target), best)


def _propose(
    batch: Batch, given: np.ndarray, mixture: np.ndarray, space: tuple[str, float]
) -> list[Candidate]:
    return candidates.propose(batch, views.view(space[0], given, batch.groups), space, mixture)


def _label(spaces: list[tuple[str, float]], mixture: np.ndarray, batch: Batch) -> np.ndarray:
    given = views.as_given(batch.X)
    found = [candidate for space in spaces for candidate in _propose(batch, given, mixture, space)]
    return _average(found, batch, given)


def _average(found: list[Candidate], batch: Batch, given: np.ndarray) -> np.ndarray:
    shares = candidates.weigh(found, batch)
    beliefs = np.tensordot(shares, [candidate.beliefs for candidate in found], axes=1)
    return graph.smooth(graph.target_links(batch, given), beliefs)
