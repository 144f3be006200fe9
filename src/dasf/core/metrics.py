"""Measures of predictions. Classes are coded 0, 1, ..."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class ReverseValidation:
    """The errors of a reverse classifier, which learned from the self-labelled target.

    Attributes
    ----------
    nu : float
        The estimate of nu, `source_error + target_error`: from 0 to 2, and lower is better. It
        measures consistency, so a classifier that is consistently wrong also scores well.
    source_error : float
        Its error on the source's labels.
    target_error : float
        Its error on the self-labels of target rows that it did not learn from.
    degenerate : bool
        The target was labelled all alike, so there is no reverse classifier and both errors are 1.
    """

    nu: float
    source_error: float
    target_error: float
    degenerate: bool


# One label for the whole target is too easy to imitate, so it gets the worst estimate.
DEGENERATE = ReverseValidation(2.0, 1.0, 1.0, degenerate=True)


def estimate_nu(source_error: float, target_error: float) -> ReverseValidation:
    """Sum the reverse classifier's errors on the two domains."""
    return ReverseValidation(source_error + target_error, source_error, target_error, False)
