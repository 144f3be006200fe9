"""The terminal. Users' text is shown as text: never as markup, and never as control codes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING

from dasf.progress import Step, listening

if TYPE_CHECKING:
    from rich.console import Console


def plain(value: object) -> str:
    """`value` with each character that a terminal would act on, or hide, spelled out."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def say(text: str = "", style: str | None = None) -> None:
    """Print one line."""
    _console().print(plain(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    """Print a warning on standard error."""
    _console(stderr=True).print(f"Warning: {plain(text)}", style="yellow", soft_wrap=True)


def fail(text: str) -> None:
    """Print an error on standard error."""
    _console(stderr=True).print(f"Error: {plain(text)}", style="red", soft_wrap=True)


def show_table(
    header: Sequence[object], rows: Iterable[Sequence[object]], title: str | None = None
) -> None:
    """Print a table. A column of figures is aligned to the right."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    cells = [[plain(cell) for cell in row] for row in rows]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        figures = all(not row[place].strip("0123456789+-.,%e") for row in cells)
        table.add_column(Text(plain(name)), justify="right" if figures else "left", overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    if title is not None:
        say(title, style="bold")
    _console().print(table)


@contextmanager
def progress_bars() -> Iterator[Callable[[str], None]]:
    """In a terminal, show a bar for each stage under way. Yields a setter for the top line."""
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    console = _console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    top = bars.add_task("Working", total=None)
    stages: dict[str, TaskID] = {}
    lock = Lock()

    def show(step: Step) -> None:
        with lock:  # steps come from worker threads too
            if step.description not in stages:
                stages[step.description] = bars.add_task(f"  {plain(step.description)}", total=None)
            if step.done >= step.total:
                bars.remove_task(stages.pop(step.description))
            elif step.total > 1:
                bars.update(stages[step.description], completed=step.done, total=step.total)

    with bars, listening(show):
        yield lambda text: bars.update(top, description=plain(text))


def _console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
