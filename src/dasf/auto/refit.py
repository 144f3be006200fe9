"""Fit a landmark model to beliefs by cross-entropy, with L-BFGS.

    logits = standardised(K) @ coef + intercept

Any similarity gets its coefficients. A Gaussian also gets a weight for each column, and its
landmarks may move within the range of the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from dasf.auto.gaussian import WEIGHT_STEP, TrainableGaussian
from dasf.auto.settings import Settings
from dasf.auto.training_set import TrainingSet, half_balanced
from dasf.core.model import ColumnSummary, Projection

Parameters = list[np.ndarray]


@dataclass(frozen=True, eq=False)
class LandmarkSoftmax:
    """A model with an output for each class, and its logits on the training set."""

    projection: Projection
    coef: np.ndarray  # (landmarks, classes)
    intercept: np.ndarray
    logits: np.ndarray
    columns: ColumnSummary | None = None

    @classmethod
    def blank(cls, projection: Projection, training: TrainingSet) -> "LandmarkSoftmax":
        """The model that gives every row the mean belief."""
        intercept = np.log(np.average(training.beliefs, axis=0, weights=training.weights) + 1e-9)
        coef = np.zeros((projection.size, len(intercept)))
        return cls(projection, coef, intercept, intercept + 0 * training.beliefs)


def fit_coefficients(
    projection: Projection,
    training: TrainingSet,
    settings: Settings,
    steps: int,
    features: np.ndarray | None = None,
) -> LandmarkSoftmax:
    """Multinomial logistic regression on soft labels. `features` saves projecting again."""
    phi = projection(training.X) if features is None else features
    start, loss = LandmarkSoftmax.blank(projection, training), _CrossEntropy(training, settings)

    def objective(parameters: Parameters) -> tuple[float, Parameters]:
        return loss(phi, *parameters)[:2]

    coef, intercept = _minimise(objective, [start.coef, start.intercept], steps)
    return LandmarkSoftmax(projection, coef, intercept, phi @ coef + intercept)


def fit_gaussian(
    start: LandmarkSoftmax,
    training: TrainingSet,
    settings: Settings,
    steps: int,
    *,
    move: bool = False,
) -> LandmarkSoftmax:
    """Improve the coefficients and column weights of `start`, and if asked `move` its landmarks."""
    gaussian = TrainableGaussian(start.projection, training.X, settings, move=move)
    loss = _CrossEntropy(training, settings)
    n_rows, width = gaussian.X.shape
    # With about as many columns as rows, free weights would fit these rows and no others.
    firmness = (settings.shrinkage + (width / n_rows) ** 2) / n_rows
    movable = start.projection.size, len(gaussian.movable)

    def objective(parameters: Parameters) -> tuple[float, Parameters]:
        coef, intercept, logs, moves = parameters
        phi, backward = gaussian.forward(logs, moves)
        value, gradients, by_logit = loss(phi, coef, intercept)
        by_log, by_move = backward(by_logit @ coef.T)
        spread = WEIGHT_STEP * (logs - logs.mean())
        value += firmness * (spread @ spread) / 2
        value += settings.shrinkage * np.sum(moves**2) / n_rows / 2
        by_log += firmness * WEIGHT_STEP * spread
        return value, [*gradients, by_log, by_move + settings.shrinkage * moves / n_rows]

    first = [start.coef, start.intercept, np.zeros(width), np.zeros(movable)]
    coef, intercept, logs, moves = _minimise(objective, first, steps)
    projection = gaussian.projection(logs, moves)
    logits = projection(training.X) @ coef + intercept
    return LandmarkSoftmax(
        projection, coef, intercept, logits, gaussian.summary(logs, moves, coef, logits)
    )


class _CrossEntropy:
    """The loss, its gradients in the coefficients and intercept, and its gradient in the logits."""

    def __init__(self, training: TrainingSet, settings: Settings) -> None:
        self.beliefs = training.beliefs.astype(np.float32)
        weights = half_balanced(training.labels, training.weights)
        self.shares = (weights / weights.sum()).astype(np.float32)[:, None]
        self.penalty = settings.shrinkage / len(self.shares)

    def __call__(
        self, phi: np.ndarray, coef: np.ndarray, intercept: np.ndarray
    ) -> tuple[float, Parameters, np.ndarray]:
        logs = log_softmax(phi @ coef + intercept, axis=1)
        by_logit = self.shares * (np.exp(logs) - self.beliefs)
        fit = -np.sum(self.shares * self.beliefs * logs, dtype=float)
        value = fit + self.penalty * np.sum(coef**2) / 2
        return value, [phi.T @ by_logit + self.penalty * coef, by_logit.sum(axis=0)], by_logit


def _minimise(
    objective: Callable[[Parameters], tuple[float, Parameters]], start: Parameters, steps: int
) -> Parameters:
    ends = np.cumsum([part.size for part in start])[:-1]

    def unpack(x: np.ndarray) -> Parameters:
        parts = np.split(x.astype(np.float32), ends)
        return [part.reshape(like.shape) for part, like in zip(parts, start, strict=True)]

    def flat(x: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradients = objective(unpack(x))
        return value, np.concatenate([part.ravel() for part in gradients], dtype=float)

    x = np.concatenate([part.ravel() for part in start], dtype=float)
    options = {"maxiter": steps, "ftol": 1e-7}
    return unpack(minimize(flat, x, jac=True, method="L-BFGS-B", options=options).x)
