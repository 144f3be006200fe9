"""The target rows that are most worth labelling."""

from typing import Any

import numpy as np

from dasf.domains import UNKNOWN
from dasf.estimators.inputs import code_target_labels
from dasf.estimators.parameters import check_count, make_rng
from dasf.model import probabilities
from dasf.parallel import single_threaded
from dasf.predictor import Predictor
from dasf.rows import sample
from dasf.similarity import squared_distances

# Rows to choose among: plenty for the few that a person will label.
POOL_ROWS = 2000

# The weight of a row that the model is sure of. Under a shift it may be sure and wrong.
LEAST_DOUBT = 0.1


def suggest(
    model: Predictor,
    X_target: Any,
    *,
    count: int = 10,
    y_target: Any = None,
    random_state: Any = None,
) -> np.ndarray:
    """Choose target rows whose labels should most improve the next fit.

    Each row in turn is the one that brings the most others near to a label in the model's
    projection space. Rows that the model doubts count for more.

    Parameters
    ----------
    model : fitted or loaded model
    X_target : array-like or sparse matrix of shape (n_target, n_features)
    count : int, default=10
        How many rows to choose.
    y_target : array-like of shape (n_target,), optional
        The labels that are known already, and None or NaN elsewhere. Those rows are passed over,
        and the rows near them are less likely to be chosen.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    ndarray of shape (count,)
        Row numbers from 0, the most valuable first.
    """
    check_count("count", count)
    if not isinstance(model, Predictor):
        raise TypeError(f"model must be a dasf model, but is {type(model).__name__}.")
    rows, rng = model._rows(X_target), make_rng(random_state)
    known = code_target_labels(y_target, model.classes_, rows.shape[0]) != UNKNOWN
    free = np.flatnonzero(~known)
    if count > len(free):
        raise ValueError(f"count is {count}, but only {len(free)} rows have no label yet.")
    pool = free[sample(len(free), max(POOL_ROWS, count), rng)]
    points = model._model.projection(rows[pool])
    beliefs = probabilities(model._model.scores(rows[pool]), model._model.temperature)
    doubt = LEAST_DOUBT + 1 - beliefs.max(axis=1)
    covered = model._model.projection(rows[np.flatnonzero(known)])
    with single_threaded():
        return pool[_cover(points, doubt, covered, count)]


def _cover(points: np.ndarray, weights: np.ndarray, covered: np.ndarray, count: int) -> np.ndarray:
    """Greedy k-medoids: each row in turn is the one that brings the rest nearest to a label."""
    distances = np.sqrt(squared_distances(points, points)).astype(np.float32)
    nearest = distances.max(axis=1)
    if len(covered):
        nearest = np.minimum(nearest, np.sqrt(squared_distances(points, covered).min(axis=1)))
    weights, nearest = weights.astype(np.float32), nearest.astype(np.float32)
    chosen: list[int] = []
    for _ in range(count):
        costs = np.minimum(distances, nearest) @ weights
        costs[chosen] = np.inf
        chosen.append(int(costs.argmin()))
        nearest = np.minimum(nearest, distances[chosen[-1]])
    return np.array(chosen)
