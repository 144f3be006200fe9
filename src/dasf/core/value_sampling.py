"""The statistics of a regression's audit: a simple random sample, without replacement.

Limits are Student's t with the correction for a finite target. Absolute errors are skewed, so those
of their mean are set on a log scale.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from dasf.core.metrics import n_covered
from dasf.core.sampling import (
    LEVEL,
    Choice,
    Interval,
    Stratum,
    choose,
    labels_to_decide,
    share_interval,
)

# A gain of less than this share of the source-only model's error is not worth more labels.
NEGLIGIBLE_SHARE = 0.05

# The spread of fewer errors is too uncertain to choose a model by.
FEWEST_AUDITED = 10


@dataclass(frozen=True, eq=False)
class Errors:
    """Each model's absolute error on two or more of the target's `rows`."""

    rows: int
    ours: np.ndarray
    theirs: np.ndarray
    covered: int  # of those, the rows whose interval holds the true value

    @classmethod
    def of(
        cls, rows: int, truth: np.ndarray, ours: np.ndarray, theirs: np.ndarray, limits: np.ndarray
    ) -> "Errors":
        """From the labelled rows' values, each model's predictions, and the model's intervals."""
        return cls(rows, np.abs(ours - truth), np.abs(theirs - truth), n_covered(truth, limits))

    @property
    def labelled(self) -> int:
        return len(self.ours)

    def error(self) -> Interval:
        """The model's mean absolute error on all rows."""
        mean = float(self.ours.mean())
        factor = float(np.exp(self._reach(self.ours, self.labelled) / (mean or 1)))
        return Interval(mean, mean / factor, mean * factor)

    def gain(self, more: int = 0) -> Interval:
        """The source-only model's error less the model's, as if there were `more` labels."""
        gains = self.theirs - self.ours
        mean, reach = float(gains.mean()), self._reach(gains, self.labelled + more)
        return Interval(mean, mean - reach, mean + reach)

    def coverage(self) -> Interval:
        """The share of all rows whose interval holds the true value."""
        return share_interval(self.covered, Stratum(self.rows, self.labelled))

    def choice(self, more: int = 0) -> Choice:
        """The model to use."""
        if self.labelled + more < min(FEWEST_AUDITED, self.rows):
            return "undecided"
        return choose(self.gain(more), NEGLIGIBLE_SHARE * self.theirs.mean())

    def labels_needed(self) -> int:
        """About how many more labels would settle the choice, if they fell as the others did."""
        return labels_to_decide(self.choice(), self.choice, self.rows - self.labelled)

    def _reach(self, sample: np.ndarray, size: int) -> float:
        if size == self.rows:
            return 0.0
        error = sample.std(ddof=1) * np.sqrt((1 - size / self.rows) / size)
        return float(stdtrit(size - 1, (1 + LEVEL) / 2) * error)
