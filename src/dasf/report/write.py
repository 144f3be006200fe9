"""The report for Python users."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dasf.core.fitted import Model, model_of
from dasf.core.heads import ClassHead
from dasf.encode.encoding import encoding_of
from dasf.persist.output import check_suffix, write_files
from dasf.report.build import build_report
from dasf.report.sample import Sample
from dasf.report.scores import is_known


def write_report(
    model: Any,
    X_source: Any,
    y_source: Any,
    X_target: Any,
    path: str | PathLike[str],
    *,
    y_true: Any = None,
    y_target: Any = None,
    source_only_labels: Any = None,
) -> None:
    """Write one self-contained HTML page that accounts for a fitted model.

    It says whether adapting helped, what shifted, what the landmarks are, and which predictions to
    check by hand. Rows are named by their pandas index, or else by their position from 0.

    Parameters
    ----------
    model : fitted estimator, Pipeline or Model
        Any of this package's estimators. Only `AutoDASFClassifier` forecasts whether it helped.
    X_source, y_source, X_target
        The data as `fit` took it. Several sources are stacked.
    path : str or path-like
        The file to write. An earlier one is replaced only by a whole new page.
    y_true : array-like of shape (n_target,), optional
        The target's true labels, with None or NaN where unknown. They serve only for scores and
        their plots.
    y_target : array-like of shape (n_target,), optional
        The target labels that `fit` was given, so that their rows are left out of the scores.
    source_only_labels : array-like of shape (n_target,), optional
        What a model that never saw the target calls each target row, to stand beside `model`.
        `AutoDASFClassifier` has its own.
    """
    check_suffix(Path(path), "an HTML page", ".html", ".htm")
    model = model_of(model)
    source, target = _sample(model, "the source", X_source), _sample(model, "the target", X_target)
    n_target = target.size
    y_true, y_target = (
        _labels(model, values, name, n_target)
        for values, name in ((y_true, "y_true"), (y_target, "y_target"))
    )
    if y_true is not None and isinstance(model.head, ClassHead):
        seen = set(y_true[is_known(y_true)])
        if seen and seen.isdisjoint(model.classes_.tolist()):
            raise ValueError(
                f"y_true holds labels such as {min(seen, key=str)!r}, and none of the model's "
                f"classes, {model.classes_.tolist()}."
            )
    report = build_report(
        model,
        [replace(source, labels=_read(model, y_source, "y_source"))],
        replace(target, labels=y_true),
        given=None if y_target is None else is_known(y_target),
        source_only=source_only_labels,
        first_row=0,
    )
    write_files({Path(path): report.html.encode()})


def _read(model: Model, values: Any, name: str) -> np.ndarray:
    if isinstance(model.head, ClassHead):
        return model.inputs.labels(values, model.classes_)
    return model.inputs.values(values, name)


def _labels(model: Model, values: Any, name: str, n_target: int) -> np.ndarray | None:
    if values is None:
        return None
    labels = _read(model, values, name)
    if len(labels) != n_target:
        raise ValueError(f"{name} has {len(labels)} entries for {n_target} target rows.")
    return labels


def _sample(model: Model, name: str, X: Any) -> Sample:
    encoding = encoding_of(model)
    table = None if encoding is None else encoding.table(X, name)
    rows = model.inputs.rows(X if table is None else table)
    # A list has an `index` too, but no `iloc`.
    names = X.index if hasattr(X, "iloc") else range(rows.shape[0])
    return Sample(name, rows, row_names=names, table=table)
