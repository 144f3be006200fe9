"""Fit one of the methods to a problem."""

from importlib import import_module
from typing import Any

import numpy as np

from dasf.cli.options import Effort, Method
from dasf.io.problem import Problem
from dasf.rows import Rows, stack

_ESTIMATORS = {
    Method.AUTO: ("dasf", "AutoDASFClassifier"),
    Method.DASF: ("dasf", "DASFClassifier"),
    Method.SF: ("dasf", "SFClassifier"),
    Method.SVM: ("dasf.baselines", "SVMClassifier"),
    Method.TSVM: ("dasf.baselines", "TSVMClassifier"),
    Method.DASVM: ("dasf.baselines", "DASVMClassifier"),
}

# What each method would be without the target. The default keeps its own.
SOURCE_ONLY = {Method.DASF: Method.SF, Method.TSVM: Method.SVM, Method.DASVM: Method.SVM}


def make_estimator(method: Method, effort: Effort, problem: Problem) -> Any:
    """An unfitted estimator."""
    module, name = _ESTIMATORS[method]
    estimator = getattr(import_module(module), name)(
        random_state=effort.seed, n_jobs=effort.jobs or -1
    )
    if effort.max_landmarks is not None and "max_landmarks" in estimator.get_params():
        estimator.set_params(max_landmarks=effort.max_landmarks)
    if "fit_intercept" in estimator.get_params() and len(problem.classes.values) > 2:
        # One class against the rest is lopsided, and without an intercept rare classes win rows.
        estimator.set_params(fit_intercept=True)
    return estimator


def pooled_source(problem: Problem) -> tuple[Rows, np.ndarray]:
    """The rows and labels of all sources."""
    sources = problem.sources
    X = sources[0].X if len(sources) == 1 else stack([source.X for source in sources])
    return X, np.concatenate([source.labels for source in sources])


def fit_estimator(estimator: Any, problem: Problem, given: np.ndarray | None = None) -> Any:
    """Fit on the sources and the target's rows. The target's own labels never get this far."""
    X, y = pooled_source(problem)
    target = problem.target.X
    if len(problem.sources) == 1:
        return estimator.fit(X, y, X_target=target, y_target=given)
    sizes = [len(part.table) for part in (*problem.sources, problem.target)]
    domains = np.repeat([*range(1, len(sizes)), -1], sizes)
    padded = np.concatenate([y, np.repeat(y[:1], sizes[-1])])  # y is ignored on target rows
    return estimator.fit(stack([X, target]), padded, y_target=given, sample_domain=domains)
