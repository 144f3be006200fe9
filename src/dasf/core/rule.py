"""A rule that says which rows to accept, and the thresholds that labels can vouch for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, betaincinv

from dasf.core.sampling import LEVEL, Sample

# The tenth of risk is shared between a threshold's own test and those of looser thresholds. The
# second are many, but much alike, so that together they err about twice as often as one.
OWN_RISK, LATER_RISK = 0.08, 0.02


@dataclass(frozen=True)
class Rule:
    """Accept the rows whose confidence reaches `threshold`, for a regression within `tolerance`.

    With a `flagged` class, the rows whose probability of it reaches `threshold` get that label,
    and the others are accepted. `promised` is the precision, or that class's sensitivity, which
    labels have shown; it is None if they could promise nothing.
    """

    threshold: float
    tolerance: float | None = None
    flagged: int | None = None
    promised: float | None = None


# No confidence reaches this.
NONE_ACCEPTED = 2.0


def for_precision(
    sample: Sample, confidence: np.ndarray, right: np.ndarray, precision: float
) -> float:
    """The least confidence from which rows are right this often, by Learn then Test.

    Thresholds are tested from the strictest down, until one fails (Angelopoulos et al., 2021). The
    strictest have few labels, so one also passes if a looser one is clearly good, since surer rows
    are right no less often.
    """
    order = np.argsort(-confidence, kind="stable")
    ranked, weights = confidence[order], sample.weights[order]
    totals, wrong = np.cumsum(weights), np.cumsum(weights * ~right[order])
    sizes = totals**2 / np.cumsum(weights**2) / _design_effect(sample, right)
    ends = np.r_[ranked[1:] < ranked[:-1], True]
    ranked, sizes, errors = ranked[ends], sizes[ends], (sizes * wrong / totals)[ends]
    risks = betainc(sizes - errors + 1e-9, errors + 1, precision)
    later = np.minimum.accumulate(risks[::-1])[::-1]
    # Thresholds with too few labels to pass even if all were right are not tested.
    tested = precision**sizes <= OWN_RISK
    failed = np.cumsum(tested & (risks > OWN_RISK) & (later > LATER_RISK)) > 0
    return float(ranked[tested & ~failed].min(initial=NONE_ACCEPTED))


def for_sensitivity(
    sample: Sample, chances: np.ndarray, inside: np.ndarray, sensitivity: float
) -> tuple[float, float]:
    """The greatest of the `chances` that finds this share of the rows `inside` a class, or else 0.

    Also returns the greatest sensitivity that any threshold above 0 could be shown to have.
    """
    order = np.flatnonzero(inside)[np.argsort(chances[inside], kind="stable")]
    if len(order) == 0:
        return 0.0, 0.0
    # The rows that a threshold misses are those that an audit draws least often.
    unit = sample.weights.max() * _design_effect(sample.take(inside), chances[inside])
    weights = sample.weights[order] / unit
    missed = np.cumsum(weights) - weights
    assured = betaincinv(weights.sum() - missed, missed + 1, 1 - LEVEL)
    return float(chances[order][assured >= sensitivity].max(initial=0)), float(assured[0])


def _design_effect(sample: Sample, values: np.ndarray) -> float:
    """How many rows it takes to tell as much as one would without groups."""
    terms = sample.weights * (values - np.average(values, weights=sample.weights))
    sums = np.bincount(np.unique(sample.groups, return_inverse=True)[1], terms)
    return max(float(sums @ sums / (terms @ terms or 1)), 1.0)
