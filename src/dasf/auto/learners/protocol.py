"""What a learner of the source takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dasf.auto.settings import Settings
from dasf.auto.subsamples import Subsample
from dasf.core.rows import Rows


@dataclass(frozen=True, eq=False)
class Source:
    """All source rows, and the subsample on whose source rows learners are validated."""

    X: Rows
    y: np.ndarray
    weights: np.ndarray
    subsample: Subsample
    seed: int


@dataclass(frozen=True, eq=False)
class Fitted:
    """Scores for each class, like log-odds but not yet calibrated."""

    scores: Callable[[Rows], np.ndarray]
    held_out: np.ndarray  # of the subsample's source rows, each by a model that did not see it
    importances: np.ndarray | None = None  # of the columns


Learner = Callable[[Source, Settings], Fitted]
