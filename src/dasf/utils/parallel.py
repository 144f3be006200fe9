"""Independent pieces of a fit, run through joblib."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from dasf.utils.progress import track

T = TypeVar("T")
R = TypeVar("R")

_lock = threading.Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS to one thread.

    `n_jobs` then never oversubscribes the cores, and sums are taken in one order, so a seed gives
    the same model however the work is spread. The limit is the whole process's, so only the last
    thread to leave lifts it.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_blas().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


def one_openmp_thread() -> AbstractContextManager[object]:
    """Hold scikit-learn's own threads to one, so that its sums too are taken in one order."""
    return _openmp().limit(limits=1)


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
def _blas() -> ThreadpoolController:
    # A controller sees only the libraries loaded before it, and SciPy brings its own BLAS.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@cache
def _openmp() -> ThreadpoolController:
    import sklearn  # noqa: F401

    return ThreadpoolController().select(user_api="openmp")
