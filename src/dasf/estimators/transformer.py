"""The projection space as a scikit-learn transformer."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dasf.estimators.auto import AutoDASFClassifier
from dasf.estimators.classifier import LandmarkClassifier


class LandmarkTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Fit a classifier, and describe rows by their similarities to the landmarks that it keeps.

    Parameters
    ----------
    estimator : classifier from dasf, optional
        Chooses the similarity and the landmarks. By default, `AutoDASFClassifier`.
    random_state : int, RandomState or None, default=None
        Replaces the estimator's own, unless None.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone of `estimator`.
    landmarks_ : array-like
        The landmark behind each column of the output.
    """

    __metadata_request__fit: ClassVar = {"X_target": True, "y_target": True, "sample_domain": True}

    def __init__(
        self, estimator: LandmarkClassifier | None = None, *, random_state: Any = None
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any = None,
        y_target: Any = None,
        sample_domain: Any = None,
    ) -> Self:
        """Fit the estimator, whose `fit` describes the arguments."""
        self.__dict__.pop("estimator_", None)  # a fit that fails must not leave the last one alive
        if not isinstance(self.estimator, LandmarkClassifier | None):
            raise ValueError(f"estimator must be a classifier from dasf; got {self.estimator!r}.")
        estimator = AutoDASFClassifier() if self.estimator is None else clone(self.estimator)
        if self.random_state is not None:
            estimator.set_params(random_state=self.random_state)
        self.estimator_ = estimator.fit(
            X, y, X_target=X_target, y_target=y_target, sample_domain=sample_domain
        )
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return `X` in the projection space, of shape (n_rows, n_landmarks)."""
        check_is_fitted(self)
        return self.estimator_.project(X)

    @property
    def landmarks_(self) -> Any:
        return self.estimator_.landmarks_

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    @property
    def _n_features_out(self) -> int:
        return self.estimator_.n_landmarks_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.required = True
        return tags
