from dataclasses import replace

import numpy as np
import pytest

from dasf.core.adaptation import Adaptation
from dasf.core.fitted import Model, Training
from dasf.core.heads import ClassHead
from dasf.core.inputs import ArrayInputs
from dasf.core.model import LandmarkModel, Projection
from dasf.core.similarity import Similarity

GAUSSIAN = Similarity("gaussian", gamma=0.5)


class Fixed(Model):
    """A model whose landmarks and weights a test chooses."""

    @classmethod
    def of(cls, landmarks, coef, classes=("no", "yes"), similarity=GAUSSIAN):
        coef = np.atleast_2d(np.asarray(coef, dtype=float))
        model = LandmarkModel(Projection.plain(similarity, landmarks), coef, np.zeros(len(coef)))
        inputs = ArrayInputs(landmarks.shape[1] if landmarks.ndim == 2 else None)
        return cls(inputs, model, ClassHead(np.array(classes)), "Fixed", Training(adapts=True))

    def adapted(self, X_target, source_only, verdict="cannot tell", weights=None):
        source_only = np.array(source_only)
        adaptation = Adaptation(
            shift=12.3,
            kind="features",
            class_proportions=np.full(len(self.classes_), 1 / len(self.classes_)),
            trust=0.8,
            source_only_labels=source_only,
            disagreements=np.flatnonzero(self.predict(X_target) != source_only),
            verdict=verdict,
            source_weights=weights or {1: 1.0},
        )
        return replace(self, training=Training(True, True, adaptation))


@pytest.fixture(scope="session")
def fixed():
    return Fixed.of


@pytest.fixture
def line(fixed):
    """A model that calls the positive half of a line "yes"."""
    return fixed(np.array([[-1.0], [1.0]]), [-1, 2.0]), np.array([[-2.0], [-1], [1], [2]])
