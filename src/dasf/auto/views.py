"""Three views of a sample, each as squared distances whose median is 1.

They are made from distances alone, so wide and sparse rows cost no more than narrow ones.
"""

import numpy as np
from sklearn.utils.extmath import randomized_svd

from dasf.core.rows import Rows
from dasf.core.similarity import squared_distances, typical_distance

# Whitening shrinks only a domain's main axes; the others are small already.
WHITENED_AXES = 64

# Added to each axis's variance, as a share of the typical one, so that noise is not magnified.
WHITENING_RIDGE = 0.3

# Pairs of rows behind a median. More would change it by under a per cent.
MEDIAN_PAIRS = 50_000

# A row at this many times the usual squared distance is an outlier, which must not move a mean.
OUTLYING = 100.0


def as_given(X: Rows) -> np.ndarray:
    """The distances between the rows as they are."""
    return _scaled(squared_distances(X, X))


def view(name: str, given: np.ndarray, groups: list[slice]) -> np.ndarray:
    """The view "given", or each group of rows "centred", or also "whitened", on its own."""
    if name == "given":
        return given
    gram = -0.5 * given
    for group in groups:
        _centre(gram, group, given[group, group])
    for group in groups:
        if name == "whitened":
            _whiten(gram, group)
        size = np.sqrt(max(gram[group, group].diagonal().mean(), 1e-12))
        gram[group] /= size
        gram[:, group] /= size
    norms = gram.diagonal().copy()
    gram *= -2
    gram += norms
    gram += norms[:, None]
    return _scaled(np.maximum(gram, 0, out=gram))


def median_distance(distances: np.ndarray) -> float:
    """The typical distance, from an even spread of the pairs."""
    stride = max(int(np.sqrt(distances.size / MEDIAN_PAIRS)), 1)
    return typical_distance(distances[::stride, stride // 2 :: stride])


def _scaled(distances: np.ndarray) -> np.ndarray:
    distances /= median_distance(distances)
    return distances


def _centre(gram: np.ndarray, group: slice, distances: np.ndarray) -> None:
    """Move the group's mean to the origin, after drawing its outliers in."""
    middle = np.minimum(distances, OUTLYING).sum(axis=1).argmin()
    reach = OUTLYING * typical_distance(distances[middle])
    factors = np.sqrt(reach / np.maximum(distances[middle], reach))
    for rows in gram[group], gram[:, group].T:
        if factors.min() < 1:
            rows -= rows[middle].copy()
            rows *= factors[:, None]
        rows -= rows.mean(axis=0)


def _whiten(gram: np.ndarray, group: slice) -> None:
    block = gram[group, group]
    total = block.trace()
    if total <= 1e-9:
        return
    axes, variances, _ = randomized_svd(
        block, min(WHITENED_AXES, len(block)), n_iter=2, random_state=0
    )
    ridge = WHITENING_RIDGE * np.sum(block**2) / total
    change = axes * (np.sqrt((variances[-1] + ridge) / (variances + ridge)) - 1)
    gram[group] += change @ (axes.T @ gram[group])
    gram[:, group] += (gram[:, group] @ axes) @ change.T
