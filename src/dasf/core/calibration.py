"""The temperature that turns a model's scores into probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from dasf.core.heads import class_scores

# Hinge scores are of order 1, so this spans from all but certain to all but uniform.
TEMPERATURE_RANGE = (0.02, 50.0)


def fit_temperature(scores: np.ndarray, truth: np.ndarray) -> float:
    """Minimise the log loss of `scores` (rows, outputs), ideally held out, against `truth`.

    `truth` holds a class code, or a probability for each class, for each row.
    """
    logits = class_scores(scores)
    n_rows, n_classes = logits.shape
    wanted = np.eye(n_classes)[truth] if truth.ndim == 1 else truth
    # Laplace's rule: a separable sample does not justify certainty.
    wanted = (n_rows * wanted + 1) / (n_rows + n_classes)

    def loss(log_temperature: float) -> float:
        return -float(np.sum(wanted * log_softmax(logits / np.exp(log_temperature), axis=1)))

    return float(np.exp(minimize_scalar(loss, bounds=np.log(TEMPERATURE_RANGE)).x))
