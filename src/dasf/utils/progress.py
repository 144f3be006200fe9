"""How long work tells whoever is listening how far it has got."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Step:
    """`done` of `total` parts of a stage are finished; the stage ends when the two are equal."""

    description: str
    done: int
    total: int


Listener = Callable[[Step], None]

# Not a context variable: worker threads report too.
_listeners: list[Listener] = []

_silent = ContextVar("silent", default=False)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send every step to `listener` while the block runs."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@contextmanager
def silently() -> Iterator[None]:
    """Report none of this thread's steps, as when several like it are at work."""
    token = _silent.set(True)
    try:
        yield
    finally:
        _silent.reset(token)


def print_step(step: Step) -> None:
    """The listener behind `verbose=True`: one line as each stage begins."""
    if step.done == 0:
        print(f"[dasf] {step.description}", file=sys.stderr)


def track(items: Iterable[T], description: str, total: int) -> Iterator[T]:
    """Yield `items`, reporting each as one part of a stage."""
    _report(Step(description, 0, total))
    for done, item in enumerate(items, start=1):
        yield item
        _report(Step(description, done, total))


def track_slow(items: Sequence[T], description: str) -> Iterable[T]:
    """`track` for work of minutes, which shows a bar of its own if nobody is listening."""
    if _listeners or len(items) < 2:
        return track(items, description, len(items)) if items else items
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    hidden = not (console.is_terminal or console.is_jupyter)
    return progress.track(items, description, console=console, transient=True, disable=hidden)


@contextmanager
def stage(description: str) -> Iterator[None]:
    """Report the block as a stage of one part."""
    _report(Step(description, 0, 1))
    try:
        yield
    finally:
        _report(Step(description, 1, 1))


def _report(step: Step) -> None:
    for listener in () if _silent.get() else tuple(_listeners):
        listener(step)
