"""Fit one method on one task, and keep its score, size and time."""

import argparse
import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed

from benchmarks.cache import cached
from benchmarks.suite import Case, suite_mean
from dasf.utils.parallel import single_threaded


@dataclass(frozen=True)
class Result:
    """`seconds` is processor time on one core.

    The default also has a `verdict`, and a `gain` over its source-only labels on the given rows.
    """

    score: float
    size: int
    seconds: float
    verdict: str | None = None
    gain: float | None = None


def arguments(description: str, *, data: bool = True) -> argparse.ArgumentParser:
    """The options that benchmarks share."""
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder of FAMILY/DOMAIN.npz files")
    parser.add_argument("--jobs", type=int, default=1, help="tasks to run at once")
    return parser


def run(
    method: str, make: Callable[[], Any], cases: list[Case], data: Path | None, jobs: int = 1
) -> dict[Case, Result]:
    """Measure `make()`, a classifier with dasf's `fit` and `n_landmarks_`, on each case."""
    stored = Parallel(jobs)(delayed(_cached)(method, make, case, data) for case in cases)
    return {case: Result(**values) for case, values in zip(cases, stored, strict=True)}


def mean(results: dict[Case, Result], field: str = "score", **where: Any) -> float:
    """The suite mean of a field, over the cases whose attributes match `where`."""
    return suite_mean(
        {
            case: getattr(result, field)
            for case, result in results.items()
            if all(getattr(case, name) == value for name, value in where.items())
        }
    )


def _cached(method: str, make: Callable[[], Any], case: Case, data: Path | None) -> dict:
    def measure() -> dict:
        task, model = case.load(data), make()
        with single_threaded():
            start = time.process_time()
            model.fit(task.X_source, task.y_source, X_target=task.X_target)
            seconds = time.process_time() - start
            predicted = model.predict(task.X_test)
        found = {
            "score": task.score(predicted),
            "size": int(model.n_landmarks_),
            "seconds": seconds,
        }
        if hasattr(model, "adaptation_") and case.suite != "moons":
            account, given = model.adaptation_, slice(task.X_target.shape[0])
            gain = task.score(predicted, given) - task.score(account.source_only_labels, given)
            found |= {"verdict": account.verdict, "gain": gain}
        return found

    return cached(method, astuple(case), measure)
