"""The one fitted object, which estimators, `load`, the report and the commands all hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from dasf.core.adaptation import Adaptation
from dasf.core.heads import ClassHead, Head, ValueHead, uncertainty
from dasf.core.inputs import Inputs, is_missing
from dasf.core.model import LandmarkModel, Projection
from dasf.core.profile import Profile
from dasf.core.rows import Rows
from dasf.utils.errors import counted


@dataclass(frozen=True, eq=False)
class Explanation:
    """Each landmark's part in the scores of some rows.

    There is one output for two classes, positive for ``classes_[1]``, and one for each class
    otherwise. A regressor's one output is its prediction. ``contributions.sum(axis=2) + intercept``
    equals ``scores``.

    Attributes
    ----------
    contributions : ndarray of shape (n_rows, n_outputs, n_landmarks)
    intercept : ndarray of shape (n_outputs,)
    scores : ndarray of shape (n_rows, n_outputs)
    """

    contributions: np.ndarray
    intercept: np.ndarray
    scores: np.ndarray


@dataclass(frozen=True)
class HeldOutErrors:
    """A regressor's mean absolute errors on labels that it did not see."""

    source: float
    median: float  # there, of always predicting the source's median
    target: float | None = None  # on the target's labels, each left out in turn
    source_only: float | None = None  # there, of the source-only model


@dataclass(frozen=True, eq=False)
class Training:
    """What a method says of its own fit. A model file does not keep it."""

    adapts: bool
    forecasts: bool = False
    adaptation: Adaptation | None = None
    given_proportions: bool = False
    errors: HeldOutErrors | None = None


@dataclass(frozen=True, eq=False)
class Baseline:
    """A source-only model of the same inputs. If nothing was adapted, its parts are the model's."""

    landmark_model: LandmarkModel
    head: Head
    method: str


@dataclass(eq=False, repr=False)
class Model:
    """A fitted model. It predicts, projects and explains, and cannot be fitted again.

    The columns of a data frame match by name, in any order, and others are passed over. A model
    from `dasf.fit`, ``dasf fit`` or a pipeline with `TableEncoder` takes raw tables.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        Only if it is a classifier.
    batches_ : dict of str to Model
        Only if it was fitted with `batch`: each batch's own model. Rows are then predicted by their
        batch, while landmarks, projections and explanations belong to these models.
    """

    # These fields are for the package's own use.
    inputs: Inputs
    landmark_model: LandmarkModel
    head: Head
    method: str  # the class name of the estimator
    training: Training | None = None
    baseline: Baseline | None = None
    profile: Profile | None = None
    batches: Mapping[str, "Model"] = field(default_factory=dict)

    def __repr__(self) -> str:
        size = counted(self.n_landmarks_, "landmark")
        return f"<dasf model from {self.method}: {outcome_of(self)}, {size}>"

    @property
    def projection(self) -> Projection:
        return self.landmark_model.projection

    @property
    def classes_(self) -> np.ndarray:
        return self._class_head("classes_").classes

    @classes_.setter
    def classes_(self, classes: np.ndarray) -> None:
        self.head = replace(self._class_head("classes_"), classes=classes)

    @property
    def landmarks_(self) -> Rows:
        """The landmarks, as encoded rows; column numbers for ``similarity="projected"``."""
        return self.projection.landmarks

    @property
    def n_landmarks_(self) -> int:
        """The number of distinct landmarks that prediction needs."""
        return self.projection.size

    @property
    def coef_(self) -> np.ndarray:
        """The landmarks' weights, of shape (1 or n_classes, n_landmarks)."""
        return self.landmark_model.coef

    @property
    def intercept_(self) -> np.ndarray:
        """The constant in each score, of shape (1 or n_classes,)."""
        return self.landmark_model.intercept

    @property
    def n_features_in_(self) -> int:
        """The number of columns that the model was fitted on, without the label's."""
        if self.inputs.n_columns is None:
            raise AttributeError("A model of objects has no n_features_in_.")
        return self.inputs.n_columns

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The names of those columns, if they had any."""
        if self.inputs.names is None:
            raise AttributeError("A model fitted without column names has no feature_names_in_.")
        return np.array(self.inputs.names, dtype=object)

    @property
    def source_only_(self) -> "Model":
        """The model that learned its labels from the source alone, if the fit made one."""
        if (own := self.baseline) is None:
            raise AttributeError("This model holds no source-only model.")
        head = own.head
        if isinstance(head, ClassHead):
            head = replace(head, classes=self.classes_)
        return Model(self.inputs, own.landmark_model, head, own.method, None, own, self.profile)

    def project(self, X: Any) -> np.ndarray:
        """Return `X` in the projection space, of shape (n_rows, n_landmarks)."""
        return self.projection(self.inputs.rows(X))

    def decision_function(self, X: Any) -> np.ndarray:
        """Return a score for each row and class; for two classes, that of ``classes_[1]`` alone."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict(self, X: Any) -> np.ndarray:
        """Return the label or the value of each row of `X`."""
        return self.head.predict(self._scores(X))

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probability of each class, in the order of ``classes_``, for each row."""
        self._class_head("predict_proba")
        return self._uncertainty(X)

    def predict_interval(self, X: Any) -> np.ndarray:
        """Return the lower and upper limits of each row's 90% interval, of shape (n_rows, 2)."""
        if not isinstance(self.head, ValueHead):
            raise AttributeError("A classifier has no predict_interval. Use predict_proba.")
        return self._uncertainty(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on `X`, whose true labels are `y`; for a regressor, R²."""
        if isinstance(self.head, ValueHead):
            from sklearn.metrics import r2_score

            return float(
                r2_score(self.inputs.values(y), self.predict(X), sample_weight=sample_weight)
            )
        truth, predicted = self.inputs.labels(y, self.classes_), self.predict(X)
        if len(truth) != len(predicted) or any(map(is_missing, truth)):
            raise ValueError(f"y must have a label for each of the {len(predicted)} rows.")
        classes = self.classes_.tolist()
        if {isinstance(label, str) for label in truth} == {not isinstance(classes[0], str)}:
            raise ValueError(f"y holds labels such as {truth[0]!r}, but the classes are {classes}.")
        return float(np.average(truth == predicted.astype(object), weights=sample_weight))

    def explain(self, X: Any) -> Explanation:
        """Return each landmark's contribution to the scores of each row of `X`."""
        features = self.project(X)
        scores = features @ self.coef_.T + self.intercept_
        return Explanation(features[:, None, :] * self.coef_, self.intercept_.copy(), scores)

    def _class_head(self, wanted: str) -> ClassHead:
        if not isinstance(self.head, ClassHead):
            raise AttributeError(f"A regressor has no {wanted}. Use predict or predict_interval.")
        return self.head

    def _uncertainty(self, X: Any) -> np.ndarray:
        return uncertainty(self.head, self._scores(X))

    def _scores(self, X: Any) -> np.ndarray:
        return self.landmark_model.scores(self.inputs.checked_rows(X, self.profile))


def outcome_of(model: Model) -> str:
    """What it predicts, in a word or two."""
    return "regression" if isinstance(model.head, ValueHead) else f"{len(model.classes_)} classes"


def adapts(model: Model) -> bool:
    """Whether the method may have learned from the target's rows or labels."""
    return model.training is None or model.training.adapts


def is_source_only(model: Model) -> bool:
    """Whether `model` is known to be its own source-only model."""
    same = model.baseline is not None and model.baseline.landmark_model is model.landmark_model
    return same and not model.batches


@runtime_checkable
class HoldsModel(Protocol):
    """An estimator that ends in a `Model`."""

    def fitted_model(self) -> Model: ...


@runtime_checkable
class HoldsInputs(Protocol):
    """A transformer that can become the first part of a `Model`."""

    def fitted_inputs(self) -> Inputs: ...


def model_of(holder: Any) -> Model:
    """The model itself, that of an estimator, or that of a pipeline of `TableEncoder` and one."""
    if isinstance(holder, Model):
        return holder
    steps = [step for _, step in getattr(holder, "steps", [("", holder)])]
    *before, last = (step for step in steps if step not in (None, "passthrough"))
    if not isinstance(last, HoldsModel):
        raise TypeError(
            "Expected one of dasf's estimators, a loaded model, or a Pipeline of TableEncoder and "
            f"an estimator, not a {type(last).__name__}. Pass the model of a run, or the "
            "best_estimator_ of a search."
        )
    if len(before) > 1 or not all(isinstance(step, HoldsInputs) for step in before):
        names = ", ".join(type(step).__name__ for step in before)
        raise TypeError(
            f"Only one TableEncoder may come before the estimator, but this pipeline has {names}. "
            "Pass the estimator itself, which takes the rows as they reach it."
        )
    model = last.fitted_model()
    return replace(model, inputs=before[0].fitted_inputs()) if before else model
