"""`dasf fit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dasf.cli.options import Columns, Effort, Files, Layout, Method, TargetLabels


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
    effort: Effort,
    columns: Columns,
    layout: Layout,
) -> None:
    """Learn from a source, label the target, and report on it."""
    from dasf.cli.fitting import run_fit

    run_fit(files, out, method, target_labels, effort, columns, layout)
