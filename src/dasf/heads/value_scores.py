"""A regressor against true values, in the outcome's units."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct
from scipy.special import stdtrit

from dasf.core.head import Finding, Predicted, Scores
from dasf.core.rows import sample
from dasf.core.sampling import LEVEL, Interval, Stratum, decide, labels_to_decide, share_interval
from dasf.utils.errors import counted
from dasf.utils.wording import number, percent

# The share of true values that a prediction interval should hold.
COVERAGE = 0.9

# A gain of less than this share of the source-only model's error is not worth more labels.
NEGLIGIBLE_SHARE = 0.05

# The spread of fewer errors is too uncertain to choose a model by.
FEWEST_TO_DECIDE = 10

# More points would only hide each other.
PLOTTED_ROWS = 1000


@dataclass(frozen=True, eq=False)
class ValueTotals:
    rows: int
    errors: np.ndarray  # each model's sum of absolute errors
    covered: int  # the rows whose interval holds the true value

    def __add__(self, other: "ValueTotals") -> "ValueTotals":
        sums = self.rows + other.rows, self.errors + other.errors, self.covered + other.covered
        return ValueTotals(*sums)

    def line(self, noun: str) -> str:
        said = "; the source-only model has ".join(number(e / self.rows, 3) for e in self.errors)
        return (
            f"True scores on {counted(self.rows, noun)}: mean absolute error {said}. The "
            f"{COVERAGE:.0%} intervals hold {percent(self.covered / self.rows)} of the true values."
        )


@dataclass(frozen=True, eq=False)
class ErrorSample:
    """Each model's absolute errors on a simple random sample of the target's `rows`.

    Limits are Student's t with the correction for a finite target. Absolute errors are skewed, so
    those of their mean are set on a log scale.
    """

    rows: int
    errors: np.ndarray  # (models, labelled rows)
    covered: int

    @classmethod
    def of(
        cls, rows: int, truth: np.ndarray, predicted: Predicted, limits: np.ndarray
    ) -> "ErrorSample":
        truth = truth.astype(float)
        covered = np.count_nonzero((limits[:, 0] <= truth) & (truth <= limits[:, 1]))
        return cls(rows, np.abs(np.array(predicted, dtype=float) - truth), int(covered))

    @property
    def labelled(self) -> int:
        return self.errors.shape[1]

    @property
    def totals(self) -> ValueTotals:
        return ValueTotals(self.labelled, self.errors.sum(axis=1), self.covered)

    def error(self) -> Interval:
        """The model's mean absolute error on all rows."""
        mean = float(self.errors[0].mean())
        factor = float(np.exp(self._margin(self.errors[0], self.labelled) / (mean or 1)))
        return Interval(mean, mean / factor, mean * factor)

    def gain(self, more: int = 0) -> Interval:
        """The source-only model's error less the model's, as if there were `more` labels."""
        gains = self.errors[-1] - self.errors[0]
        mean, margin = float(gains.mean()), self._margin(gains, self.labelled + more)
        return Interval(mean, mean - margin, mean + margin)

    def coverage(self) -> Interval:
        """The share of all rows whose interval holds the true value."""
        return share_interval(self.covered, Stratum(self.rows, self.labelled))

    @property
    def negligible(self) -> float:
        return NEGLIGIBLE_SHARE * self.errors[-1].mean()

    def finding(self, more: int = 0) -> Finding:
        if self.labelled + more < min(FEWEST_TO_DECIDE, self.rows):
            return "undecided"
        return decide(self.gain(more), self.negligible)

    def labels_needed(self) -> int:
        """About how many more labels would decide, if they fell as the others did."""
        return labels_to_decide(self.finding(), self.finding, self.rows - self.labelled)

    def _margin(self, errors: np.ndarray, size: int) -> float:
        if size == self.rows:
            return 0.0
        error = errors.std(ddof=1) * np.sqrt((1 - size / self.rows) / size)
        return float(stdtrit(size - 1, (1 + LEVEL) / 2) * error)


class ModelErrors(Struct):
    mean_absolute_error: float
    root_mean_squared_error: float
    bias: float  # above 0 if it predicts too high


class Scatter(Struct):
    """Predicted against true values, from 0 to 100: an SVG path for each model, and the ticks."""

    paths: list[str]
    ticks: list[tuple[float, str]]


class ValueScores(Scores, kw_only=True, tag="regression"):
    model: ModelErrors
    source_only: ModelErrors | None
    coverage: float  # the share of rows whose interval holds the true value
    scatter: Scatter


def score_values(
    truth: np.ndarray, predicted: Predicted, limits: np.ndarray, n_unlabelled: int
) -> ValueScores:
    errors = ErrorSample.of(len(truth) + n_unlabelled, truth, predicted, limits)
    finding = errors.finding() if len(predicted) > 1 else None
    if finding in ("better", "worse") and abs(errors.gain().estimate) <= errors.negligible:
        finding = "alike"
    ours, *theirs = (
        ModelErrors(float(abs(own).mean()), float(np.sqrt(np.mean(own**2))), float(own.mean()))
        for own in np.array(predicted, dtype=float) - truth
    )
    return ValueScores(
        rows=len(truth),
        left_out_unlabelled=n_unlabelled,
        text=errors.totals.line("target row"),
        finding=finding,
        model=ours,
        source_only=next(iter(theirs), None),
        coverage=errors.covered / len(truth),
        scatter=_scatter(np.array([truth, *predicted], dtype=float)),
    )


def _scatter(values: np.ndarray) -> Scatter:
    """All axes are alike, so that the diagonal is right. Outliers are drawn on the edge."""
    values = values[:, sample(values.shape[1], PLOTTED_ROWS, np.random.default_rng(0))]
    low, high = np.quantile(values, [0.01, 0.99])
    slack = (high - low) / 2 or abs(high) or 1.0
    low = max(values.min(), low - slack) - slack / 20
    high = min(values.max(), high + slack) + slack / 20

    def place(values: np.ndarray) -> list:
        return np.clip(100 * (values - low) / (high - low), 0, 100).round(1).tolist()

    power = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(power * size for size in (1, 2, 5, 10) if 5 * power * size >= high - low)
    ticks = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    true, *models = place(values)
    return Scatter(
        ["".join(f"M{x} {y}h0" for x, y in zip(true, own, strict=True)) for own in models],
        list(zip(place(ticks), (number(tick, 10) for tick in ticks), strict=True)),
    )
