"""The statistics of an audit: a stratified random sample of the target, without replacement.

The two strata are the rows on which the model and the source-only model disagree, and the rest.
Estimates are the usual stratified means (Cochran, 1977). Each stratum's share gets exact
hypergeometric limits, and the strata's are combined by MOVER (Zou, Huang and Zhang, 2009).
"""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from functools import lru_cache

import numpy as np

from dasf.core.head import Finding
from dasf.utils.wording import number

LEVEL = 0.9

# Only disagreements tell the models apart, so each is this many times as likely to be drawn. They
# take at most this share of the sample, since the accuracy needs the other rows too.
OVERSAMPLING, MOST_DISAGREEMENTS = 20, 0.75

# A gain of less than this, either way, is not worth more labels.
NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Interval:
    estimate: float
    low: float
    high: float

    def as_percent(self, form: str, unit: str) -> str:
        estimate, low, high = (format(100 * x, form) for x in astuple(self))
        return f"{estimate}{unit} ({LEVEL:.0%} interval: {low} to {high})"

    def in_units(self) -> str:
        estimate, low, high = (number(x, 3) for x in astuple(self))
        return f"{estimate} ({LEVEL:.0%} interval: {low} to {high})"


@dataclass(frozen=True)
class Stratum:
    """Of its `rows`, some are `labelled`, and each model is right on some of those."""

    rows: int
    labelled: int = 0
    right: int = 0
    source_only_right: int = 0

    def grown(self, more: int) -> "Stratum":
        """What `more` labels would give if they fell as the others did."""
        factor = (self.labelled + more) / max(self.labelled, 1)
        right, either = (
            round(n * factor) for n in (self.right, self.right + self.source_only_right)
        )
        return Stratum(self.rows, self.labelled + more, right, either - right)


@dataclass(frozen=True)
class Strata:
    """Each stratum that has rows needs a label before anything can be estimated."""

    disagree: Stratum
    agree: Stratum

    @property
    def rows(self) -> int:
        return self.disagree.rows + self.agree.rows

    @property
    def labelled(self) -> int:
        return self.disagree.labelled + self.agree.labelled

    def allocate(self, count: int) -> tuple[int, int]:
        """How many of `count` more labels go to the disagreements, and how many to the rest."""
        disagree, agree = self.disagree, self.agree
        count = min(count, self.rows - self.labelled)
        favoured = OVERSAMPLING * disagree.rows / (OVERSAMPLING * disagree.rows + agree.rows)
        share = max(min(favoured, MOST_DISAGREEMENTS), disagree.rows / self.rows)
        total = self.labelled + count
        wanted = np.clip(round(share * total), 1, max(total - 1, 1)) - disagree.labelled
        least, most = count - (agree.rows - agree.labelled), disagree.rows - disagree.labelled
        first = int(np.clip(wanted, max(least, 0), min(most, count)))
        return first, count - first

    def accuracy(self) -> Interval:
        """The model's accuracy on all rows."""
        parts = [
            (s.rows / self.rows, share_interval(s.right, s)) for s in (self.disagree, self.agree)
        ]
        estimate = sum(weight * share.estimate for weight, share in parts)
        below = math.hypot(*(weight * (share.estimate - share.low) for weight, share in parts))
        above = math.hypot(*(weight * (share.high - share.estimate) for weight, share in parts))
        return Interval(estimate, max(estimate - below, 0.0), min(estimate + above, 1.0))

    def gain(self) -> Interval:
        """Its accuracy less the source-only model's, to which rows that agree add nothing."""
        stratum, weight = self.disagree, self.disagree.rows / self.rows
        ours, theirs = (
            share_interval(stratum.right, stratum),
            share_interval(stratum.source_only_right, stratum),
        )
        # A row that one gets right the other gets wrong, so their errors add up in full.
        estimate = ours.estimate - theirs.estimate
        low, high = ours.low - theirs.high, ours.high - theirs.low
        # Rounding keeps a limit that is exactly 0 from naming a winner.
        return Interval(*(round(weight * x, 12) + 0.0 for x in (estimate, low, high)))

    def finding(self) -> Finding:
        return decide(self.gain(), NEGLIGIBLE)

    def labels_needed(self) -> int:
        """About how many more labels would decide, if they fell as the others did."""

        def finding_with(more: int) -> Finding:
            return replace(self, disagree=self.disagree.grown(self.allocate(more)[0])).finding()

        return labels_to_decide(self.finding(), finding_with, self.rows - self.labelled)


def labels_to_decide(finding: Finding, finding_with: Callable[[int], Finding], left: int) -> int:
    """About how many of the `left` rows need a label before `finding_with` so many is decided."""
    more = 0
    while finding == "undecided":  # it ends, since labelling every row leaves no doubt
        more = min(more + 10 * (1 + more // 100), left)
        finding = finding_with(more)
    return more


def decide(gain: Interval, negligible: float) -> Finding:
    """How the adapted model compares, given its `gain`."""
    if max(-gain.low, gain.high) <= negligible:
        return "alike"
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "undecided"


def draw(disagrees: np.ndarray, counts: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draw `counts` places from each stratum, mixed so that any first part is a fair sample too."""
    strata = np.flatnonzero(disagrees), np.flatnonzero(~disagrees)
    drawn = [rng.permutation(rows)[:count] for rows, count in zip(strata, counts, strict=True)]
    return rng.permutation(np.concatenate(drawn))


@lru_cache(maxsize=4096)
def share_interval(hits: int, stratum: Stratum) -> Interval:
    """The limits are the outermost totals in the stratum that a one-sided test would not reject."""
    from scipy.stats import hypergeom  # slow to import, and prediction has no use for it

    size, n, tail = stratum.rows, stratum.labelled, (1 - LEVEL) / 2
    if size == 0:
        return Interval(0.0, 0.0, 0.0)
    totals = range(size + 1)
    low = bisect_left(totals, True, key=lambda k: hypergeom.sf(hits - 1, size, k, n) > tail)
    high = bisect_left(totals, True, key=lambda k: hypergeom.cdf(hits, size, k, n) <= tail) - 1
    return Interval(hits / n, min(low / size, hits / n), max(high / size, hits / n))
