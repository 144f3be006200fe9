"""`dasf fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dasf.cli.console import say
from dasf.cli.options import ColumnOptions, Files, FitOptions, LayoutOptions, Method, TargetLabels


def fit(
    files: Files,
    *,
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for predictions.csv, model.dasf, report.html and summary.json.",
        ),
    ],
    method: Annotated[Method, Option(help="How to learn; auto needs no tuning.")] = Method.AUTO,
    target_labels: TargetLabels = None,
    settings: FitOptions,
    columns: ColumnOptions,
    layout: LayoutOptions,
) -> None:
    """Learn from a source, label the target, and report on it."""
    from dasf.cli.fitting import fit_and_tell, make_request
    from dasf.workflow.run import OUTPUTS

    fit_and_tell(make_request(files, target_labels, settings, columns, layout), method.value, out)
    say()
    say(f"Wrote {', '.join(OUTPUTS)} in {out}.")
