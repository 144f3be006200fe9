"""Prediction intervals, by conformal prediction on errors that were held out.

Errors are divided by their expected size, which may grow with the prediction (Lei et al., 2018).
"""

from dataclasses import replace
from math import ceil

import numpy as np

from dasf.heads.value_scores import COVERAGE
from dasf.heads.values import FEWEST_LABELS, ValueHead

# No interval is narrower than this share of the typical one.
NARROWEST = 0.35


def source_head(predicted: np.ndarray, errors: list[np.ndarray], spread: float) -> ValueHead:
    """Intervals that cover each set of the source's `errors`, for an outcome of this `spread`."""
    least = 1e-9 * spread  # even an exact rule has round-off
    sizes, knots = np.abs(errors[0]), np.array([predicted.min(), predicted.max()])
    centred = predicted - predicted.mean()
    slope = centred @ sizes / (centred @ centred or 1)
    shape = np.maximum(sizes.mean() + slope * (knots - predicted.mean()), NARROWEST * sizes.mean())
    head = ValueHead(knots, np.maximum(shape, least))
    factor = max(_quantile(np.abs(each) / head.half_width(predicted)) for each in errors)
    return replace(head, half_widths=np.maximum(factor * head.half_widths, least))


def target_head(head: ValueHead, predicted: np.ndarray, errors: np.ndarray) -> ValueHead:
    """The source's intervals, stretched to cover the `errors` on the target's labels."""
    factor = _quantile(np.abs(errors) / head.half_width(predicted))
    # Too few labels may widen an interval but not narrow it.
    factor = max(factor, NARROWEST if len(errors) >= FEWEST_LABELS else 1.0)
    return ValueHead(head.knots, factor * head.half_widths, len(errors))


def _quantile(scores: np.ndarray) -> float:
    """The score that a further one stays under with a probability of `COVERAGE`, or the largest."""
    return float(np.sort(scores)[min(ceil(COVERAGE * (len(scores) + 1)), len(scores)) - 1])
