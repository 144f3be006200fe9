"""A regression's true scores, and its plot of predicted against true values."""

from dataclasses import dataclass

import numpy as np

from dasf.core.rows import sample
from dasf.core.value_sampling import Errors
from dasf.report.study import Outcomes, Study
from dasf.report.wording import number, true_errors
from dasf.utils.errors import counted

# More points would only hide each other.
PLOTTED_ROWS = 1000


@dataclass(frozen=True)
class ModelErrors:
    """One model's errors, in the outcome's units. `bias` is above 0 if it predicts too high."""

    mean_absolute_error: float
    root_mean_squared_error: float
    bias: float

    @classmethod
    def of(cls, errors: np.ndarray) -> "ModelErrors":
        return cls(
            float(np.abs(errors).mean()), float(np.sqrt(np.mean(errors**2))), float(errors.mean())
        )


@dataclass(frozen=True)
class ValueScores:
    """Both models against the target's true values."""

    rows: int
    left_out_given: int
    left_out_unlabelled: int
    model: ModelErrors
    source_only: ModelErrors | None
    coverage: float  # the share of rows whose interval holds the true value

    @property
    def line(self) -> str:
        """The scores for a terminal."""
        errors = [one.mean_absolute_error for one in (self.model, self.source_only) if one]
        return true_errors(counted(self.rows, "target row"), errors, self.coverage)


@dataclass(frozen=True)
class Scatter:
    """Points of true and predicted values for each model, and ticks, all from 0 to 100."""

    points: dict[str, list[list[float]]]
    ticks: list[tuple[float, str]]


@dataclass(frozen=True, eq=False)
class Scored:
    scores: ValueScores
    errors: Errors
    scatter: Scatter


def score_values(study: Study, outcomes: Outcomes, *, adapted: bool) -> Scored | None:
    """Score the target rows whose value is known and was not given to the fit, if there are any."""
    if study.target.labels is None:
        return None
    truth = np.asarray(study.target.labels, dtype=float)
    rows = np.flatnonzero(~np.isnan(truth) & ~study.given)
    if len(rows) == 0:
        return None
    truth, ours, free = truth[rows], outcomes.predicted[rows], int(np.sum(~study.given))
    theirs = outcomes.source_only[rows] if adapted and outcomes.source_only is not None else None
    limits = study.uncertainty[rows]
    errors = Errors.of(free, truth, ours, ours if theirs is None else theirs, limits)
    scores = ValueScores(
        rows=len(rows),
        left_out_given=int(study.given.sum()),
        left_out_unlabelled=free - len(rows),
        model=ModelErrors.of(ours - truth),
        source_only=None if theirs is None else ModelErrors.of(theirs - truth),
        coverage=errors.covered / len(rows),
    )
    models = {"This model": ours} | ({} if theirs is None else {"Source-only": theirs})
    return Scored(scores, errors, _scatter(truth, models))


def _scatter(truth: np.ndarray, models: dict[str, np.ndarray]) -> Scatter:
    """All axes are alike, so that the diagonal is right. Wild points are drawn on the edge."""
    rows = sample(len(truth), PLOTTED_ROWS, np.random.default_rng(0))
    every = np.concatenate([truth[rows], *(own[rows] for own in models.values())])
    low, high = np.quantile(every, [0.01, 0.99])
    slack = (high - low) / 2 or abs(high) or 1.0
    low, high = (
        max(every.min(), low - slack) - slack / 20,
        min(every.max(), high + slack) + slack / 20,
    )

    def place(values: np.ndarray) -> np.ndarray:
        return np.clip(100 * (values - low) / (high - low), 0, 100).round(1)

    power = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(power * size for size in (1, 2, 5, 10) if 5 * power * size >= high - low)
    marks = step * np.arange(np.ceil(low / step), np.floor(high / step) + 1)
    return Scatter(
        {name: place(np.c_[truth, own][rows]).tolist() for name, own in models.items()},
        [(float(place(mark)), number(mark, 10)) for mark in marks],
    )
