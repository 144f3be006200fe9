"""Reverse validation of any classifier."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from dasf.core.groups import assign_folds
from dasf.core.inputs import as_frame
from dasf.core.metrics import DEGENERATE, ReverseValidation, error_rate, estimate_nu
from dasf.estimators.parameters import check_count, make_rng
from dasf.utils.progress import track

# A third of the target is enough to measure an error, and leaves most to learn from.
HELD_OUT_PARTS = 3


def reverse_validate(
    estimator: Any,
    X_source: Any,
    y_source: Any,
    X_target: Any,
    *,
    prefit: bool = False,
    cv: int | None = None,
    reverse_estimator: Any = None,
    class_weight: Any = None,
    random_state: Any = None,
) -> ReverseValidation:
    """Estimate nu without target labels, by going to the target and back (the paper's Figure 1).

    Parameters
    ----------
    estimator : classifier
        With dasf's ``fit(X, y, X_target=...)``, or a plain ``fit(X, y)``, or a pipeline of such
        steps. It is not changed.
    X_source, y_source, X_target : array-like
        As for `fit`.
    prefit : bool, default=False
        `estimator` is already fitted on these rows, so use it as it is to label the target.
    cv : int, optional
        Folds of the target, each costing one reverse fit. By default there is a single reverse
        fit, with a third of the target held out.
    reverse_estimator : classifier, optional
        What learns from the self-labelled target. By default a clone of `estimator`, for which the
        source is the target. Name one to hold several methods to the same test, or if `estimator`
        is a loaded model.
    class_weight : dict or "balanced", optional
        The weight of each class in both errors.
    random_state : int, RandomState or None, default=None
        Draws the folds.

    Returns
    -------
    ReverseValidation
    """
    check_count("cv", cv, least=2, optional=True)
    y_source = column_or_1d(y_source)
    check_consistent_length(X_source, y_source)
    reverse = _unfitted(estimator if reverse_estimator is None else reverse_estimator)
    forward = estimator if prefit else _fit(clone(estimator), X_source, y_source, X_target)
    labels = np.asarray(forward.predict(X_target))
    _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    if len(counts) == 1:
        return DEGENERATE

    folds = assign_folds(codes, cv or HELD_OUT_PARTS, make_rng(random_state))
    folds[counts[codes] == 1] = -1  # a class's only row is always learned from
    source_weights = compute_sample_weight(class_weight, y_source)
    source_errors, repeated = [], labels.copy()
    for fold in track(range(cv or 1), "Reverse validation", cv or 1):
        kept, held = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model = _fit(clone(reverse), _take(X_target, kept), labels[kept], X_source)
        source_errors.append(error_rate(model.predict(X_source), y_source, source_weights))
        if len(held):
            repeated[held] = model.predict(_take(X_target, held))
    tested = (folds >= 0) & (folds < (cv or 1))
    weights = compute_sample_weight(class_weight, labels) * tested
    return estimate_nu(float(np.mean(source_errors)), error_rate(repeated, labels, weights))


def _unfitted(estimator: Any) -> Any:
    if not hasattr(estimator, "fit"):
        raise TypeError(
            f"{type(estimator).__name__} cannot be fitted again. Pass prefit=True and a "
            "reverse_estimator, such as SFClassifier()."
        )
    reverse = clone(estimator)
    # Pairs index the rows of the forward direction.
    names = (name for name in reverse.get_params() if name.split("__")[-1] == "pairs")
    return reverse.set_params(**dict.fromkeys(names))


def _take(X: Any, rows: np.ndarray) -> Any:
    if (frame := as_frame(X)) is not None:
        return frame[rows].to_native()
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return X.tocsr()[rows] if sparse.issparse(X) else getattr(X, "iloc", X)[rows]


def _fit(estimator: Any, X: Any, y: np.ndarray, X_target: Any) -> Any:
    if isinstance(estimator, Pipeline):
        # Step by step, so that the target is transformed too, with or without metadata routing.
        *transformers, last = (step for _, step in estimator.steps)
        for step in (step for step in transformers if step not in (None, "passthrough")):
            _fit(step, X, y, X_target)
            X, X_target = step.transform(X), step.transform(X_target)
        _fit(last, X, y, X_target)
        return estimator
    if has_fit_parameter(estimator, "X_target"):
        return estimator.fit(X, y, X_target=X_target)
    return estimator.fit(X, y)
