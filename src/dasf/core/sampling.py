"""The statistics of an audit: a sample of the target's rows, drawn with unequal chances.

A share is estimated by weighting each row by the inverse of its chance (Hajek, 1971). Its limits
are those of a binomial sample that would be as precise (Korn and Graubard, 1998).
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from dasf.utils.wording import number

# How a model compares with its source-only model, by true labels.
Finding = Literal[
    "better", "worse", "alike", "undecided", "better macro F only", "better accuracy only"
]

LEVEL = 0.9

# A gain of less than this, either way, is not worth more labels.
NEGLIGIBLE = 0.02

# The unseen row that a limit allows for. Jeffreys' limits have 0.5, and the exact ones have 1.
UNSEEN = 0.65

# Fewer labels are too few to choose a model by.
FEWEST_TO_DECIDE = 10


@dataclass(frozen=True)
class Interval:
    """The `estimate` is None if no label bears on the figure."""

    estimate: float | None
    low: float
    high: float

    @property
    def value(self) -> float:
        return (self.low + self.high) / 2 if self.estimate is None else self.estimate

    def as_percent(self, form: str = ".0f", unit: str = "%") -> str:
        low, high = (format(100 * x, form) for x in (self.low, self.high))
        estimate = "unknown" if self.estimate is None else f"{100 * self.estimate:{form}}{unit}"
        return f"{estimate} ({low} to {high})"

    def in_units(self) -> str:
        estimate, low, high = (number(x, 3) for x in astuple(self))
        return f"{estimate} ({low} to {high})"


UNKNOWN_SHARE = Interval(None, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Sample:
    """The labelled `rows` of a target. Each stands for as many of its rows as its weight."""

    rows: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    @classmethod
    def simple(cls, count: int, size: int) -> "Sample":
        """The first `count` of `size` rows, as if drawn at random."""
        return cls(np.arange(count), np.full(count, size / count), np.arange(count))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def too_few(self) -> int:
        """The labels that are lacking before anything is decided."""
        return max(min(FEWEST_TO_DECIDE, round(self.weights.sum())) - len(self), 0)

    def take(self, kept: np.ndarray) -> "Sample":
        return Sample(self.rows[kept], self.weights[kept], self.groups[kept])

    def calibrated(self, strata: np.ndarray) -> "Sample":
        """With weights that add up to the known size of each of all rows' `strata`, if they can."""
        own, sizes = strata[self.rows], np.bincount(strata)
        if len(np.unique(own)) < np.count_nonzero(sizes):
            own, sizes = 0 * own, sizes.sum(keepdims=True)
        # A row stands for itself, and for its part of those without a label.
        others = np.maximum(self.weights * sizes.sum() / self.weights.sum() - 1, 1e-9)
        left = sizes - np.bincount(own, minlength=len(sizes))
        return replace(self, weights=1 + others * left[own] / np.bincount(own, others)[own])

    def variance(self, errors: np.ndarray) -> float:
        """That of the weighted mean of `errors` about 0, with any more that groups add."""
        terms = self.weights * errors / self.weights.sum()
        own = terms**2 @ (1 - 1 / self.weights)
        sums = np.bincount(np.unique(self.groups, return_inverse=True)[1], terms)
        shared = max(sums @ sums - terms @ terms, 0)
        # Few groups, like few rows, show their own spread only roughly.
        few = (stdtrit(max(len(sums) - 1, 2), 0.95) / ndtri(0.95)) ** 2 if shared > 1e-15 else 0
        return float(own * len(self) / max(len(self) - 1, 1) + few * shared)

    def share(
        self, hits: np.ndarray, guess: np.ndarray | None = None, level: float = LEVEL
    ) -> Interval:
        """The share of the target's rows that are `hits`, given those of the sample.

        A model's `guess` of it, for every row, narrows the limits as far as it proves good, and a
        bad one does no harm (Angelopoulos et al., 2023).
        """
        if len(self) == 0:
            return UNKNOWN_SHARE
        shares = self.weights / self.weights.sum()
        estimate = float(shares @ hits)
        errors = hits - estimate
        if guess is not None and len(self) > 2:
            own = guess[self.rows] - shares @ guess[self.rows]
            spread = shares @ own**2 + 1e-12
            slope = np.clip(shares @ (own * errors) / spread, 0, 1)
            estimate += slope * (guess.mean() - shares @ guess[self.rows])
            errors = (errors - slope * own) / np.maximum(1 - shares * own**2 / spread, 0.5)
        estimate, noise = (
            round(float(np.clip(estimate, 0, 1)), 12),
            shares**2 @ (1 - 1 / self.weights),
        )
        # Errors that happen to be absent from the sample must not pass for precision.
        variance = self.variance(errors) + noise**2
        if variance < 1e-15:
            return Interval(estimate, estimate, estimate)
        size = (estimate * (1 - estimate) + noise) / variance
        seen, missed, tail = size * estimate, size * (1 - estimate), (1 - level) / 2
        low = betaincinv(seen + 1 - UNSEEN, missed + UNSEEN, tail) if seen > 1e-9 else 0
        high = betaincinv(seen + UNSEEN, missed + 1 - UNSEEN, 1 - tail) if missed > 1e-9 else 1
        half = 0.5 / self.weights.sum()  # of a row, which matters when few are left
        low, high = max(min(low, estimate) - half, 0), min(max(high, estimate) + half, 1)
        return Interval(estimate, float(low), float(high))

    def gain(self, ours: np.ndarray, theirs: np.ndarray, differ: np.ndarray) -> Interval:
        """How much more often one rule is right than another, given where they `differ`."""
        own, part = differ[self.rows], float(differ.mean())
        first, second = (self.take(own).share(right[own]) for right in (ours, theirs))
        # A row that one gets right the other gets wrong, so their errors add up in full.
        ends = first.value - second.value, first.low - second.high, first.high - second.low
        # Rounding keeps a limit that is exactly 0 from naming a winner.
        return Interval(*(round(part * end, 12) + 0.0 for end in ends))


def compare(gain: Interval, negligible: float) -> Finding:
    """How the adapted model compares, given its `gain`."""
    if max(-gain.low, gain.high) <= negligible:
        return "alike"
    return "better" if gain.low > 0 else "worse" if gain.high < 0 else "undecided"


def labels_until(settled: Callable[[float], bool], sample: Sample) -> int:
    """About how many more labels it takes until `settled` holds of the factor on each margin."""
    more, labelled, size = 0, len(sample), round(sample.weights.sum())
    while labelled + more < size:
        left = (1 / (labelled + more) - 1 / size) / (1 / labelled - 1 / size)
        if settled(np.sqrt(left)):
            break
        more = min(more + 10 * (1 + more // 100), size - labelled)
    return more


def narrowed(interval: Interval, factor: float) -> Interval:
    middle = interval.value
    return Interval(middle, *(middle + factor * (x - middle) for x in astuple(interval)[1:]))


def chances(interest: np.ndarray, count: int) -> np.ndarray:
    """Each row's chance of being among `count`: in proportion to its `interest`, and at most 1."""
    ranked = np.sort(interest)[::-1]
    # The rate if the k most interesting rows are certain, for each k.
    rates = (count - np.arange(len(ranked))) / np.maximum(np.cumsum(ranked[::-1])[::-1], 1e-300)
    return np.minimum(interest * rates[np.argmax(rates * ranked <= 1 + 1e-9)], 1)


def draw(own: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows with their `own` chances, spread evenly over the `strata` (Madow, 1949).

    They are shuffled, so that any first part is a fair sample too.
    """
    order = np.lexsort((rng.random(len(own)), strata))
    ends = np.cumsum(own[order])
    points = rng.random() + np.arange(round(ends[-1]))
    return rng.permutation(order[np.minimum(np.searchsorted(ends, points), len(order) - 1)])


def use_of(finding: Finding, leads: list[Interval], negligible: float) -> str:
    """Which model to use, given each one's `leads` over always giving one answer."""
    names = {"better": "adapted", "worse": "source-only", "alike": "either"}
    lead = leads[finding == "worse"]
    behind = [own.value <= 0 and own.high <= negligible for own in leads]
    if all(behind) or (finding in names and behind[finding == "worse"]):
        return "neither"
    return names.get(finding, "undecided") if min(lead.low, lead.value) > 0 else "undecided"


def labels_to_decide(
    gain: Interval, negligible: float, leads: list[Interval], sample: Sample
) -> int:
    """About how many more labels would decide which model to use, if they fell as these did."""

    def settled(factor: float) -> bool:
        finding = compare(narrowed(gain, factor), negligible)
        return (
            use_of(finding, [narrowed(lead, factor) for lead in leads], negligible) != "undecided"
        )

    return max(labels_until(settled, sample), sample.too_few)
