import numpy as np
import pytest

from dasf.adaptation import Adaptation
from dasf.model import LandmarkModel, Projection
from dasf.predictor import Predictor
from dasf.similarity import Similarity

GAUSSIAN = Similarity("gaussian", gamma=0.5)


class Fixed(Predictor):
    """A model whose landmarks and weights a test chooses."""

    def __init__(self, landmarks, coef, classes=("no", "yes"), similarity=GAUSSIAN):
        coef = np.atleast_2d(np.asarray(coef, dtype=float))
        projection = Projection.plain(similarity, landmarks)
        self._model = LandmarkModel(projection, coef, np.zeros(len(coef)))
        self.classes_ = np.array(classes)

    def _rows(self, X):
        return X

    def adapted(self, X_target, source_only, verdict="likely helped", weights=None):
        source_only = np.array(source_only)
        self.adaptation_ = Adaptation(
            shift=12.3,
            kind="features",
            class_proportions=np.full(len(self.classes_), 1 / len(self.classes_)),
            trust=0.8,
            source_only_labels=source_only,
            disagreements=np.flatnonzero(self.predict(X_target) != source_only),
            verdict=verdict,
            source_weights=weights or {1: 1.0},
        )
        return self


@pytest.fixture(scope="session")
def fixed():
    return Fixed


@pytest.fixture
def line(fixed):
    """A model that calls the positive half of a line "yes"."""
    return fixed(np.array([[-1.0], [1.0]]), [-1, 2.0]), np.array([[-2.0], [-1], [1], [2]])
