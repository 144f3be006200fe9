"""Measures of predictions. Classes are coded 0, 1, ..."""

import numpy as np


def one_hot(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """A column of 0 and 1 for each class."""
    return (labels[:, None] == np.arange(n_classes)).astype(float)


def class_f(truth: np.ndarray, predicted: np.ndarray, n_classes: int = 0) -> np.ndarray:
    """The F-measure of each class, which is 0 for one that neither side has."""
    sizes = np.bincount(np.r_[truth, predicted], minlength=n_classes)
    hits = np.bincount(truth[truth == predicted], minlength=len(sizes))
    return 2 * hits / np.maximum(sizes, 1)


def macro_f(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The mean F-measure of the classes that `truth` has."""
    return float(class_f(truth, predicted)[np.unique(truth)].mean())


def error_rate(predicted: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The weighted share of wrong labels; 0 if nothing has weight."""
    return float(weights @ (predicted != labels) / (weights.sum() or 1))


def expected_macro_f(
    beliefs: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The macro F-measure of `labels` if each row's class were drawn from its `beliefs`."""
    weights = np.ones(len(labels)) if weights is None else weights
    n_classes = beliefs.shape[1]
    hits = np.bincount(labels, weights * beliefs[np.arange(len(labels)), labels], n_classes)
    sizes = weights @ beliefs + np.bincount(labels, weights, n_classes)
    return float(np.mean(2 * hits / (sizes + 1e-12)))


def brier_score(
    probabilities: np.ndarray, truth: np.ndarray, weights: np.ndarray | None = None
) -> float:
    """The mean squared error of the probabilities, summed over classes."""
    errors = probabilities - one_hot(truth, probabilities.shape[1])
    return float(np.average(np.sum(errors**2, axis=1), weights=weights))


def n_covered(truth: np.ndarray, limits: np.ndarray) -> int:
    """How many values lie within their row's lower and upper `limits`."""
    return int(np.count_nonzero((limits[:, 0] <= truth) & (truth <= limits[:, 1])))
