"""The default regressor."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import RegressorMixin

from dasf.auto.account import source_shares
from dasf.auto.regression.method import RegressionFit, fit_regression
from dasf.auto.settings import Settings
from dasf.core.adaptation import Adaptation
from dasf.core.domains import Domains
from dasf.core.fitted import Baseline, Model, Training
from dasf.estimators.base import LandmarkEstimator
from dasf.estimators.inputs import Samples, code_values
from dasf.estimators.parameters import check_count
from dasf.estimators.profiling import make_profile


class AutoDASFRegressor(RegressorMixin, LandmarkEstimator):
    """Carry a regression to a new instrument, site or year, with nothing to tune.

    It averages ridge regression, extra trees and boosting on the source, aligns the domains only
    if the instrument seems to have changed, and corrects the result with any values in `y_target`.
    A linear trend and a few landmarks then copy those predictions.

    Without target values, the intervals hold only if the rule has not changed.

    Parameters
    ----------
    max_landmarks : int, default=40
        The most landmarks in the model. The trend counts as one, so 1 gives a linear model.
    random_state : int, RandomState or None, default=None
        Seeds the trees, the folds, and the samples of large data.
    n_jobs : int, optional
        The pieces of work to run at once. The model does not depend on it.
    verbose : bool, default=False
        Print each stage as it begins.

    Attributes
    ----------
    adaptation_ : Adaptation or None
        What shift was found and what was done about it; None without a target.
    source_only_ : Model
        The model of the same kind that learned its values from the source alone.
    landmarks_ : array-like of length n_landmarks_
        The first is the direction of the trend, and its similarity is the dot product. The others
        are rows, and theirs is a Gaussian.
    n_landmarks_ : int
    coef_ : ndarray of shape (1, n_landmarks_)
        ``project(X) @ coef_.T + intercept_`` is the prediction.
    intercept_ : ndarray of shape (1,)

    Examples
    --------
    >>> X = np.linspace(0, 1, 100)[:, None]
    >>> model = AutoDASFRegressor(random_state=0).fit(X, 2 * X[:, 0], X_target=X + 1)
    >>> model.predict([[3.0]]).round(1)
    array([6.])
    """

    _settings: ClassVar[Settings] = Settings()
    _halves: ClassVar[dict[str, bool]] = {}

    def __init__(
        self,
        *,
        max_landmarks: int = 40,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_landmarks = max_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def predict_interval(self, X: Any) -> np.ndarray:
        """Return the lower and upper limits of each row's 90% interval, of shape (n_rows, 2)."""
        return self.fitted_model().predict_interval(X)

    def _check_parameters(self) -> None:
        check_count("max_landmarks", self.max_landmarks)

    def _fit(self, given: Samples, rng: np.random.Generator) -> Model:
        domains, y, known = code_values(given)
        self._warn_without_target(domains)
        fit = fit_regression(
            domains, y, known, self.max_landmarks, self._settings, self.n_jobs, rng, **self._halves
        )
        self.adaptation_ = self._account(fit, domains)
        method, theirs = type(self).__name__, fit.source_only
        return Model(
            self._inputs,
            fit.learned.model,
            fit.learned.head,
            method,
            Training(True, True, self.adaptation_, errors=fit.errors),
            None if theirs is None else Baseline(theirs.model, theirs.head, method),
            make_profile(domains, rng),
        )

    def _account(self, fit: RegressionFit, domains: Domains) -> Adaptation | None:
        if fit.shift is None:
            return None
        ours = theirs = fit.learned.model.scores(domains.X_target)[:, 0]
        if fit.source_only is not None and fit.source_only is not fit.learned:
            theirs = fit.source_only.model.scores(domains.X_target)[:, 0]
        theirs = self._source_only_labels(theirs)
        return Adaptation(
            shift=fit.shift.size,
            kind="features" if fit.shift.beyond_chance else "none",
            class_proportions=np.zeros(0),
            trust=fit.trust,
            source_only_labels=theirs,
            disagreements=np.flatnonzero(fit.learned.head.differ(ours, theirs)),
            verdict="cannot tell"
            if fit.trust or fit.learned.head.target_labels
            else "little changed",
            source_weights=source_shares(domains, fit.source_weights),
        )

    def _source_only_labels(self, own: np.ndarray) -> np.ndarray:
        return own
