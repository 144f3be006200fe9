"""Fit one of the methods to a data set."""

from importlib import import_module
from typing import Any

import numpy as np

from dasf.core.rows import stack
from dasf.encode.labels import Classes
from dasf.estimators.inputs import code_target_labels
from dasf.estimators.proportions import check_proportions
from dasf.read.cells import cell_text
from dasf.utils.errors import InputError, Message, Option
from dasf.workflow.dataset import Dataset
from dasf.workflow.request import Request

METHODS = {
    "auto": ("dasf", "AutoDASFClassifier"),
    "dasf": ("dasf", "DASFClassifier"),
    "sf": ("dasf", "SFClassifier"),
    "svm": ("dasf.baselines", "SVMClassifier"),
    "tsvm": ("dasf.baselines", "TSVMClassifier"),
    "dasvm": ("dasf.baselines", "DASVMClassifier"),
}

REGRESSOR = "dasf", "AutoDASFRegressor"

# What each method would be without the target. The default keeps its own.
SOURCE_ONLY = {"dasf": "sf", "tsvm": "svm", "dasvm": "svm"}


def make_estimator(method: str, request: Request, data: Dataset) -> Any:
    """An unfitted estimator."""
    module, name = REGRESSOR if request.regression else METHODS[method]
    estimator = getattr(import_module(module), name)(
        random_state=request.seed, n_jobs=request.jobs or -1
    )
    if request.max_landmarks is not None and "max_landmarks" in estimator.get_params():
        estimator.set_params(max_landmarks=request.max_landmarks)
    if request.proportions is not None and isinstance(data.outcome, Classes):
        if "class_proportions" not in estimator.get_params():
            cause = Message("only {} can use it.", Option("method", "auto"))
            raise InputError(Option("proportion"), cause)
        estimator.set_params(
            class_proportions=_proportions(request.proportions, data.outcome, data)
        )
    if method in ("sf", "dasf"):
        estimator.set_params(similarity="auto")
    return estimator


def _proportions(given: Any, found: Classes, data: Dataset) -> dict[Any, float]:
    """The user's shares, under the classes that their names spell."""
    origin, classes = Option("proportion"), np.array(found.values)
    if hasattr(given, "items"):
        pairs = [(found.find(cell_text(name)), name, share) for name, share in given.items()]
        given = {name if own is None else own: share for own, name, share in pairs}
        if len(given) < len(pairs):
            raise InputError(origin, "it names one class twice.")
    labelled = code_target_labels(data.given, classes, len(data.target.table))
    check_proportions(given, classes, labelled, origin)
    return given


def fit_estimator(estimator: Any, data: Dataset, given: np.ndarray | None = None) -> Any:
    return estimator.fit(**fit_arguments(data, given))


def fit_arguments(data: Dataset, given: np.ndarray | None = None) -> dict[str, Any]:
    """The sources and the target's rows. The target's own labels never get this far."""
    (X, y), target, ids = data.pooled_source(), data.target.X, data.source_ids()
    if ids.max() == 1:
        return {"X": X, "y": y, "X_target": target, "y_target": given}
    return {
        "X": stack([X, target]),
        "y": np.r_[y, np.repeat(y[:1], target.shape[0])],  # y is ignored on target rows
        "y_target": given,
        "sample_domain": np.r_[ids, np.full(target.shape[0], -1)],
    }
