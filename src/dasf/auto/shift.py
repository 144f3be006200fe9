"""A test for shift that allows for a change of class proportions.

The source's classes are mixed so as to come nearest the target in maximum mean discrepancy (MMD).
What is left is compared with what sampling alone would leave.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from dasf.auto.batches import Batch
from dasf.auto.ridge import kernel, one_hot

# Narrow enough to see changes of shape, and wide enough for a thousand rows to fill.
SHARPNESS = 2.0

# Standard deviations of sampling noise at which trust starts, and at which it is whole. The
# statistic's tail is as heavy as a chi-squared one, so 3 is still within chance.
SIGNIFICANCE = (3.0, 6.0)

# The same for the share of the gap that proportions leave unexplained. Where they explain most of
# it, the source's classes still describe the target.
UNEXPLAINED = (0.3, 0.6)

# The kernel is float32, so smaller discrepancies than this mean nothing.
ROUND_OFF = 1e-6

# Target rows for each class that self-training needs to find structure.
ROWS_PER_CLASS = 10


@dataclass(frozen=True, eq=False)
class ShiftTest:
    """`size` is what is left as a multiple of sampling noise; `mixture` is the nearest mix."""

    size: float
    significant: bool
    trust: float
    mixture: np.ndarray


def measure_shift(batch: Batch, distances: np.ndarray) -> ShiftTest:
    """Test the batch, and say how far to trust adaptation, from 0 to 1."""
    n, y = batch.n_source, batch.y_source
    n_target, K = len(distances) - n, kernel(distances, SHARPNESS).astype(float)
    means = one_hot(y, batch.n_classes) * batch.weights[:, None]
    means /= means.sum(axis=0)
    to_class = K[:, :n] @ means
    between, to_target = means.T @ to_class[:n], to_class[n:].mean(axis=0)
    # The squared MMD of a mixture p is p @ gaps @ p.
    gaps = between - to_target - to_target[:, None] + K[n:, n:].mean()
    # Noise in the class means draws this towards equal shares, which steadies it under a shift.
    mixture = _nearest_mixture(gaps)
    left = max(mixture @ gaps @ mixture, 0)

    # With no shift, what is left is a quadratic form in the rows' noise about their class means.
    noise = K[:n, :n] - to_class[:n, y] - to_class[:n, y].T + between[np.ix_(y, y)]
    counts, row_shares = np.bincount(y), means @ mixture
    # Copies of a row add no evidence, so they count as that row with more weight.
    same = distances == 0
    load = row_shares * same[n:, n:].mean() + row_shares**2 * same[:n, :n].sum(axis=1)
    load *= (counts / np.maximum(counts - 1, 1))[y]
    expected = max(load @ noise.diagonal(), ROUND_OFF)
    noise[same[:n, :n]] = 0
    deviation = max(np.sqrt(2 * load @ noise**2 @ load), ROUND_OFF)
    excess, explained = max(left - expected, 0), batch.prior @ gaps @ batch.prior - left

    certainty = np.interp(excess / deviation, SIGNIFICANCE, (0, 1))
    relevance = np.interp(excess / (excess + max(explained, ROUND_OFF)), UNEXPLAINED, (0, 1))
    support = min(n_target / (ROWS_PER_CLASS * batch.n_classes), 1)
    trust = float(certainty * relevance * support)
    return ShiftTest(float(left / expected), bool(certainty > 0), trust, mixture)


def _nearest_mixture(gaps: np.ndarray) -> np.ndarray:
    """Minimise `p @ gaps @ p` over proportions p."""
    values, vectors = np.linalg.eigh(gaps)
    root = (vectors * np.sqrt(np.maximum(values, 0))).T
    # The form is homogeneous, so asking softly for a sum of 1 changes only the answer's length.
    ones = np.ones(len(gaps))
    mixture = nnls(np.vstack([root, ones]), np.r_[0 * ones, 1], maxiter=100 * len(gaps))[0]
    return mixture / mixture.sum()
