"""`dasf predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dasf.cli.console import progress_bars, say, warn
from dasf.cli.options import Details, IdColumn, Ignore, Jobs, LayoutOptions, ModelFile, Scheduler


def predict(
    model: ModelFile,
    file: Annotated[
        Path, Argument(metavar="FILE", help="The file to label, or a folder of Parquet or images.")
    ],
    *,
    out: Annotated[Path, Option(metavar="CSV", help="Where to write the predictions.")],
    id_column: IdColumn = None,
    ignore: Ignore = None,
    details: Details = False,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    layout: LayoutOptions,
) -> None:
    """Label a file of any length with a saved model."""
    from dasf.workflow.predict import predict_files

    with progress_bars("Predicting") as bars:
        lines, warnings = predict_files(
            model,
            file,
            out,
            layout.checked(),
            id_column=id_column,
            ignore=ignore,
            details=details,
            jobs=jobs,
            scheduler=scheduler,
            on_rows=lambda count: bars.status(f"Predicted {count:,} rows"),
        )
    for warning in warnings:
        warn(warning)
    for line in lines:
        say(line)
    say(f"Wrote {out}.")
