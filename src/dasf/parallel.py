"""Independent pieces of a fit, run through joblib."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from dasf.progress import track

T = TypeVar("T")
R = TypeVar("R")


def single_threaded() -> AbstractContextManager[object]:
    """Hold BLAS and OpenMP to one thread.

    `n_jobs` then never oversubscribes the cores, and sums are taken in one order, so a seed gives
    the same model however the work is spread.
    """
    return _controller().limit(limits=1)


def parallel_map(
    function: Callable[[T], R],
    items: Sequence[T],
    n_jobs: int | None,
    description: str | None = None,
) -> list[R]:
    """Return `function` of each item, in order; report progress if there is a `description`.

    Threads are preferred, since BLAS and the solver release the GIL. `joblib.parallel_config`
    can name another back end, so `function` must be picklable and free of side effects.
    """
    run = Parallel(n_jobs=n_jobs, prefer="threads", return_as="generator")
    results = run(delayed(_call)(function, item) for item in items)
    return list(track(results, description, len(items)) if description else results)


def _call(function: Callable[[T], R], item: T) -> R:
    with single_threaded():
        return function(item)


@cache
def _controller() -> ThreadpoolController:
    # A controller sees only the libraries loaded before it: these bring BLAS and OpenMP.
    import scipy.linalg  # noqa: F401
    import sklearn.cluster  # noqa: F401

    return ThreadpoolController()
