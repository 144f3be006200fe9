"""scikit-learn's forests, validated on their out-of-bag rows."""

from functools import partial
from typing import Any

import numpy as np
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
    batch = source.batch
    # Every node holds a number for each class.
    most = max(settings.most_rows // max(batch.n_classes // 10, 2), settings.batch_rows)
    forest.set_params(
        n_estimators=settings.trees,
        bootstrap=True,
        max_samples=min(len(source.y), most),
        random_state=source.seed,
    ).fit(source.X, source.y, sample_weight=weights)

    # scikit-learn's own out-of-bag scores are for all rows, and 0 for one that every tree drew.
    X, votes = batch.X[: batch.n_source], np.zeros((batch.n_source, batch.n_classes)) + 1e-9
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = ~np.isin(batch.source_rows, drawn)
        votes[unseen] += tree.predict_proba(X, check_input=False)[unseen]
    held_out = _log_votes(votes / votes.sum(axis=1, keepdims=True), settings.trees)
    return Fitted(partial(_scores, forest), held_out, forest.feature_importances_)


def _scores(forest: Any, X: Rows) -> np.ndarray:
    return _log_votes(forest.predict_proba(X), forest.n_estimators)


def _log_votes(shares: np.ndarray, n_trees: int) -> np.ndarray:
    return np.log(shares + 2 / n_trees)  # no class is ruled out by getting no vote
