"""What the commands that fit share: their request, and what they print on the way."""

from functools import partial
from pathlib import Path

from dasf.cli.command import as_flag, run_words, shell_word
from dasf.cli.console import Bars, progress_bars, say, say_result, warn
from dasf.cli.options import ColumnOptions, FitOptions, LayoutOptions
from dasf.encode.roles import Roles
from dasf.report.verdict import result_lines
from dasf.utils.errors import Phrase, spelled
from dasf.workflow.fit import run_fit
from dasf.workflow.request import Request
from dasf.workflow.run import Run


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
    rest = dict(vars(settings))
    return Request(files[:-1], files[-1], *given, given_task=rest.pop("task"), **rest)


def fit_and_tell(request: Request, method: str, out: Path, *, overwrite: bool = False) -> Run:
    """Fit, print the result and the next step, and return the run."""
    with progress_bars(f"Fitting {method}") as bars:
        run = run_fit(
            request, method, out, partial(tell_warning, bars), as_flag, overwrite=overwrite
        )
    names = run_words(out, request.target, request.layout.of_file(len(request.sources)))
    if request.target_labels is not None:
        names["sheet"] = shell_word(request.target_labels)
    say_result(result_lines(run.report.audit or run.report.result, as_flag, **names))
    say()
    for line in run.facts:
        say(line)
    return run


def tell_warning(bars: Bars, warning: Phrase) -> None:
    """Print a warning while the bars are up."""
    with bars.paused():
        warn(spelled(warning, as_flag))
