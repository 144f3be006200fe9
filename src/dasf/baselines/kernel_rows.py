"""From the domains to kernel problems, and from machines to the landmark model."""

from dataclasses import dataclass

import numpy as np
from joblib import effective_n_jobs

from dasf.baselines.machine import KernelProblem, Machine
from dasf.core.domains import UNKNOWN, Domains
from dasf.core.model import LandmarkModel, Projection
from dasf.core.rows import Rows, stack
from dasf.core.similarity import Similarity, squared_distances
from dasf.utils.memory import require_memory


@dataclass(frozen=True, eq=False)
class KernelRows:
    """The source rows, then the labelled target rows, then the unlabelled ones."""

    X: Rows
    y: np.ndarray
    n_source: int
    class_weight: np.ndarray
    distances: np.ndarray  # squared, between all rows

    @classmethod
    def gather(cls, domains: Domains, *, unlabelled: bool, n_jobs: int | None) -> "KernelRows":
        """Stack the labelled rows and, if asked, the unlabelled; refuse more than memory holds."""
        target = domains.labelled
        if unlabelled:
            target = np.concatenate([target, np.flatnonzero(domains.y_target == UNKNOWN)])
        n_rows = domains.n_source + len(target)
        # At most one job runs for each class, or for each of the three costs that are tried.
        jobs = min(effective_n_jobs(n_jobs), max(domains.n_classes, 3))
        # The distances, the kernel, and two copies while each job cuts out its training rows.
        require_memory(
            (2 + 2 * jobs) * n_rows**2,
            f"A support vector machine on {n_rows:,} rows",
            f"Give it fewer rows{' or fewer jobs' if jobs > 1 else ''}, or use the default method, "
            "whose memory is in proportion to the rows.",
        )
        X = stack([domains.X_source, domains.X_target[target]])
        y = np.concatenate([domains.y_source, domains.y_target[target]])
        return cls(X, y, domains.n_source, domains.class_weight, squared_distances(X, X))

    @property
    def n_labelled(self) -> int:
        return int(np.count_nonzero(self.y != UNKNOWN))

    def problem(self, gamma: float, *, unlabelled: bool = True) -> KernelProblem:
        """The rows, or only the labelled ones, under the Gaussian kernel of this `gamma`."""
        n_rows = len(self.y) if unlabelled else self.n_labelled
        kernel = -gamma * self.distances[:n_rows, :n_rows]
        np.exp(kernel, out=kernel)
        y = self.y[:n_rows]
        weights = np.where(y == UNKNOWN, 0.0, self.class_weight[y])
        source, anchors, pool = np.split(np.arange(n_rows), [self.n_source, self.n_labelled])
        return KernelProblem(kernel, y, weights, source, anchors, pool, len(self.class_weight))

    def model(self, machines: list[Machine], gamma: float) -> LandmarkModel:
        """The landmark model of `machines`, in which equal support vectors are one landmark."""
        first_equal = self.distances.argmin(axis=1)
        coef = np.array([np.bincount(first_equal, m.coef, len(self.y)) for m in machines])
        intercept = np.array([machine.intercept for machine in machines])
        projection = Projection.plain(Similarity("gaussian", gamma=gamma), self.X)
        return LandmarkModel(projection, coef, intercept)
