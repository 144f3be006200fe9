"""The record of one pass through Algorithm 1's loop."""

from dataclasses import dataclass, field

import numpy as np

from dasf.core.model import Calibrated


@dataclass(frozen=True, eq=False)
class Iteration:
    """What one iteration of `DASFClassifier` chose, and how it scored.

    Attributes
    ----------
    penalty, pair_penalty : float
        Lambda and beta, on the scale of this iteration's similarity.
    pair_set : str
        Which rows were matched: "all", "low margin", or "given" by the user.
    pairs : ndarray of shape (n_pairs, 2)
        The index of a source row and of a target row, each counted within its domain.
    nu : float
        The estimate of nu, `source_error + target_error`: from 0 to 2, and lower is better.
    source_error, target_error : float
        The reverse classifier's cross-validated errors on the source and the self-labelled target.
    label_error : float or None
        The classifier's cross-validated error on the target rows that have a label, if any has.
    n_landmarks : int
        The landmarks left after this iteration.
    """

    penalty: float
    pair_penalty: float
    pair_set: str
    pairs: np.ndarray = field(repr=False)
    nu: float
    source_error: float
    target_error: float
    label_error: float | None
    n_landmarks: int


@dataclass(frozen=True, eq=False)
class SolvedIteration(Iteration):
    """An iteration with its classifier, which the estimator and the diagnostics need."""

    learned: Calibrated = field(repr=False)  # on all of the first iteration's landmarks
    costs: np.ndarray = field(repr=False)  # of the space that it was solved in
