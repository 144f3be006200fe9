"""Fit a landmark model with L-BFGS: to beliefs by cross-entropy, or to values by least squares.

    outputs = standardised(K) @ coef + intercept

Any similarity gets its coefficients. A Gaussian also gets a weight for each column, and its
landmarks may move within the range of the rows.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from dasf.auto.gaussian import WEIGHT_STEP, TrainableGaussian
from dasf.auto.settings import Settings
from dasf.auto.training_set import TrainingSet, half_balanced
from dasf.core.model import ColumnSummary, Projection
from dasf.core.rows import Rows

Parameters = list[np.ndarray]


class Loss(ABC):
    """The mean of some error on the rows `X`, plus a penalty on squared coefficients."""

    def __init__(
        self, X: Rows, weights: np.ndarray, best_constant: np.ndarray, settings: Settings
    ) -> None:
        self.X, self.best_constant = X, best_constant
        self.shares = (weights / weights.sum()).astype(np.float32)[:, None]
        self.penalty = settings.shrinkage / len(self.shares)

    def __call__(
        self, phi: np.ndarray, coef: np.ndarray, intercept: np.ndarray
    ) -> tuple[float, Parameters, np.ndarray]:
        """The loss, its gradients in the coefficients and intercept, and that in the outputs."""
        error, by_output = self.error(phi @ coef + intercept)
        value = error + self.penalty * np.sum(coef**2) / 2
        return value, [phi.T @ by_output + self.penalty * coef, by_output.sum(axis=0)], by_output

    @abstractmethod
    def error(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean error, and its gradient in the outputs."""


class CrossEntropy(Loss):
    """Against the training set's beliefs, with a logit for each class."""

    def __init__(self, training: TrainingSet, settings: Settings) -> None:
        mean = np.average(training.beliefs, axis=0, weights=training.weights)
        weights = half_balanced(training.labels, training.weights)
        super().__init__(training.X, weights, np.log(mean + 1e-9), settings)
        self.beliefs = training.beliefs.astype(np.float32)

    def error(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(outputs, axis=1)
        error = -np.sum(self.shares * self.beliefs * logs, dtype=float)
        return error, self.shares * (np.exp(logs) - self.beliefs)


class SquaredError(Loss):
    """Half of it, which is the cross-entropy if the noise in `values` has a variance of 1."""

    def __init__(
        self, X: Rows, values: np.ndarray, weights: np.ndarray, settings: Settings
    ) -> None:
        super().__init__(X, weights, np.average(values[:, None], 0, weights), settings)
        self.values = values.astype(np.float32)[:, None]

    def error(self, outputs: np.ndarray) -> tuple[float, np.ndarray]:
        errors = outputs - self.values
        return np.sum(self.shares * errors**2, dtype=float) / 2, self.shares * errors


@dataclass(frozen=True, eq=False)
class LandmarkFit:
    """A model, and its outputs on the rows that it was fitted to."""

    projection: Projection
    coef: np.ndarray  # (landmarks, outputs)
    intercept: np.ndarray
    outputs: np.ndarray
    columns: ColumnSummary | None = None

    @classmethod
    def blank(cls, projection: Projection, loss: Loss) -> "LandmarkFit":
        """The model that gives every row the same outputs."""
        intercept = loss.best_constant
        coef = np.zeros((projection.size, len(intercept)))
        return cls(projection, coef, intercept, np.tile(intercept, (len(loss.shares), 1)))


def fit_coefficients(
    projection: Projection, loss: Loss, steps: int, features: np.ndarray | None = None
) -> LandmarkFit:
    """Leave the landmarks as they are. `features` saves projecting again."""
    phi = projection(loss.X) if features is None else features
    start = LandmarkFit.blank(projection, loss)

    def objective(parameters: Parameters) -> tuple[float, Parameters]:
        return loss(phi, *parameters)[:2]

    coef, intercept = _minimise(objective, [start.coef, start.intercept], steps)
    return LandmarkFit(projection, coef, intercept, phi @ coef + intercept)


def fit_gaussian(
    start: LandmarkFit, loss: Loss, settings: Settings, steps: int, *, move: bool = False
) -> LandmarkFit:
    """Improve the coefficients and column weights of `start`, and if asked `move` its landmarks."""
    gaussian = TrainableGaussian(start.projection, loss.X, settings, move=move)
    n_rows, width = gaussian.X.shape
    # With about as many columns as rows, free weights would fit these rows and no others.
    firmness = (settings.shrinkage + (width / n_rows) ** 2) / n_rows
    movable = start.projection.size, len(gaussian.movable)

    def objective(parameters: Parameters) -> tuple[float, Parameters]:
        coef, intercept, logs, moves = parameters
        phi, backward = gaussian.forward(logs, moves)
        value, gradients, by_output = loss(phi, coef, intercept)
        by_log, by_move = backward(by_output @ coef.T)
        spread = WEIGHT_STEP * (logs - logs.mean())
        value += firmness * (spread @ spread) / 2
        value += settings.shrinkage * np.sum(moves**2) / n_rows / 2
        by_log += firmness * WEIGHT_STEP * spread
        return value, [*gradients, by_log, by_move + settings.shrinkage * moves / n_rows]

    first = [start.coef, start.intercept, np.zeros(width), np.zeros(movable)]
    coef, intercept, logs, moves = _minimise(objective, first, steps)
    projection = gaussian.projection(logs, moves)
    outputs = projection(loss.X) @ coef + intercept
    summary = gaussian.summary(logs, moves, coef, outputs)
    return LandmarkFit(projection, coef, intercept, outputs, summary)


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
