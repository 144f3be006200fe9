"""Candidate landmarks: the centres of each class's clusters, at several levels of detail."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from dasf.rows import Rows

# Clusters of each class. The linear program takes the fine ones only where it needs them.
LEVELS = (1, 4, 16, 64)

# A level needs this many rows a cluster on average, or its centres would be single rows.
CLUSTER_ROWS = 3


def find_clusters(distances: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """The rows of each cluster, coarsest first, by Ward's method on squared `distances`."""
    levels: dict[tuple[int, ...], int] = {}
    for code in np.unique(labels):
        rows = np.flatnonzero(labels == code)
        levels[tuple(rows)] = 1
        wanted = [level for level in LEVELS if level > 1 and len(rows) >= CLUSTER_ROWS * level]
        if not wanted:
            continue
        # Rounded, so that ties fall the same way whatever the units or the storage of the rows.
        lengths = np.sqrt(distances[np.ix_(rows, rows)]).astype(np.float32)
        tree = linkage(squareform(lengths, checks=False), method="ward")
        for level in wanted:
            parts = fcluster(tree, level, criterion="maxclust")
            for part in np.unique(parts):
                levels.setdefault(tuple(rows[parts == part]), level)
    return [np.array(rows) for rows in sorted(levels, key=levels.__getitem__)]


def centres(X: Rows, clusters: list[np.ndarray]) -> Rows:
    """Each cluster's mean row, sparse if `X` is."""
    sizes = np.array([len(rows) for rows in clusters])
    layout = np.repeat(1 / sizes, sizes), np.concatenate(clusters), np.r_[0, np.cumsum(sizes)]
    return sparse.csr_array(layout, shape=(len(clusters), X.shape[0])) @ X


def medoids(distances: np.ndarray, clusters: list[np.ndarray]) -> np.ndarray:
    """The distinct rows that lie nearest the clusters' centres."""
    spreads = [distances[np.ix_(rows, rows)].sum(axis=1).astype(np.float32) for rows in clusters]
    return np.unique([rows[s.argmin()] for rows, s in zip(clusters, spreads, strict=True)])
