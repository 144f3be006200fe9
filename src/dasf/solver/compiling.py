"""How the kernels are compiled, cached and announced."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from pickle import UnpicklingError
from typing import Any

import numba
from numba.core import event
from numba.extending import register_jitable

from dasf.utils.progress import stage

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
ARITHMETIC: dict[str, Any] = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and keep the code on disk if any folder allows it."""
    try:
        compiled = numba.njit(cache=True, nogil=True, **ARITHMETIC)(function)
    except RuntimeError:  # neither the install folder nor the user's cache can be written
        return numba.njit(nogil=True, **ARITHMETIC)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except (EOFError, UnpicklingError):  # a cache file was cut short, as by a full disk
            compiled.recompile()  # which first empties the cache
            return compiled(*arguments)

    return call


def step(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a function that only kernels call; it compiles faster, having no entry from Python."""
    return register_jitable(**ARITHMETIC)(function)


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Report one stage, from the block's first compilation (if it has any) to its end."""
    with ExitStack() as stack, event.install_listener("numba:compile", _Announcer(stack)):
        yield


class _Announcer(event.Listener):
    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._announced = stack, False

    def on_start(self, _: event.Event) -> None:
        if not self._announced:
            self._announced = True
            self._stack.enter_context(stage("Compiling the solver (first run only)"))

    def on_end(self, _: event.Event) -> None:
        """More kernels may follow, so the stage stays open."""
