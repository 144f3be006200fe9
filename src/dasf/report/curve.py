"""The precision of a model's surest rows, against their share of the target."""

import numpy as np

from dasf.core.sampling import Sample
from dasf.report.summary import Curve

SHARES = np.arange(1, 51) / 50

# Fewer labels would draw only noise.
FEWEST_LABELS = 5


def precision_curve(
    confidence: np.ndarray, sample: Sample | None = None, right: np.ndarray | None = None
) -> Curve:
    """From all rows' `confidence`, and whether those of any `sample` are `right`."""
    ranked = np.sort(confidence)[::-1]
    counts = np.unique(np.ceil(SHARES * len(ranked)).astype(int))
    shares, means = counts / len(ranked), np.cumsum(ranked)[counts - 1] / counts
    curve = Curve(expected=[(round(x, 4), round(y, 4)) for x, y in np.c_[shares, means].tolist()])
    if sample is not None and right is not None:
        for share, least in zip(shares.tolist(), ranked[counts - 1], strict=True):
            if (kept := confidence[sample.rows] >= least).sum() >= FEWEST_LABELS:
                found = np.average(right[kept], weights=sample.weights[kept])
                curve.measured.append((round(share, 4), round(float(found), 4)))
    return curve
