"""The default method on each batch of a target, with the work on the source done once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs

from dasf.auto.account import give_account
from dasf.auto.distil import Choices
from dasf.auto.method import SharedSource, fit_auto, share_source
from dasf.auto.settings import Settings
from dasf.core.domains import Domains
from dasf.core.fitted import Model, Training
from dasf.core.inputs import ArrayInputs
from dasf.core.model import Calibrated
from dasf.core.similarity import Similarity
from dasf.estimators.auto import AutoDASFClassifier
from dasf.estimators.base import make_model
from dasf.estimators.parameters import make_rng
from dasf.estimators.profiling import make_profile
from dasf.estimators.proportions import check_proportions
from dasf.utils.errors import Option
from dasf.utils.parallel import parallel_map, single_threaded
from dasf.utils.progress import silently

T = TypeVar("T")


def for_each_batch(
    fit: Callable[[T, int], Model], batches: Sequence[T], n_jobs: int | None
) -> list[Model]:
    """`fit` of each batch and the jobs that it may use, in parallel."""
    each = max(effective_n_jobs(n_jobs) // max(len(batches), 1), 1)
    return parallel_map(partial(_fit_silently, fit, each), batches, n_jobs, "Adapting to batches")


def _fit_silently(fit: Callable[[T, int], Model], n_jobs: int, batch: T) -> Model:
    with silently():
        return fit(batch, n_jobs)


def fit_batches(
    estimator: AutoDASFClassifier,
    domains: Domains,
    labels: np.ndarray,
    batches: Sequence[np.ndarray],
) -> tuple[Model, list[Model]]:
    """The source-only model, and a model for each of the `batches` of target rows."""
    origin, known = Option("class_proportions"), estimator.class_proportions
    choices = Choices(Similarity("gaussian", 1.0), None, None, estimator.max_landmarks)
    proportions = check_proportions(known, labels, domains.y_target, origin)
    job = _Job(labels, proportions, choices, estimator.random_state)
    with single_threaded():
        rng = make_rng(job.seed)
        vectors, shared = share_source(domains, batches, choices, Settings(), estimator.n_jobs, rng)
        source_only = job.model(domains, shared.source_only, Training(True, forecasts=True))
    parts = [(domains.for_target(rows), vectors.for_target(rows)) for rows in batches]
    return source_only, for_each_batch(partial(job.adapt, shared), parts, estimator.n_jobs)


@dataclass(frozen=True, eq=False)
class _Job:
    labels: np.ndarray
    proportions: np.ndarray
    choices: Choices
    seed: Any

    def adapt(self, shared: SharedSource, batch: tuple[Domains, Domains], n_jobs: int) -> Model:
        (domains, vectors), settings, rng = batch, Settings(), make_rng(self.seed)
        given = domains, self.proportions, self.choices, settings, n_jobs, rng
        fit = fit_auto(*given, vectors=vectors, shared=shared)
        assert fit.findings is not None
        account = give_account(fit, fit.findings, domains, self.labels, settings)
        told = not np.isnan(self.proportions).all()
        return self.model(domains, fit.learned, Training(True, True, account, told))

    def model(self, domains: Domains, learned: Calibrated, training: Training) -> Model:
        inputs, method = ArrayInputs(domains.X_source.shape[1]), AutoDASFClassifier.__name__
        model = make_model(learned, self.labels, inputs, method, training)
        return replace(model, profile=make_profile(domains, make_rng(self.seed)))
