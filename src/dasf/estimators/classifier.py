"""What every classifier shares."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from dasf.core.domains import Domains
from dasf.core.fitted import Baseline, Model, Training
from dasf.core.heads import ClassHead
from dasf.core.model import Calibrated, LandmarkModel
from dasf.estimators.base import LandmarkEstimator
from dasf.estimators.inputs import Samples, code_classes
from dasf.estimators.profiling import make_profile


class LandmarkClassifier(ClassifierMixin, LandmarkEstimator):
    """A subclass stores `class_weight` too, and implements `_learn` in place of `_fit`."""

    class_weight: Any

    def fitted_model(self) -> Model:
        """Return the object that makes this estimator's predictions, as `dasf.load` would."""
        model = super().fitted_model()
        model.classes_ = self.classes_  # which a user may have renamed
        return model

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class, in the order of ``classes_``, for each row."""
        return self.fitted_model().predict_proba(X)

    def decision_function(self, X: Any) -> np.ndarray:
        """Return a score for each row and class; for two classes, that of ``classes_[1]`` alone."""
        return self.fitted_model().decision_function(X)

    def _fit(self, given: Samples, rng: np.random.Generator) -> Model:
        domains, labels = code_classes(given, self.class_weight)
        self._warn_without_target(domains)
        learned = self._learn(domains, labels, rng)
        profile = make_profile(domains, rng) if self._inputs.numeric else None
        if not (learned.model.coef.any() or self._has_one_class()):
            warnings.warn(
                "No landmark was kept, so every row gets the same label. Either the similarity "
                "does not tell the classes apart, or a penalty is too large.",
                stacklevel=3,
            )
        self.classes_ = np.sort(labels)
        parts, method = _in_order(learned, labels), type(self).__name__
        baseline, training = None, self._training()
        if len(domains.labelled):
            training = replace(training, adapts=True)
        if learned.source_only is not None and learned.source_only.model is not learned.model:
            baseline = Baseline(*_in_order(learned.source_only, labels), method)
        elif learned.source_only is not None or not training.adapts:
            baseline = Baseline(*parts, method)
        return Model(self._inputs, *parts, method, training, baseline, profile)

    @abstractmethod
    def _learn(self, domains: Domains, labels: np.ndarray, rng: np.random.Generator) -> Calibrated:
        """Run the method and store its own fitted attributes. Code c stands for `labels[c]`."""

    def _training(self) -> Training:
        return Training(self._adapts)

    def _has_one_class(self) -> bool:
        """Whether the target is known to be all of one class."""
        return False


def _in_order(learned: Calibrated, labels: np.ndarray) -> tuple[LandmarkModel, ClassHead]:
    """The model and its head, with the classes sorted."""
    order = np.argsort(labels)
    offsets = None if learned.offsets is None else learned.offsets[order]
    head = ClassHead(labels[order], learned.temperature, offsets)
    return learned.model.pruned().reordered(order), head
