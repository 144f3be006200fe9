"""Candidate landmarks: the centres of each class's clusters, at several levels of detail."""

import warnings

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from dasf.core.rows import Rows, sample
from dasf.core.similarity import squared_distances
from dasf.utils.parallel import one_openmp_thread

# Clusters of each class. The linear program takes the fine ones only where it needs them.
LEVELS = (1, 4, 16, 64)

# A level needs this many rows a cluster on average, or its centres would be single rows.
CLUSTER_ROWS = 3

# Rows of a class that Ward's method, which is quadratic, finds the first centres from.
WARD_ROWS = 1000

# Rounds of k-means that then settle the centres on all of the class's rows.
ROUNDS = 5


def find_clusters(
    points: Rows, labels: np.ndarray, unit: float, rng: np.random.Generator
) -> list[np.ndarray]:
    """The rows of each distinct cluster, coarsest first. `unit` is a typical squared distance."""
    levels: dict[tuple[int, ...], int] = {}
    for code in np.unique(labels):
        rows = np.flatnonzero(labels == code)
        levels[tuple(rows)] = 1
        for level, parts in _partitions(points[rows], unit, rng).items():
            for part in parts:
                levels.setdefault(tuple(rows[part]), level)
    return [np.array(rows) for rows in sorted(levels, key=levels.__getitem__)]


def centres(X: Rows, clusters: list[np.ndarray]) -> Rows:
    """Each cluster's mean row, sparse if `X` is."""
    sizes = np.array([len(rows) for rows in clusters])
    layout = np.repeat(1 / sizes, sizes), np.concatenate(clusters), np.r_[0, np.cumsum(sizes)]
    return sparse.csr_array(layout, shape=(len(clusters), X.shape[0])) @ X


def medoids(points: Rows, clusters: list[np.ndarray], unit: float) -> np.ndarray:
    """The distinct rows that lie nearest the clusters' centres."""
    gaps = _rounded(points, centres(points, clusters), unit)
    return np.unique([rows[gaps[rows, number].argmin()] for number, rows in enumerate(clusters)])


def _partitions(points: Rows, unit: float, rng: np.random.Generator) -> dict[int, list[np.ndarray]]:
    wanted = [level for level in LEVELS if level > 1 and points.shape[0] >= CLUSTER_ROWS * level]
    if not wanted:
        return {}
    some = points[sample(points.shape[0], WARD_ROWS, rng)]
    tree = linkage(squareform(np.sqrt(_rounded(some, some, unit)), checks=False), method="ward")
    if sparse.issparse(points):  # k-means holds its centres dense, so keep only the used columns
        used = np.union1d(points.indices, [0])
        points, some = _narrow(points[:, used]), some[:, used]
    found = {}
    for level in wanted:
        means = centres(some, _members(fcluster(tree, level, criterion="maxclust")))
        start = means.toarray() if sparse.issparse(means) else means
        found[level] = _members(_k_means(points, start))
    return found


def _k_means(points: Rows, start: np.ndarray) -> np.ndarray:
    k_means = KMeans(len(start), init=start, max_iter=ROUNDS, random_state=0)
    # A cluster that ends empty is simply no candidate.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), one_openmp_thread():
        return k_means.fit_predict(points)


def _narrow(matrix: sparse.csr_array) -> sparse.csr_array:
    """scikit-learn's k-means takes only 32-bit indices."""
    indices = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return sparse.csr_array((matrix.data, *indices), shape=matrix.shape)


def _members(assignment: np.ndarray) -> list[np.ndarray]:
    return [np.flatnonzero(assignment == part) for part in np.unique(assignment)]


def _rounded(points: Rows, others: Rows, unit: float) -> np.ndarray:
    """Squared distances whose ties fall the same way whatever the units or storage of the rows."""
    return np.minimum(squared_distances(points, others) / unit, 1e30).astype(np.float32)
