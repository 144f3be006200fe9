"""The choice of C and gamma by cross-validation on the labelled rows."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dasf.baselines.kernel_rows import KernelRows
from dasf.baselines.machine import KernelProblem, accuracy, one_against_rest, scores_of, supervised
from dasf.core.calibration import fit_temperature
from dasf.core.folds import assign_folds
from dasf.core.similarity import typical_distance
from dasf.utils.parallel import parallel_map
from dasf.utils.progress import track

# The customary coarse grid. Gamma is in units of 1 / the median squared distance.
COSTS = (1.0, 10.0, 100.0)
GAMMAS = (0.25, 1.0, 4.0)
FOLDS = 3


@dataclass(frozen=True)
class Setting:
    """A cost and a kernel, with the accuracy and the temperature of their held-out scores."""

    C: float
    gamma: float
    accuracy: float
    temperature: float


def rank_settings(
    sample: KernelRows,
    C: float | None,
    gamma: float | None,
    rng: np.random.Generator,
    n_jobs: int | None,
) -> list[Setting]:
    """Return each gamma with its best C, best first; ties go to the smoother machine."""
    n_rows = sample.n_labelled
    unit = 1 / typical_distance(sample.distances[:n_rows, :n_rows])
    gammas = [unit * multiple for multiple in GAMMAS] if gamma is None else [float(gamma)]
    costs = COSTS if C is None else [float(C)]
    folds = assign_folds(sample.y[:n_rows], FOLDS, rng)
    best = []
    for value in track(gammas, "Cross-validating the SVM", len(gammas)):
        validate = partial(_validate, sample.problem(value, unlabelled=False), folds, value)
        best.append(max(parallel_map(validate, costs, n_jobs), key=lambda s: s.accuracy))
    return sorted(best, key=lambda setting: -setting.accuracy)


def _validate(problem: KernelProblem, folds: np.ndarray, gamma: float, C: float) -> Setting:
    parts = []
    for fold in range(FOLDS):
        training = replace(problem, weights=problem.weights * (folds != fold))
        parts.append(scores_of(one_against_rest(partial(supervised, C=C), training)))
    held_out = np.array(parts)[folds, np.arange(len(folds))]
    score = accuracy(held_out, problem.y, problem.weights)
    return Setting(C, gamma, score, fit_temperature(held_out, problem.y))
