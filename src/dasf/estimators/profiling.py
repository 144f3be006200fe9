"""Summarise the rows of a fit, and find target clusters that no source class resembles."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from dasf.auto.landmarks import centres
from dasf.core.domains import Domains
from dasf.core.profile import Profile
from dasf.core.rows import Rows, dense, sample, sample_by_class, stack, usual_range
from dasf.core.similarity import squared_distances

# Rows of each domain that are summarised. A target with fewer than the least cannot stand alone.
MOST_ROWS, LEAST_ROWS = 1000, 20

# Of sparse rows, the commonest features: a rare word says little about a whole file.
SPARSE_FEATURES = 256

QUANTILES = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)

# A value this many times the usual range outside it does not widen the fitted range, unless this
# share of the rows have it.
WILD, COMMON = 10.0, 0.05

# A row's neighbours, which is also the fewest rows that make a cluster.
NEIGHBOURS = 5

# Two clusters touch if this many rows of one are as near the other as they are to each other.
TOUCHING = 3


def make_profile(domains: Domains, rng: np.random.Generator) -> Profile:
    """Of the target, which later rows should be like. A tiny one shares the source's clusters."""
    source = domains.X_source[sample_by_class(domains.y_source, MOST_ROWS, rng)[0]]
    rows = target = domains.X_target[sample(domains.n_target, MOST_ROWS, rng)]
    if domains.n_target < LEAST_ROWS:
        rows = stack([domains.X_source[sample(domains.n_source, MOST_ROWS, rng)], target])
    features = _commonest(rows)
    own = target if domains.n_target else rows
    values, in_source = (dense(X[:, features]).astype(float) for X in (own, source))
    low, high, two_valued = map(np.array, zip(*map(_range, values.T, in_source.T), strict=True))
    # Cuts lie just off the values, so that a file's rounding cannot move rows across them.
    margin = 1e-4 * (high - low) + 1e-6 * np.abs(high) + 1e-300
    cuts = np.quantile(values, QUANTILES, axis=0, method="lower") + margin
    cuts = np.vstack([cuts[0] - 2 * margin, cuts])
    shares = np.array([np.mean(values <= cut, axis=0) for cut in cuts])

    distances = squared_distances(rows, rows)
    clusters = _clusters(distances, 2 * domains.n_classes + 6)
    new = np.zeros(len(clusters), dtype=bool)
    if rows is target and domains.n_source > NEIGHBOURS:
        new = _unlike_the_source(source, target, distances, clusters)
    means = centres(rows, clusters)
    reach = np.quantile(squared_distances(rows, means).min(axis=1), 0.98, method="lower")
    # Rows that are nearly all copies of the centres must not make every other row remote.
    radius = np.sqrt(max(4 * reach, np.median(distances)))
    return Profile(
        len(values), features, cuts, shares, low, high, two_valued, means, new, float(radius)
    )


def _commonest(X: Rows) -> np.ndarray:
    if not sparse.issparse(X) or X.shape[1] <= SPARSE_FEATURES:
        return np.arange(X.shape[1])
    counts = np.bincount(X.indices, minlength=X.shape[1])
    most = max(np.count_nonzero(counts > X.shape[0] / 2), SPARSE_FEATURES)
    return np.sort(np.argsort(-counts, kind="stable")[:most])


def _range(own: np.ndarray, source: np.ndarray) -> tuple[float, float, bool]:
    """The least and greatest value that is common or not wild, and whether there are only two.

    Distinct values set the scale, so that a column of mostly zeros has one. The source's values
    count too, unless they lie apart, as in other units.
    """
    apart = source.min() > own.max() or source.max() < own.min()
    domains = [own] if apart and len(np.unique(own)) >= LEAST_ROWS / 2 else [own, source]
    ends = [usual_range(np.unique(values)) for values in domains]
    low, high = np.min(ends), np.max(ends)
    values, counts = np.unique(np.concatenate(domains), return_counts=True)
    near = np.abs(values - np.clip(values, low, high)) <= WILD * (high - low)
    kept = values[near | (counts > max(COMMON * counts.sum(), 1))]
    return kept[0], kept[-1], len(values) == 2


def _clusters(distances: np.ndarray, most: int) -> list[np.ndarray]:
    """The rows of each cluster by Ward's method, less those too few to be one."""
    tree = linkage(squareform(np.sqrt(distances), checks=False), method="ward")
    labels = fcluster(tree, np.clip(len(distances) // (2 * NEIGHBOURS), 1, most), "maxclust")
    clusters = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    return [rows for rows in clusters if len(rows) >= min(NEIGHBOURS, len(distances))]


def _unlike_the_source(
    source: Rows, target: Rows, distances: np.ndarray, clusters: list[np.ndarray]
) -> np.ndarray:
    """Whether each cluster stands apart from the source, and from the rest of the target.

    It must be farther from the source than its rows are from their neighbours, and twice as far as
    the typical cluster, which has felt the same shift.
    """
    apart = distances + np.diag(np.full(len(distances), np.inf))
    spacing = np.partition(apart, NEIGHBOURS, axis=1)[:, :NEIGHBOURS].mean(axis=1)
    gaps, sizes = _gaps(source, target, clusters), np.array(list(map(len, clusters)))
    widths = np.sqrt([max(spacing[rows].mean(), np.median(spacing)) for rows in clusters])
    far = (gaps > widths) & (gaps > 2 * np.median(np.repeat(gaps, sizes)))
    if far.any():
        # If part of the source is as far from the target, that part may simply have moved here.
        parts = _clusters(squared_distances(source, source), len(clusters))
        far &= gaps > 1.5 * _gaps(target, source, parts).max()
    # A cluster that touches a familiar one is only its far end, and so in turn are its neighbours.
    new, before = far, ~far
    sides = np.sqrt([distances[np.ix_(rows, rows)].mean() for rows in clusters])
    while new.any() and not np.array_equal(new, before):
        familiar = np.concatenate(
            [rows for rows, is_new in zip(clusters, new, strict=True) if not is_new]
        )
        nearest = apart[:, familiar].min(axis=1)
        touching = [np.sort(nearest[rows])[TOUCHING - 1] for rows in clusters]
        new, before = new & (np.sqrt(touching) > sides), new
    return new & (sizes[new].sum() >= 0.02 * len(distances))


def _gaps(source: Rows, target: Rows, clusters: list[np.ndarray]) -> np.ndarray:
    """Each cluster's mean step to its nearest source rows, less the step that most rows share.

    A step is held as a weight for each row, so that wide rows cost no more than narrow ones.
    """
    n, both = source.shape[0], stack([source, target])
    gram = -0.5 * squared_distances(both, both)
    means = np.zeros((len(clusters), target.shape[0]))
    for mean, rows in zip(means, clusters, strict=True):
        mean[rows] = 1 / len(rows)
    sizes, shared = np.array(list(map(len, clusters))), np.zeros(len(gram))
    for _ in range(4):
        nearest = np.argpartition(gram[:n] @ shared - gram[n:, :n], NEIGHBOURS, axis=1)
        near = np.zeros(nearest.shape)
        np.put_along_axis(near, nearest[:, :NEIGHBOURS], 1 / NEIGHBOURS, axis=1)
        steps = np.hstack([-means @ near, means])
        products, weights = steps @ gram @ steps.T, sizes / sizes.sum()
        for _ in range(20):  # Weiszfeld's iteration for the geometric median
            squares = products.diagonal() - 2 * products @ weights + weights @ products @ weights
            gaps = np.sqrt(np.maximum(squares, 1e-12 * np.abs(products).max() + 1e-300))
            weights = sizes / gaps / np.sum(sizes / gaps)
        shared = weights @ steps
    return gaps
