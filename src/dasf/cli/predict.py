"""`dasf predict`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dasf.cli.console import progress_bars, say, warn
from dasf.cli.options import IdColumn, Ignore, Jobs, LayoutOptions, ModelFile, Scheduler


def predict(
    model: ModelFile,
    file: Annotated[
        Path, Argument(metavar="FILE", help="The file to label, or a folder of Parquet files.")
    ],
    *,
    out: Annotated[Path, Option(metavar="CSV", help="Where to write the predictions.")],
    id_column: IdColumn = None,
    ignore: Ignore = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    layout: LayoutOptions,
) -> None:
    """Label a file of any length with a saved model."""
    from dasf.workflow.predict import predict_files

    with progress_bars("Predicting") as bars:
        tally = predict_files(
            model,
            file,
            out,
            layout.checked(),
            id_column=id_column,
            ignore=ignore,
            jobs=jobs,
            scheduler=scheduler,
            on_rows=lambda count: bars.status(f"Predicted {count:,} rows"),
        )
    for line in tally.lines(file):
        say(line)
    for warning in tally.warnings():
        warn(warning)
    say(f"Wrote {out}.")
