"""Ridge regression with a Gaussian kernel, validated by leave-one-out."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import softmax

from dasf.auto import ridge
from dasf.auto.learners.protocol import Fitted, Source
from dasf.auto.settings import Settings
from dasf.core.metrics import one_hot
from dasf.core.rows import Rows, blocks, sample
from dasf.core.similarity import squared_distances


def fit_kernel_ridge(source: Source, settings: Settings) -> Fitted:
    """Average the best models of the subsample's source rows, or refit them to more rows."""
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
            fits.append(ridge.solve(ridge.inverse_root(K, noise / subsample.weights), targets))
    losses = np.array([subsample.weights @ np.sum(errors**2, axis=1) for _, errors in fits])
    # A weight falls by e for each per cent of the labels' variance that a model fails to explain.
    shares = softmax(-100 * losses / (subsample.weights @ np.sum(targets**2, axis=1)))
    if np.count_nonzero(source.weights) > 1.2 * subsample.n_source:
        # The width that suits the subsample need not suit more rows, so each is tried again.
        some = sample(len(source.y), settings.most_rows, np.random.default_rng(source.seed))
        some = np.union1d(some, subsample.source_rows)
        source = replace(source, X=source.X[some], y=source.y[some], weights=source.weights[some])
        best = dict(tried[at] for at in np.argsort(-losses))  # each gamma's best ridge
        refits = [_refit(source, gamma, noise) for gamma, noise in best.items()]
        return min(
            refits,
            key=lambda one: subsample.weights @ np.sum((one.held_out - targets) ** 2, axis=1),
        )
    duals, held_out = dict.fromkeys(settings.source_gammas, 0 * targets), targets.copy()
    for share, (gamma, _), (dual, errors) in zip(shares, tried, fits, strict=True):
        duals[gamma] = duals[gamma] + share * dual
        held_out -= share * errors
    return Fitted(partial(_scores, basis, duals), held_out)


def _scores(basis: Rows, duals: dict[float, np.ndarray], X: Rows) -> np.ndarray:
    parts = []
    for rows in blocks(X, basis.shape[0]):
        distances = squared_distances(X[rows], basis)
        parts.append(sum(ridge.kernel(distances, gamma) @ dual for gamma, dual in duals.items()))
    return np.vstack(parts)


def _refit(source: Source, gamma: float, noise: float) -> Fitted:
    """Ridge on every source row, in the span of the subsample's: linear in rows."""
    subsample = source.subsample
    basis = subsample.X[: subsample.n_source]

    def features(rows: Rows) -> np.ndarray:
        return ridge.kernel(squared_distances(rows, basis), gamma).astype(float)

    own = features(basis)
    # The jitter outweighs float32's round-off in the kernel, and tells duplicate rows apart.
    normal, moments = noise * (own + 1e-3 * np.eye(len(own))), 0.0
    for rows in blocks(source.X, len(own)):
        roots = np.sqrt(source.weights[rows, None])
        block = roots * features(source.X[rows])
        targets = one_hot(source.y[rows], subsample.n_classes) - subsample.prior
        normal += block.T @ block
        moments += block.T @ (roots * targets)
    inverse = np.linalg.inv(normal)
    dual = inverse @ moments
    leverage = (subsample.weights * np.einsum("ij,ij->i", own @ inverse, own))[:, None]
    targets = one_hot(subsample.y_source, subsample.n_classes) - subsample.prior
    held_out = (own @ dual - leverage * targets) / (1 - leverage)
    return Fitted(partial(_scores, basis, {gamma: dual}), held_out)
