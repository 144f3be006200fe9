"""`dasf fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from dasf.cli.console import say
from dasf.cli.options import (
    ColumnOptions,
    Details,
    Files,
    FitOptions,
    LayoutOptions,
    Method,
    Overwrite,
    TargetLabels,
    named_shares,
)


def fit(
    files: Files,
    *,
    out: Annotated[
        Path,
        Option(
            metavar="DIR",
            help="The folder for the predictions, the models, the report and its summary.",
        ),
    ],
    method: Annotated[Method, Option(help="How to learn; auto needs no tuning.")] = Method.AUTO,
    batch: Annotated[
        str | None, Option(metavar="COLUMN", help="Adapt to each of its runs or sites separately.")
    ] = None,
    target_labels: TargetLabels = None,
    proportion: Annotated[
        list[str] | None,
        Option(metavar="CLASS=SHARE", help="A class's known share of the target. Repeatable."),
    ] = None,
    details: Details = False,
    overwrite: Overwrite = False,
    settings: FitOptions,
    columns: ColumnOptions,
    layout: LayoutOptions,
) -> None:
    """Learn from a source, label the target, and report on it."""
    from dasf.cli.fitting import fit_and_tell, make_request
    from dasf.workflow.run_folder import AUDIT, OUTPUTS

    request = make_request(files, target_labels, settings, columns, layout)
    shares = None if proportion is None else named_shares("proportion", proportion)
    roles = replace(request.roles, batch=batch)
    request = replace(request, roles=roles, proportions=shares, details=details)
    fit_and_tell(request, method.value, out, overwrite=overwrite)
    say(f"Wrote {', '.join(name for name in (*OUTPUTS, AUDIT) if (out / name).exists())} in {out}.")
