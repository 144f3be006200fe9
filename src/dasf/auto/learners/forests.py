"""scikit-learn's forests, validated on their out-of-bag rows."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from dasf.auto.learners.protocol import Fitted, Source
from dasf.auto.settings import Settings
from dasf.core.rows import Rows


def fit_forest(source: Source, settings: Settings) -> Fitted:
    """A random forest with balanced classes, which keeps rare ones in view."""
    balanced = source.weights / np.bincount(source.y, source.weights)[source.y]
    return _fit(RandomForestClassifier(min_samples_leaf=3), source, balanced, settings)


def fit_extra_trees(source: Source, settings: Settings) -> Fitted:
    """Extremely randomised trees, whose smoother edges bear a small shift better."""
    return _fit(ExtraTreesClassifier(min_samples_leaf=2), source, source.weights, settings)


def _fit(forest: Any, source: Source, weights: np.ndarray, settings: Settings) -> Fitted:
    subsample = source.subsample
    # Every node holds a number for each class.
    most = max(settings.most_rows // max(subsample.n_classes // 10, 2), settings.subsample_rows)
    columns = commonest_columns(source.X, settings.dense_columns)
    forest.set_params(
        n_estimators=settings.trees,
        bootstrap=True,
        max_samples=min(len(source.y), most),
        random_state=source.seed,
    ).fit(source.X[:, columns], source.y, sample_weight=weights)

    # scikit-learn's own out-of-bag scores are for all rows, and 0 for one that every tree drew.
    X = subsample.X[: subsample.n_source][:, columns]
    votes = np.zeros((subsample.n_source, subsample.n_classes)) + 1e-9
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = ~np.isin(subsample.source_rows, drawn)
        votes[unseen] += tree.predict_proba(X, check_input=False)[unseen]
    held_out = _log_votes(votes / votes.sum(axis=1, keepdims=True), settings.trees)
    importances = np.zeros(source.X.shape[1])
    importances[columns] = forest.feature_importances_
    return Fitted(partial(_scores, forest, columns), held_out, importances)


def commonest_columns(X: Rows, most: int) -> np.ndarray | slice:
    """Of sparse rows, the columns in the most. A tree would spend its time on the empty ones."""
    if not sparse.issparse(X):
        return slice(None)
    return np.sort(np.argsort(-np.bincount(X.indices, minlength=X.shape[1]), kind="stable")[:most])


def _scores(forest: Any, columns: np.ndarray | slice, X: Rows) -> np.ndarray:
    return _log_votes(forest.predict_proba(X[:, columns]), forest.n_estimators)


def _log_votes(shares: np.ndarray, n_trees: int) -> np.ndarray:
    return np.log(shares + 2 / n_trees)  # no class is ruled out by getting no vote
