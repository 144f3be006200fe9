"""`dasf compare`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dasf.cli.options import Columns, Effort, Files, Layout, Method, TargetLabels


def compare(
    files: Files,
    *,
    out: Annotated[Path | None, Option(metavar="CSV", help="Save the table here too.")] = None,
    method: Annotated[
        list[Method] | None, Option(help="A method to run. Repeatable.", show_default="all")
    ] = None,
    target_labels: TargetLabels = None,
    effort: Effort,
    columns: Columns,
    layout: Layout,
) -> None:
    """Run all the methods on your files, side by side."""
    from dasf.cli.comparing import run_comparison

    methods = list(dict.fromkeys(method or Method))
    run_comparison(files, out, methods, target_labels, effort, columns, layout)
