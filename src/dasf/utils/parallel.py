"""Independent pieces of a fit, run through joblib, each on one thread of BLAS."""

import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cache, partial
from typing import TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from dasf.utils.progress import track

T = TypeVar("T")
R = TypeVar("R")


class _SharedLimit:
    """A limit on BLAS that lasts until the last of its holders leaves.

    threadpoolctl lets only the thread that set such a limit lift it, so it has a thread of its own.
    """

    def __init__(self) -> None:
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                keeper, limit = self._undo.enter_context(ThreadPoolExecutor(1)), ExitStack()
                keeper.submit(lambda: limit.enter_context(_blas().limit(limits=1))).result()
                self._undo.callback(lambda: keeper.submit(limit.close).result())
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._undo.close()


_shared_limit = _SharedLimit()


@contextmanager
def single_threaded() -> Iterator[None]:
    """Hold BLAS to one thread, and drop its false warnings.

    `n_jobs` then never oversubscribes the cores, and sums are taken in one order, so a seed gives
    the same model however the work is spread.
    """
    with quiet_products(), ExitStack() as limits:
        limits.enter_context(_shared_limit)
        # Some libraries have a limit for each thread, and the caller may have set one of its own.
        if any(library["num_threads"] > 1 for library in _blas().info()):
            limits.enter_context(_blas().limit(limits=1))
        yield


def one_openmp_thread() -> AbstractContextManager[object]:
    """Hold scikit-learn's own threads to one, so that its sums too are taken in one order."""
    return _openmp().limit(limits=1)


def parallel_map(
    function: Callable[[T], R],
    items: Iterable[T],
    n_jobs: int | None,
    description: str | None = None,
    total: int | None = None,
    prefer: str = "threads",
) -> list[R]:
    """Return `function` of each item, in order; report progress if there is a `description`.

    Threads are preferred, since BLAS and the solver release the GIL. `joblib.parallel_config`
    can name another back end, so `function` must be picklable and free of side effects.
    If their `total` is given, items are made only as they are needed.
    """
    if total is None:
        total = len(items := list(items))
    run = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
    # joblib would scatter a bare array to one Dask worker, and lose it with that worker.
    results = run(delayed(_call)(partial(function, item)) for item in items)
    return list(track(results, description, total) if description else results)


def streaming_map(
    function: Callable[[T], R], items: Iterable[T], n_jobs: int | None
) -> Iterator[R]:
    """Yield `function` of each item in order, from threads that keep only a few items ahead."""
    n_jobs, pending = n_jobs or cpu_count(), deque[Future[R]]()
    # Only the shared limit: a generator may be closed in another thread than it began in.
    with _shared_limit, ThreadPoolExecutor(n_jobs) as pool:
        for item in items:
            pending.append(pool.submit(_call, partial(function, item)))
            if len(pending) > n_jobs or n_jobs == 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _call(job: Callable[[], R]) -> R:
    with single_threaded():
        return job()


@cache
def _blas() -> ThreadpoolController:
    # A controller sees only the libraries loaded before it, and SciPy brings its own BLAS.
    import scipy.linalg  # noqa: F401

    return ThreadpoolController().select(user_api="blas")


@cache
def _openmp() -> ThreadpoolController:
    import sklearn  # noqa: F401

    return ThreadpoolController().select(user_api="openmp")


def quiet_products() -> AbstractContextManager[object]:
    """In this thread, keep every warning of an invalid value but those of matrix products.

    With AVX-512, OpenBLAS's float32 product of length 5 also computes on leftover memory. The
    result is right, but now and then NumPy warns. A product that truly makes a NaN was given an
    infinity, and the overflow or division that made it has a warning of its own.
    """
    if np.geterr()["invalid"] != "warn" or np.geterrcall() is not None:
        return nullcontext()  # the caller has chosen otherwise
    return np.errstate(invalid="log", call=_Log())


class _Log:
    # Unlike a warnings filter, NumPy's log is safe in threads.
    def write(self, message: str) -> None:
        message = message.removeprefix("Warning: ").strip()
        if not message.endswith((" in matmul", " in dot")):
            warnings.warn(message, RuntimeWarning, stacklevel=2)
