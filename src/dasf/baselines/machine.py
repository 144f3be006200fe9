"""Support vector machines on a precomputed kernel, one class against the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.svm import SVC

from dasf.core.model import best_class, output_classes
from dasf.utils.parallel import parallel_map

# libsvm stops when the margins are this exact, so smaller differences between scores mean nothing.
TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class KernelProblem:
    """Rows that are addressed by their place in one kernel matrix."""

    kernel: np.ndarray
    y: np.ndarray  # each row's class code, or its sign in a two-sided problem
    weights: np.ndarray  # each row's multiple of C; 0 for a row without a label
    source: np.ndarray  # indices of labelled rows from the source
    anchors: np.ndarray  # indices of labelled rows from the target
    pool: np.ndarray  # indices of the rows without a label
    n_classes: int

    @property
    def labelled(self) -> np.ndarray:
        return np.concatenate([self.source, self.anchors])

    def against_rest(self, code: int) -> "KernelProblem":
        """The two-sided problem in which the class `code` is +1 and every other is -1."""
        return replace(self, y=np.where(self.y == code, 1, -1), n_classes=2)

    def side_weight(self, sign: int) -> float:
        """The weight of a self-labelled row: the mean over the labelled rows on its side."""
        rows = self.labelled[self.y[self.labelled] == sign]
        return float(self.weights[rows].mean()) if len(rows) else 0.0


@dataclass(frozen=True, eq=False)
class Machine:
    """A classifier whose `scores` on a problem's rows are `kernel @ coef + intercept`."""

    coef: np.ndarray  # one for each row; 0 unless the row is a support vector
    intercept: float
    scores: np.ndarray


Method = Callable[[KernelProblem], Machine]


def train(kernel: np.ndarray, signs: np.ndarray, costs: np.ndarray) -> Machine:
    """Fit an SVM to the rows whose cost is above 0; it is constant if they are all on one side."""
    rows, coef = np.flatnonzero(costs), np.zeros(len(costs))
    sides = np.unique(signs[rows])
    if len(sides) < 2:
        intercept = float(sides.sum())
        return Machine(coef, intercept, coef + intercept)
    block = kernel if len(rows) == len(kernel) else kernel[rows].take(rows, axis=1)
    # The seed is unused, but without one SVC draws from NumPy's global generator.
    svc = SVC(kernel="precomputed", tol=TOLERANCE, shrinking=False, random_state=0)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        svc.fit(block, signs[rows], sample_weight=costs[rows])
    coef[rows[svc.support_]] = svc.dual_coef_[0]
    intercept = float(svc.intercept_[0])
    return Machine(coef, intercept, kernel @ coef + intercept)


def supervised(problem: KernelProblem, C: float) -> Machine:
    """The SVM of the labelled rows alone."""
    return train(problem.kernel, problem.y, C * problem.weights)


def one_against_rest(
    method: Method,
    problem: KernelProblem,
    n_jobs: int | None = None,
    description: str | None = None,
) -> list[Machine]:
    """Run a two-sided method once for each output of the landmark model."""
    outputs = output_classes(problem.n_classes)
    return parallel_map(partial(_run, method, problem), outputs, n_jobs, description)


def scores_of(machines: list[Machine]) -> np.ndarray:
    """The scores of every row, of shape (rows, outputs)."""
    return np.column_stack([machine.scores for machine in machines])


def accuracy(scores: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """The weighted share of rows whose scores predict their class."""
    return float(np.average(best_class(scores) == y, weights=weights))


def _run(method: Method, problem: KernelProblem, code: int) -> Machine:
    return method(problem.against_rest(code))
