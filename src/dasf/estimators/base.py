"""scikit-learn's contract, shared by every method."""

import warnings
from abc import abstractmethod
from contextlib import nullcontext
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from dasf.domains import Domains
from dasf.estimators.inputs import check_rows, gather_domains, holds_objects
from dasf.estimators.parameters import make_rng
from dasf.exceptions import NoTargetWarning
from dasf.model import LandmarkModel
from dasf.parallel import single_threaded
from dasf.predictor import Predictor
from dasf.progress import listening, print_step
from dasf.rows import Rows


class LandmarkClassifier(Predictor, ClassifierMixin, BaseEstimator):
    """A classifier that ends in a landmark model.

    A subclass stores `class_weight`, `random_state` and `verbose` among its parameters, and
    implements `_check_parameters` and `_learn`.
    """

    __metadata_request__fit: ClassVar = {"X_target": True, "y_target": True, "sample_domain": True}
    # skada's importance-weighted scorer refuses an estimator that has not asked for this.
    __metadata_request__score: ClassVar = {"sample_weight": True}

    _adapts: ClassVar[bool] = True

    class_weight: Any
    random_state: Any
    verbose: bool | int

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        X_target: Any = None,
        y_target: Any = None,
        sample_domain: Any = None,
    ) -> Self:
        """Learn from a labelled source and an unlabelled target.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The source, or both domains if `sample_domain` is given. With a callable similarity,
            any sequence of objects.
        y : array-like of shape (n_rows,)
            Labels of any one type. Whatever it holds on target rows is ignored.
        X_target : array-like or sparse matrix of shape (n_target, n_features), optional
            The target. scikit-learn's splitters cut it if it happens to be as long as `X`, so
            under cross-validation use `sample_domain`.
        y_target : array-like of shape (n_target,), optional
            The target labels that are known, and None or NaN elsewhere. With `sample_domain` it
            may have an entry for each row of `X`.
        sample_domain : array-like of int of shape (n_rows,), optional
            The domain of each row: negative for targets, which are pooled, and a source otherwise.

        Returns
        -------
        self
        """
        self._check_parameters()
        # Nothing of the last fit may outlive it, even if this one fails.
        for name in [name for name in vars(self) if name.endswith("_") or name == "_model"]:
            delattr(self, name)
        self._objects = callable(getattr(self, "similarity", None)) and (
            holds_objects(X)
            or (isinstance(X, list) and isinstance(X_target, list) and holds_objects(X_target))
        )
        X = check_rows(self, X, objects=self._objects, reset=True)
        if X_target is not None:
            try:
                X_target = check_rows(self, X_target, objects=self._objects, reset=False)
            except ValueError as error:
                raise ValueError(f"X_target: {error}") from error
        domains, labels = gather_domains(X, y, X_target, y_target, sample_domain, self.class_weight)
        if self._adapts and domains.n_target == 0:
            warnings.warn(
                f"{type(self).__name__} was given no target rows (X_target or sample_domain), so "
                "it learns from the source alone.",
                NoTargetWarning,
                stacklevel=2,
            )
        with single_threaded(), listening(print_step) if self.verbose else nullcontext():
            model = self._learn(domains, labels, make_rng(self.random_state))
        if not model.coef.any():
            warnings.warn(
                "No landmark was kept, so every row gets the same label. Either the similarity "
                "does not tell the classes apart, or a penalty is too large.",
                stacklevel=2,
            )
        order = np.argsort(labels)
        self.classes_ = labels[order]
        self._model = model.pruned().reordered(order)
        return self

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise `ValueError` for a constructor argument that makes no sense."""

    @abstractmethod
    def _learn(
        self, domains: Domains, labels: np.ndarray, rng: np.random.Generator
    ) -> LandmarkModel:
        """Run the method and store its own fitted attributes. Code c stands for `labels[c]`."""

    def _rows(self, X: Any) -> Rows:
        check_is_fitted(self)
        return check_rows(self, X, objects=self._objects, reset=False)

    @property
    def _fitted(self) -> LandmarkModel:
        check_is_fitted(self)
        return self._model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
