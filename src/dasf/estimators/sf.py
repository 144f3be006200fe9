"""The SF classifier, and what DASF shares with it."""

from abc import abstractmethod
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from dasf.core.domains import Domains
from dasf.core.model import Calibrated
from dasf.estimators.parameters import check_number
from dasf.estimators.sparse import SparseClassifier
from dasf.paper.landmarks import candidate_projection
from dasf.paper.sf import fit_sf
from dasf.paper.space import Space, project_domains
from dasf.utils.progress import stage


class SimilarityClassifier(SparseClassifier):
    """A classifier that solves the paper's programs in a space of similarities to landmarks."""

    penalty: float | None
    fit_intercept: bool

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("penalty", self.penalty, optional=True)
        if not isinstance(self.fit_intercept, bool | np.bool_):
            raise ValueError(f"fit_intercept must be True or False; got {self.fit_intercept!r}.")

    def _learn(self, domains: Domains, labels: np.ndarray, rng: np.random.Generator) -> Calibrated:
        with stage("Measuring similarities"):
            projection = candidate_projection(
                domains, self.similarity, self.gamma, self._landmarks(), self.max_landmarks, rng
            )
            if not self._adapts:  # the other target rows have done their part
                known = domains.labelled
                X_target, y_target = domains.X_target[known], domains.y_target[known]
                domains = replace(domains, X_target=X_target, y_target=y_target)
            space = project_domains(domains, projection, bool(self.fit_intercept))
        return self._solve(space, rng)

    @abstractmethod
    def _solve(self, space: Space, rng: np.random.Generator) -> Calibrated:
        """Run the method in the first space, and store its own fitted attributes."""


class SFClassifier(SimilarityClassifier):
    """A sparse linear classifier on similarities to landmarks: the paper's Problem (2).

    It does not adapt. Target rows only help to scale and normalise the similarity, and those that
    have a label in `y_target` join the loss.

    Parameters
    ----------
    similarity : str or callable, default="normalized"
        "normalized" is the Gaussian, standardised for each landmark and clipped to [-1, 1]. Also
        "gaussian", "linear", "cosine", a function ``(A, B) -> matrix`` of rows by landmarks, or
        "projected" if the columns of `X` are already similarities.
    gamma : float, optional
        The Gaussian is ``exp(-gamma * squared distance)``. By default, 1 / the median squared
        distance.
    landmarks : array-like, optional
        The candidate landmarks, as rows like those of `X`, or as column numbers for "projected".
        By default they are the labelled rows.
    max_landmarks : int or None, default=1000
        The most candidates to draw when `landmarks` is not given; None takes all.
    penalty : float, optional
        Lambda, the weight of the 1-norm: larger keeps fewer landmarks. By default it is chosen by
        cross-validation.
    fit_intercept : bool, default=False
        Add an unpenalised constant, which the paper does not have.
    class_weight : dict or "balanced", optional
        The weight of each class, in the loss and in validation.
    random_state : int, RandomState or None, default=None
        Draws the folds, and the samples of large data.
    n_jobs : int, optional
        The pieces of work to run at once. The model does not depend on it.
    verbose : bool, default=False
        Print each stage as it begins.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    landmarks_ : array-like of length n_landmarks_
        The landmarks that prediction needs.
    n_landmarks_ : int
    coef_ : ndarray of shape (1 or n_classes, n_landmarks_)
        Alpha.
    intercept_ : ndarray of shape (1 or n_classes,)
    penalty_ : float
        The lambda that was used.
    """

    _adapts: ClassVar[bool] = False

    def __init__(
        self,
        *,
        similarity: Any = "normalized",
        gamma: float | None = None,
        landmarks: Any = None,
        max_landmarks: int | None = 1000,
        penalty: float | None = None,
        fit_intercept: bool = False,
        class_weight: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.similarity = similarity
        self.gamma = gamma
        self.landmarks = landmarks
        self.max_landmarks = max_landmarks
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _solve(self, space: Space, rng: np.random.Generator) -> Calibrated:
        fit = fit_sf(space, self.penalty, self.n_jobs, rng)
        self.penalty_ = fit.penalty
        return fit.learned
