"""What every fitted or loaded model offers, written once against the landmark model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from dasf.model import LandmarkModel, best_class, probabilities
from dasf.rows import Rows


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each landmark's part in the scores of some rows.

    There is one output for two classes, positive for ``classes_[1]``, and one for each class
    otherwise. ``contributions.sum(axis=2) + intercept`` equals ``scores``.

    Attributes
    ----------
    contributions : ndarray of shape (n_rows, n_outputs, n_landmarks)
    intercept : ndarray of shape (n_outputs,)
    scores : ndarray of shape (n_rows, n_outputs)
    """

    contributions: np.ndarray
    intercept: np.ndarray
    scores: np.ndarray


class Predictor(ABC):
    """The prediction methods that estimators and loaded models share."""

    _model: LandmarkModel
    classes_: np.ndarray

    @abstractmethod
    def _rows(self, X: Any) -> Rows:
        """Check `X` and return it as the similarity takes it."""

    @property
    def _fitted(self) -> LandmarkModel:
        """The model; an estimator first checks that it has one."""
        return self._model

    @property
    def landmarks_(self) -> Rows:
        """The landmarks that prediction needs; column numbers for ``similarity="projected"``."""
        return self._fitted.projection.landmarks

    @property
    def n_landmarks_(self) -> int:
        """The number of distinct landmarks that prediction needs."""
        return self._fitted.projection.size

    @property
    def coef_(self) -> np.ndarray:
        """The landmarks' weights, of shape (1 or n_classes, n_landmarks)."""
        return self._fitted.coef

    @property
    def intercept_(self) -> np.ndarray:
        """The constant in each score, of shape (1 or n_classes,)."""
        return self._fitted.intercept

    def project(self, X: Any) -> np.ndarray:
        """Return `X` in the projection space, of shape (n_rows, n_landmarks)."""
        rows = self._rows(X)
        return self._model.projection(rows)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return a score for each row and class; for two classes, that of ``classes_[1]`` alone."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the label of each row of `X`."""
        codes = best_class(self._scores(X))
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class, in the order of ``classes_``, for each row."""
        return probabilities(self._scores(X), self._model.temperature)

    def explain(self, X: Any) -> Explanation:
        """Return each landmark's contribution to the scores of each row of `X`."""
        features = self.project(X)
        scores = features @ self.coef_.T + self.intercept_
        return Explanation(features[:, None, :] * self.coef_, self.intercept_.copy(), scores)

    def _scores(self, X: Any) -> np.ndarray:
        rows = self._rows(X)
        return self._model.scores(rows)
