"""The default classifier."""

from typing import Any, ClassVar

import numpy as np

from dasf.auto.account import give_account
from dasf.auto.distil import Choices
from dasf.auto.method import fit_auto
from dasf.auto.settings import Settings
from dasf.core.adaptation import Adaptation
from dasf.core.domains import Domains
from dasf.core.fitted import Training
from dasf.core.heads import best_class
from dasf.core.model import Calibrated
from dasf.core.similarity import make_similarity
from dasf.estimators.proportions import check_proportions
from dasf.estimators.sparse import SparseClassifier
from dasf.utils.errors import InputError, Option


class AutoDASFClassifier(SparseClassifier):
    """Domain adaptation with nothing to tune, ending in a sparse landmark model.

    It labels the target by an average over explanations of the shift, from forests of the source
    to self-training. The paper's linear program then chooses landmarks to copy those beliefs.

    Probabilities are calibrated, while labels aim at the macro F-measure. So `predict` follows
    `decision_function`, and may give a rare class that `predict_proba` does not rank first.

    Parameters
    ----------
    similarity : str or callable, default="normalized"
        "normalized" or "gaussian" (the same here, since every similarity is standardised for each
        landmark), "linear", "cosine", a function ``(A, B) -> matrix`` of rows by landmarks, or
        "projected" if the columns of `X` are already similarities.
    gamma : float, optional
        The final model's Gaussian is ``exp(-gamma * squared distance)``. By default a weight is
        learned for each column instead.
    landmarks : array-like, optional
        The candidate landmarks, as rows like those of `X`, or as column numbers for "projected".
        By default they are the centres of clusters of each class, which the Gaussian's last fit may
        move; for a callable similarity, the real rows nearest to those centres.
    max_landmarks : int or None, default=1000
        The most candidates to offer when `landmarks` is not given; None offers all.
    class_weight : dict or "balanced", optional
        A further weight for each class. It moves the labels, and leaves the probabilities alone.
    class_proportions : dict, optional
        The known share of some or all classes in the target, such as ``{"ill": 0.08}``. The other
        classes share the rest, and a class at 0 is never predicted.
    random_state : int, RandomState or None, default=None
        Seeds the forests, and the samples of large data.
    n_jobs : int, optional
        The pieces of work to run at once. The model does not depend on it.
    verbose : bool, default=False
        Print each stage as it begins.

    Attributes
    ----------
    adaptation_ : Adaptation or None
        What shift was found and what was done about it; None without a target.
    source_only_ : Model
        The model of the same kind that learned its labels from the source alone.
    classes_ : ndarray of shape (n_classes,)
    landmarks_ : array-like of length n_landmarks_
        The landmarks that prediction needs.
    n_landmarks_ : int
    coef_ : ndarray of shape (1 or n_classes, n_landmarks_)
    intercept_ : ndarray of shape (1 or n_classes,)

    Examples
    --------
    >>> from dasf.datasets import make_rotated_moons
    >>> shift = make_rotated_moons(30, random_state=0)
    >>> model = AutoDASFClassifier(random_state=0)
    >>> model.fit(shift.X_source, shift.y_source, X_target=shift.X_target).adaptation_.kind
    'features'
    """

    _settings: ClassVar[Settings] = Settings()
    _halves: ClassVar[dict[str, bool]] = {}

    def __init__(
        self,
        *,
        similarity: Any = "normalized",
        gamma: float | None = None,
        landmarks: Any = None,
        max_landmarks: int | None = 1000,
        class_weight: Any = None,
        class_proportions: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.similarity = similarity
        self.gamma = gamma
        self.landmarks = landmarks
        self.max_landmarks = max_landmarks
        self.class_weight = class_weight
        self.class_proportions = class_proportions
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _learn(self, domains: Domains, labels: np.ndarray, rng: np.random.Generator) -> Calibrated:
        # The stand-in scale is replaced once the rows to learn from are known.
        similarity = make_similarity(self.similarity, self.gamma or 1.0, [], rng)
        choices = Choices(similarity, self.gamma, self._landmarks(), self.max_landmarks)
        origin = Option("class_proportions")
        proportions = check_proportions(self.class_proportions, labels, domains.y_target, origin)
        if self.class_proportions is not None and not domains.n_target:
            raise InputError(origin, "it describes the target, but no target rows were given.")
        fit = fit_auto(
            domains, proportions, choices, self._settings, self.n_jobs, rng, **self._halves
        )
        self.adaptation_: Adaptation | None = None
        if fit.findings is not None:
            scores = (fit.learned.source_only or fit.learned).model.scores(domains.X_target)
            theirs = self._source_only_labels(labels[best_class(scores)])
            self.adaptation_ = give_account(fit, fit.findings, domains, labels, theirs)
        return fit.learned

    def _source_only_labels(self, own: np.ndarray) -> np.ndarray:
        return own

    def _training(self) -> Training:
        told = self.class_proportions is not None and len(self.class_proportions) > 0
        return Training(True, forecasts=True, adaptation=self.adaptation_, given_proportions=told)

    def _has_one_class(self) -> bool:
        return self.adaptation_ is not None and self.adaptation_.class_proportions.max() > 1 - 1e-6
