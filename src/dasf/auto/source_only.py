"""Labels from the source alone, and their correction for new class proportions."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from dasf.auto import ridge
from dasf.auto.batches import Batch
from dasf.auto.views import median_distance
from dasf.core.domains import Domains
from dasf.core.rows import Rows, blocks
from dasf.core.similarity import squared_distances

# True labels bear narrower kernels and lighter ridges than self-training does.
SHARPNESSES = (0.5, 2.0, 6.0)
RIDGES = (0.01, 0.1, 1.0)

# A model's weight falls by e for each such share of the labels' variance that it fails to explain.
ERROR_STEP = 0.01

# One model of the whole source beats an average over a batch once it has this many times the rows.
REFIT_GROWTH = 1.2

# Proportions are estimated as if the target held this many more rows for each class, mixed as in
# the source, so that no class vanishes on thin evidence.
PSEUDO_ROWS = 2


@dataclass(frozen=True, eq=False)
class SourceModel:
    """An average of ridge models, calibrated on its leave-one-out scores."""

    basis: Rows
    unit: float  # the median squared distance
    weights: dict[float, np.ndarray]  # dual weights for each sharpness
    sharpness: float  # their geometric mean, by weight
    slope: float
    offsets: np.ndarray

    def probabilities(self, X: Rows) -> np.ndarray:
        """Each row's class probabilities, if classes are mixed as in the source."""
        scores = np.zeros((X.shape[0], len(self.offsets)))
        for rows in blocks(X, self.basis.shape[0]):
            distances = squared_distances(X[rows], self.basis) / self.unit
            for sharpness, weights in self.weights.items():
                scores[rows] += ridge.kernel(distances, sharpness) @ weights
        return softmax(self.slope * scores + self.offsets, axis=1)


def fit_source(domains: Domains, weights: np.ndarray, batch: Batch) -> SourceModel:
    """Average the best ridge models of the batch's source rows, or refit the best to them all."""
    basis = batch.X[: batch.n_source]
    distances = squared_distances(basis, basis)
    unit = median_distance(distances)
    targets = ridge.one_hot(batch.y_source, batch.n_classes) - batch.prior
    settings, fits = [], []
    for sharpness in SHARPNESSES:
        K = ridge.kernel(distances / unit, sharpness)
        for noise in np.multiply(RIDGES, ridge.variance(K)):
            settings.append((sharpness, noise))
            fits.append(ridge.solve(ridge.inverse_root(K, noise / batch.weights), targets))
    losses = np.array([batch.weights @ np.sum(errors**2, axis=1) for _, errors in fits])
    shares = ridge.shares(-losses / (batch.weights @ np.sum(targets**2, axis=1)), ERROR_STEP)
    if np.count_nonzero(weights) > REFIT_GROWTH * batch.n_source:
        sharpness, noise = settings[shares.argmax()]
        dual, scores = _refit(domains, weights, batch, unit, sharpness, noise)
        duals = {sharpness: dual}
    else:
        duals, scores = dict.fromkeys(SHARPNESSES, 0 * targets), targets.copy()
        for share, (sharpness, _), (dual, errors) in zip(shares, settings, fits, strict=True):
            duals[sharpness] = duals[sharpness] + share * dual
            scores -= share * errors
    typical = float(np.exp(shares @ np.log(settings)[:, 0]))
    return SourceModel(basis, unit, duals, typical, *_calibrate(scores, batch))


def estimate_proportions(probabilities: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The likeliest class proportions if only they have shifted, by expectation-maximisation."""
    ratios, extra, proportions = probabilities / prior, PSEUDO_ROWS * len(prior), prior
    for _ in range(100):
        counts = proportions * ((1 / (ratios @ proportions)) @ ratios)
        proportions = (counts + extra * prior) / (len(ratios) + extra)
    return proportions


def beliefs(probabilities: np.ndarray, prior: np.ndarray, proportions: np.ndarray) -> np.ndarray:
    """Probabilities for deciding among classes mixed in `proportions`.

    The root lies half-way between the best rule for accuracy and the best for mean recall, which
    is near the best for the F-measure.
    """
    weighted = probabilities * (np.sqrt(proportions) / prior)
    return weighted / weighted.sum(axis=1, keepdims=True)


def _refit(
    domains: Domains, weights: np.ndarray, batch: Batch, unit: float, sharpness: float, noise: float
) -> tuple[np.ndarray, np.ndarray]:
    """Ridge on every source row, in the span of the batch's: linear in rows.

    Returns the dual weights, and the leave-one-out scores of the batch's rows.
    """
    basis, X = batch.X[: batch.n_source], domains.X_source

    def features(rows: Rows) -> np.ndarray:
        return ridge.kernel(squared_distances(rows, basis) / unit, sharpness).astype(float)

    own = features(basis)
    # The jitter outweighs float32's round-off in the kernel, and tells duplicate rows apart.
    normal, moments = noise * (own + 1e-3 * np.eye(len(own))), 0.0
    for rows in blocks(X, len(own)):
        roots = np.sqrt(weights[rows, None])
        block = roots * features(X[rows])
        targets = ridge.one_hot(domains.y_source[rows], batch.n_classes) - batch.prior
        normal += block.T @ block
        moments += block.T @ (roots * targets)
    inverse = np.linalg.inv(normal)
    dual = inverse @ moments
    leverage = (batch.weights * np.einsum("ij,ij->i", own @ inverse, own))[:, None]
    targets = ridge.one_hot(batch.y_source, batch.n_classes) - batch.prior
    return dual, (own @ dual - leverage * targets) / (1 - leverage)


def _calibrate(scores: np.ndarray, batch: Batch) -> tuple[float, np.ndarray]:
    """The slope and class offsets of the softmax that best predicts the source's labels."""
    n = batch.n_source
    wanted = (n * ridge.one_hot(batch.y_source, batch.n_classes) + batch.prior) / (n + 1)
    weights = batch.weights[:, None] / batch.weights.sum()

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(x[0] * scores + x[1:], axis=1)
        pull = weights * (np.exp(logs) - wanted)
        return -np.sum(weights * wanted * logs), np.r_[np.sum(pull * scores), pull.sum(axis=0)]

    # Leaving a row out of a tiny class turns its scores against it: never believe their reverse.
    bounds = [(1.0, 50.0), *[(None, None)] * batch.n_classes]
    best = minimize(loss, np.r_[4.0, np.log(batch.prior)], jac=True, bounds=bounds).x
    return float(best[0]), best[1:]
