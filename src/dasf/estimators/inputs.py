"""From the arguments of `fit` to checked `Domains`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_consistent_length, column_or_1d, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets, type_of_target

from dasf.core.domains import UNKNOWN, Domains, range_codes, range_edges, split_domains
from dasf.core.inputs import is_missing, label_entries, label_values
from dasf.core.rows import Rows


def holds_objects(X: Any) -> bool:
    """Whether `X` is a sequence of objects, such as strings, rather than a table."""
    if hasattr(X, "shape"):
        return len(X.shape) == 1
    try:
        table = np.asarray(X)
    except ValueError:  # rows of different lengths
        return True
    return table.ndim != 2 or table.dtype.kind not in "biuf"


@dataclass(frozen=True, eq=False)
class Samples:
    """The rows of each domain, with their labels still as the user gave them."""

    X: Rows
    y: Any
    X_target: Rows
    y_target: Any
    source_ids: np.ndarray


def gather_domains(
    X: Rows, y: Any, X_target: Rows | None, y_target: Any, sample_domain: Any, class_weight: Any
) -> tuple[Domains, np.ndarray]:
    """`code_classes` of the arguments of `fit`."""
    return code_classes(split_samples(X, y, X_target, y_target, sample_domain), class_weight)


def split_samples(
    X: Rows, y: Any, X_target: Rows | None, y_target: Any, sample_domain: Any
) -> Samples:
    """Set the source apart from the target."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sample_domain is None:
        source_ids = np.ones(X.shape[0], dtype=int)
        X_target = X[:0] if X_target is None else X_target
    else:
        ids = split_domains(sample_domain, X.shape[0], X_target)
        check_consistent_length(X, y)
        source, target = np.flatnonzero(ids >= 0), np.flatnonzero(ids < 0)
        if y_target is not None and len(y_target := label_entries(y_target, "y_target")) == len(
            ids
        ):
            y_target = y_target[target]
        X, X_target, y, source_ids = X[source], X[target], _take(y, source), ids[source]
    if sparse.issparse(X) != sparse.issparse(X_target):
        X, X_target = sparse.csr_array(X), sparse.csr_array(X_target)
    return Samples(X, y, X_target, y_target, source_ids)


def code_classes(given: Samples, class_weight: Any) -> tuple[Domains, np.ndarray]:
    """Return the domains, and the label that each class code stands for."""
    labels, codes = _code_labels(given.y)
    check_consistent_length(given.X, codes)
    known = code_target_labels(given.y_target, labels, given.X_target.shape[0])
    weights = _class_weights(class_weight, labels, codes)
    return Domains(given.X, codes, given.X_target, known, given.source_ids, weights), labels


def code_values(given: Samples) -> tuple[Domains, np.ndarray, np.ndarray]:
    """Return the domains, and the values of the source and of the target, NaN where unknown."""
    y = label_values(column_or_1d(np.asarray(given.y, dtype=object), warn=True), "y")
    check_consistent_length(given.X, y)
    if (missing := np.isnan(y)).any():
        raise ValueError(f"y is NaN in row {missing.argmax()}. Every source row needs a value.")
    if len(y) < 2:
        raise ValueError("The source has 1 sample; two or more are needed.")
    known = label_values(target_entries(given.y_target, given.X_target.shape[0]), "y_target")
    edges = range_edges(y)
    codes, weights = [range_codes(values, edges) for values in (y, known)], np.ones(len(edges))
    return Domains(given.X, codes[0], given.X_target, codes[1], given.source_ids, weights), y, known


def _take(y: Any, rows: np.ndarray) -> np.ndarray:
    if isinstance(y, np.ndarray) and y.dtype != object:
        return y[rows]
    return label_entries(y, "y")[rows]


def _code_labels(y: Any) -> tuple[np.ndarray, np.ndarray]:
    y = column_or_1d(np.asarray(y, dtype=object if isinstance(y, list) else None), warn=True)
    if y.dtype == object:
        if any(map(is_missing, y)):
            raise ValueError("y has missing labels (None or NaN). Every source row needs a label.")
        if len({isinstance(label, str) for label in y}) > 1:
            raise ValueError("y mixes text with other labels. Give all labels one type.")
        y = np.asarray(y.tolist())
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise ValueError("y contains NaN or infinity. Every source row needs a label.")
    if type_of_target(y) == "continuous":
        raise ValueError(
            "Unknown label type: y is continuous, and a classifier needs classes. To predict its "
            "values, use dasf.AutoDASFRegressor."
        )
    check_classification_targets(y)
    classes, first_rows, codes = np.unique(y, return_index=True, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"The source has one class, {classes.tolist()}; two or more are needed.")
    order = np.argsort(first_rows)
    return classes[order], np.argsort(order)[codes]


def code_target_labels(y_target: Any, labels: np.ndarray, n_target: int) -> np.ndarray:
    """The place in `labels` of each entry of `y_target`, or UNKNOWN."""
    codes = np.full(n_target, UNKNOWN)
    if y_target is None:
        return codes
    entries = target_entries(y_target, n_target)
    code_of = {label: code for code, label in enumerate(labels.tolist())}
    for row, label in enumerate(entries):
        if is_missing(label):
            continue
        if label not in code_of:
            raise ValueError(
                f"y_target gives row {row} the class {label!r}, which the source lacks. Its "
                f"classes are {sorted(code_of)}; None or NaN marks an unknown label."
            )
        codes[row] = code_of[label]
    return codes


def target_entries(y_target: Any, n_target: int) -> np.ndarray:
    """One for each target row, as objects."""
    entries = label_entries([None] * n_target if y_target is None else y_target, "y_target")
    if len(entries) != n_target:
        raise ValueError(
            f"y_target has {len(entries)} entries for {n_target} target rows. Give one for each "
            "row, with None or NaN where the label is unknown."
        )
    return entries


def _class_weights(class_weight: Any, labels: np.ndarray, codes: np.ndarray) -> np.ndarray:
    if isinstance(class_weight, dict):
        names = labels.tolist()
        # As in scikit-learn, spare keys pass if every class has one: a fold may lack a class.
        strangers = [label for label in class_weight if label not in names]
        if strangers and not all(name in class_weight for name in names):
            raise ValueError(
                f"class_weight names {strangers}, but the classes are {sorted(names)}."
            )
        weights = np.array([class_weight.get(name, 1.0) for name in names], dtype=float)
    elif class_weight is None or (isinstance(class_weight, str) and class_weight == "balanced"):
        weights = compute_class_weight(class_weight, classes=np.arange(len(labels)), y=codes)
    else:
        raise ValueError(f"class_weight must be None, 'balanced' or a dict; got {class_weight!r}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise ValueError("class_weight must be finite, not negative, and not all zero.")
    return weights
