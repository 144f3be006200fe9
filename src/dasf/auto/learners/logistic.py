"""Logistic regression, whose penalty is cross-validated."""

from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression

from dasf.auto.learners.protocol import Fitted, Source
from dasf.auto.settings import Settings
from dasf.core.calibration import fit_softmax
from dasf.core.folds import N_FOLDS, assign_folds
from dasf.core.metrics import brier_score
from dasf.core.rows import Rows, sample_by_class


def fit_logistic(source: Source, settings: Settings) -> Fitted:
    """Choose the penalty on the subsample, and learn from more of the source if there is more."""
    subsample, rng = source.subsample, np.random.default_rng(source.seed)
    X, y, weights = subsample.X[: subsample.n_source], subsample.y_source, subsample.weights
    folds = assign_folds(y, N_FOLDS, rng)
    held_out = np.zeros((len(settings.source_ridges), len(y), subsample.n_classes))
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        for scores, ridge in zip(held_out, settings.source_ridges, strict=True):
            if len(np.unique(y[kept])) > 1:
                model = _fit(X[kept], y[kept], weights[kept], ridge)
                scores[held] = _scores(model, subsample.n_classes, X[held])
    losses = [_brier(scores, y, weights) for scores in held_out]
    rows, drawn = sample_by_class(source.y, settings.most_rows, rng)
    best = int(np.argmin(losses))
    X, y, weights = source.X[rows], source.y[rows], source.weights[rows] / drawn
    model = _fit(X, y, weights, settings.source_ridges[best])
    return Fitted(partial(_scores, model, subsample.n_classes), held_out[best])


def _fit(X: Rows, y: np.ndarray, weights: np.ndarray, ridge: float) -> LogisticRegression:
    return LogisticRegression(C=2 / ridge, tol=1e-3).fit(X, y, sample_weight=weights)


def _scores(model: LogisticRegression, n_classes: int, X: Rows) -> np.ndarray:
    chances = np.zeros((X.shape[0], n_classes))
    chances[:, model.classes_] = model.predict_proba(X)
    return np.log(chances + 1e-9)


def _brier(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    return brier_score(fit_softmax(scores, y, weights)(scores), y, weights)
