"""Ordinary classifiers of the source. To add one, list it in `LEARNERS` and in `Settings`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from dasf.auto import ridge
from dasf.auto.settings import Settings
from dasf.auto.subsamples import Subsample
from dasf.core.calibration import fit_softmax
from dasf.core.domain import N_FOLDS
from dasf.core.groups import assign_folds
from dasf.core.metrics import brier_score, one_hot
from dasf.core.rows import Rows, blocks, sample, sample_by_class
from dasf.core.similarity import squared_distances


@dataclass(frozen=True, eq=False)
class Source:
    """All source rows, and the subsample on whose source rows learners are validated."""

    X: Rows
    y: np.ndarray
    weights: np.ndarray
    groups: np.ndarray
    subsample: Subsample
    seed: int

    def take(self, rows: np.ndarray) -> "Source":
        """Some sorted rows, among which are all of the subsample's."""
        places = np.searchsorted(rows, self.subsample.source_rows)
        parts = self.X[rows], self.y[rows], self.weights[rows], self.groups[rows]
        return Source(*parts, replace(self.subsample, source_rows=places), self.seed)


@dataclass(frozen=True, eq=False)
class Fitted:
    """Scores for each class, like log-odds but not yet calibrated."""

    scores: Callable[[Rows], np.ndarray]
    held_out: np.ndarray  # of the subsample's source rows, each by a model that did not see it
    importances: np.ndarray | None = None  # of the columns


Learner = Callable[[Source, Settings], Fitted]


def fit_forest(source: Source, settings: Settings) -> Fitted:
    """A random forest with balanced classes, which keeps rare ones in view."""
    balanced = source.weights / np.bincount(source.y, source.weights)[source.y]
    return _fit_trees(RandomForestClassifier(min_samples_leaf=3), source, balanced, settings)


def fit_extra_trees(source: Source, settings: Settings) -> Fitted:
    """Extremely randomised trees, whose smoother edges bear a small shift better."""
    return _fit_trees(ExtraTreesClassifier(min_samples_leaf=2), source, source.weights, settings)


def _fit_trees(forest: Any, source: Source, weights: np.ndarray, settings: Settings) -> Fitted:
    subsample = source.subsample
    # Every node holds a number for each class.
    most = max(settings.most_rows // max(subsample.n_classes // 10, 2), settings.subsample_rows)
    columns = commonest_columns(source.X, settings.dense_columns)
    forest.set_params(bootstrap=True, max_samples=min(len(source.y), most))
    rng, X = np.random.default_rng(source.seed), source.X[:, columns]
    own, trees = subsample.X[: subsample.n_source][:, columns], []
    votes = np.zeros((subsample.n_source, subsample.n_classes)) + 1e-9
    # Out-of-bag scores alone would not do: nearly every tree draws from each large group, and
    # draws each row of a rare class. So each part of the forest goes without one fold.
    folds = assign_folds(source.y, settings.tree_folds, rng, source.groups)
    for fold in (used := np.unique(folds[weights > 0])):
        forest.set_params(
            n_estimators=settings.trees // len(used), random_state=rng.integers(2**31)
        )
        forest.fit(X, source.y, sample_weight=weights * (folds != fold))
        for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
            unseen = ~np.isin(subsample.source_groups, source.groups[drawn])
            votes[unseen] += tree.predict_proba(own, check_input=False)[unseen]
        trees += forest.estimators_
    held_out = _log_votes(votes / votes.sum(axis=1, keepdims=True), len(trees))
    importances = np.zeros(source.X.shape[1])
    importances[columns] = np.mean([tree.feature_importances_ for tree in trees], axis=0)
    return Fitted(partial(_tree_scores, trees, columns), held_out, importances)


def commonest_columns(X: Rows, most: int) -> np.ndarray | slice:
    """Of sparse rows, the columns in the most. A tree would spend its time on the empty ones."""
    if not sparse.issparse(X):
        return slice(None)
    return np.sort(np.argsort(-np.bincount(X.indices, minlength=X.shape[1]), kind="stable")[:most])


def _tree_scores(trees: list[Any], columns: np.ndarray | slice, X: Rows) -> np.ndarray:
    X = X[:, columns]
    votes: Any = sum(tree.predict_proba(X, check_input=False) for tree in trees)
    return _log_votes(votes / len(trees), len(trees))


def _log_votes(shares: np.ndarray, n_trees: int) -> np.ndarray:
    return np.log(shares + 2 / n_trees)  # no class is ruled out by getting no vote


def fit_logistic(source: Source, settings: Settings) -> Fitted:
    """Logistic regression, whose penalty is cross-validated on the subsample."""
    subsample, rng = source.subsample, np.random.default_rng(source.seed)
    X, y, weights = subsample.X[: subsample.n_source], subsample.y_source, subsample.weights
    folds = assign_folds(y, N_FOLDS, rng, subsample.source_groups)
    held_out = np.zeros((len(settings.source_ridges), len(y), subsample.n_classes))
    for fold in np.unique(folds):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        for scores, penalty in zip(held_out, settings.source_ridges, strict=True):
            if len(np.unique(y[kept])) > 1:
                model = _logistic(X[kept], y[kept], weights[kept], penalty)
                scores[held] = _logistic_scores(model, subsample.n_classes, X[held])
    losses = [_brier(scores, y, weights) for scores in held_out]
    rows, drawn = sample_by_class(source.y, settings.most_rows, rng)
    best = int(np.argmin(losses))
    X, y, weights = source.X[rows], source.y[rows], source.weights[rows] / drawn
    model = _logistic(X, y, weights, settings.source_ridges[best])
    return Fitted(partial(_logistic_scores, model, subsample.n_classes), held_out[best])


def _logistic(X: Rows, y: np.ndarray, weights: np.ndarray, penalty: float) -> LogisticRegression:
    return LogisticRegression(C=2 / penalty, tol=1e-3).fit(X, y, sample_weight=weights)


def _logistic_scores(model: LogisticRegression, n_classes: int, X: Rows) -> np.ndarray:
    chances = np.zeros((X.shape[0], n_classes))
    chances[:, model.classes_] = model.predict_proba(X)
    return np.log(chances + 1e-9)


def _brier(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    return brier_score(fit_softmax(scores, y, weights)(scores), y, weights)


def fit_kernel_ridge(source: Source, settings: Settings) -> Fitted:
    """Ridge with a Gaussian kernel: the best on the subsample, averaged or fitted to more rows."""
    subsample = source.subsample
    basis, targets = (
        subsample.X[: subsample.n_source],
        one_hot(subsample.y_source, subsample.n_classes) - subsample.prior,
    )
    distances = squared_distances(basis, basis)
    tried, fits = [], []
    for gamma in settings.source_gammas:
        K = ridge.kernel(distances, gamma)
        for noise in np.multiply(settings.source_ridges, ridge.variance(K)):
            tried.append((gamma, noise))
            root = ridge.inverse_root(K, noise / subsample.weights)
            fits.append(ridge.solve(root, targets, subsample.source_groups))
    losses = np.array([subsample.weights @ np.sum(errors**2, axis=1) for _, errors in fits])
    # A weight falls by e for each per cent of the labels' variance that a model fails to explain.
    shares = softmax(-100 * losses / (subsample.weights @ np.sum(targets**2, axis=1)))
    if np.count_nonzero(source.weights) > 1.2 * subsample.n_source:
        # The width that suits the subsample need not suit more rows, so each is tried again.
        some = sample(len(source.y), settings.most_rows, np.random.default_rng(source.seed))
        some = np.union1d(some, subsample.source_rows)
        source = source.take(some)
        best = dict(tried[at] for at in np.argsort(-losses))  # each gamma's best ridge
        refits = [_refit_kernel(source, gamma, noise) for gamma, noise in best.items()]
        return min(
            refits,
            key=lambda one: subsample.weights @ np.sum((one.held_out - targets) ** 2, axis=1),
        )
    duals, held_out = dict.fromkeys(settings.source_gammas, 0 * targets), targets.copy()
    for share, (gamma, _), (dual, errors) in zip(shares, tried, fits, strict=True):
        duals[gamma] = duals[gamma] + share * dual
        held_out -= share * errors
    return Fitted(partial(_kernel_scores, basis, duals), held_out)


def _kernel_scores(basis: Rows, duals: dict[float, np.ndarray], X: Rows) -> np.ndarray:
    parts = []
    for rows in blocks(X, basis.shape[0]):
        distances = squared_distances(X[rows], basis)
        parts.append(sum(ridge.kernel(distances, gamma) @ dual for gamma, dual in duals.items()))
    return np.vstack(parts)


def _refit_kernel(source: Source, gamma: float, noise: float) -> Fitted:
    """Ridge on every source row, in the span of the subsample's: linear in rows."""
    subsample = source.subsample
    basis = subsample.X[: subsample.n_source]

    def features(rows: Rows) -> np.ndarray:
        return ridge.kernel(squared_distances(rows, basis), gamma).astype(float)

    own = features(basis)
    folds = assign_folds(source.y, N_FOLDS, np.random.default_rng(source.seed), source.groups)
    normals = np.zeros((N_FOLDS, *own.shape))
    moments = np.zeros((N_FOLDS, len(own), subsample.n_classes))
    for fold in range(N_FOLDS):
        part = np.flatnonzero(folds == fold)
        for rows in (part[block] for block in blocks(part, len(own))):
            roots = np.sqrt(source.weights[rows, None])
            block = roots * features(source.X[rows])
            targets = one_hot(source.y[rows], subsample.n_classes) - subsample.prior
            normals[fold] += block.T @ block
            moments[fold] += block.T @ (roots * targets)
    # The jitter outweighs float32's round-off in the kernel, and tells duplicate rows apart.
    normal = noise * (own + 1e-3 * np.eye(len(own))) + normals.sum(axis=0)
    moment, held_out = moments.sum(axis=0), np.zeros(moments.shape[1:])
    for fold in range(N_FOLDS):
        held = folds[subsample.source_rows] == fold
        held_out[held] = own[held] @ np.linalg.solve(normal - normals[fold], moment - moments[fold])
    dual = np.linalg.solve(normal, moment)
    return Fitted(partial(_kernel_scores, basis, {gamma: dual}), held_out)


LEARNERS: dict[str, Learner] = {
    "forest": fit_forest,
    "extra trees": fit_extra_trees,
    "logistic": fit_logistic,
    "kernel ridge": fit_kernel_ridge,
}
