"""Turn a model's scores into probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from dasf.core.metrics import one_hot
from dasf.core.model import class_scores

# Hinge scores are of order 1, so this spans from all but certain to all but uniform.
TEMPERATURE_RANGE = (0.02, 50.0)


def fit_temperature(scores: np.ndarray, truth: np.ndarray) -> float:
    """Minimise the log loss of `scores` (rows, outputs), ideally held out, against `truth`.

    `truth` holds a class code, or a probability for each class, for each row.
    """
    logits = class_scores(scores)
    n_rows, n_classes = logits.shape
    wanted = one_hot(truth, n_classes) if truth.ndim == 1 else truth
    # Laplace's rule: a separable sample does not justify certainty.
    wanted = (n_rows * wanted + 1) / (n_rows + n_classes)

    def loss(log_temperature: float) -> float:
        return -float(np.sum(wanted * log_softmax(logits / np.exp(log_temperature), axis=1)))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURE_RANGE)).x))


@dataclass(frozen=True, eq=False)
class Softmax:
    """Probabilities from a score for each class."""

    slope: float
    offsets: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.slope * scores + self.offsets, axis=1)


def fit_softmax(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Softmax:
    """The slope and offsets that best predict `y` from held-out `scores`: Platt scaling."""
    n_rows, n_classes = scores.shape
    shares = weights[:, None] / weights.sum()
    prior = np.bincount(y, shares[:, 0], n_classes)
    wanted = (n_rows * one_hot(y, n_classes) + prior) / (n_rows + 1)

    def loss(x: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(x[0] * scores + x[1:], axis=1)
        errors = shares * (np.exp(logs) - wanted)
        return -np.sum(shares * wanted * logs), np.r_[np.sum(errors * scores), errors.sum(axis=0)]

    # Leaving a row out of a tiny class turns its scores against it: never believe their reverse.
    bounds = [(0.3, 50.0), *[(None, None)] * n_classes]
    best = minimize(loss, np.r_[1.0, np.zeros(n_classes)], jac=True, bounds=bounds).x
    return Softmax(float(best[0]), best[1:])
