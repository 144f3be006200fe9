"""Covers of a sample by balls: M_eta and N_eta of Theorem 1."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist, squareform

from dasf.core.rows import Rows
from dasf.core.similarity import squared_distances


@dataclass(frozen=True, eq=False)
class Covers:
    """Eta, M_eta and N_eta, for one or more radii."""

    radii: np.ndarray
    counts: np.ndarray
    variations: np.ndarray


def cover(points: Rows, features: np.ndarray, radius: float | None) -> Covers:
    """Cover `points`, whose projections are `features`, at one `radius` or else at many.

    The many stop at a ball for every two rows: past that, a cover counts the sample and says
    nothing of the space.
    """
    distances = np.sqrt(squared_distances(points, points))
    reach = _farthest_first(distances)
    radii = reach[: max(len(reach) // 2, 1)] if radius is None else np.array([float(radius)])
    counts = 1 + (reach > radii[:, None]).sum(axis=1)

    apart = squareform(distances, checks=False)
    order = np.argsort(apart)
    worst = np.maximum.accumulate(np.r_[0, pdist(features, "chebyshev")[order]])
    return Covers(radii, counts, worst[np.searchsorted(apart[order], radii, side="right")])


def _farthest_first(distances: np.ndarray) -> np.ndarray:
    """The radius at which 1, 2, ... balls cover all, each centred on the row farthest out."""
    nearest, reach = distances[distances.max(axis=1).argmin()], np.empty(len(distances))
    for count in range(len(distances)):
        reach[count] = nearest.max()
        nearest = np.minimum(nearest, distances[nearest.argmax()])
    return reach
