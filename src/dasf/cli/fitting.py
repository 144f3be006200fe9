"""What the commands that fit share: their request, and what they print on the way."""

from functools import partial
from pathlib import Path

from dasf.cli.command import as_flag
from dasf.cli.console import Bars, progress_bars, say, warn
from dasf.cli.options import ColumnOptions, FitOptions, LayoutOptions
from dasf.encode.inference import Roles
from dasf.utils.errors import counted, spelled
from dasf.workflow.dataset import Dataset
from dasf.workflow.fit import run_fit
from dasf.workflow.reading import reading_lines
from dasf.workflow.request import Request


def make_request(
    files: list[Path],
    target_labels: Path | None,
    settings: FitOptions,
    columns: ColumnOptions,
    layout: LayoutOptions,
) -> Request:
    """The last of `files` is the target."""
    roles = dict(vars(columns))
    similar, id_column = roles.pop("similar_labels"), roles.pop("id_column")
    given = Roles.given(id=id_column, **roles), layout.checked(), similar, target_labels
    return Request(files[:-1], files[-1], *given, **vars(settings))


def fit_and_tell(request: Request, method: str, out: Path) -> None:
    """Fit, and say what happened."""
    with progress_bars(f"Fitting {method}") as bars:
        run = run_fit(request, method, out, partial(tell_reading, bars), as_flag)
    headline, *lines = str(run).split("\n")
    say()
    say(headline, "bold")
    for line in lines:
        say(line)


def tell_reading(bars: Bars, data: Dataset) -> None:
    """Print the account of reading, and its warnings."""
    with bars.paused():
        for line in reading_lines(data):
            say(line)
        if data.given is not None:
            say(f"Learning from {counted(data.is_given.sum(), 'target label')} too.")
        for warning in data.notes.warnings:
            warn(spelled(warning, as_flag))
