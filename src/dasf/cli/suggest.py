"""`dasf suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from dasf.cli.console import say
from dasf.cli.options import DataFile, IdColumn, Ignore, Layout, ModelFile, Seed


def suggest(
    model: ModelFile,
    file: DataFile,
    *,
    out: Annotated[Path, Option(metavar="CSV", help="Where to write the sheet.")],
    count: Annotated[int, Option(min=1, metavar="N", help="How many rows to choose.")] = 10,
    target_labels: Annotated[
        Path | None,
        Option(metavar="FILE", help="Labels that you already have. The new sheet keeps them."),
    ] = None,
    seed: Seed = 0,
    id_column: IdColumn = None,
    ignore: Ignore = None,
    layout: Layout,
) -> None:
    """Write a sheet of the rows most worth labelling."""
    import numpy as np

    import dasf
    from dasf.cli.inputs import make_job, read_options, read_sheet
    from dasf.io.cells import value_key
    from dasf.io.errors import InputError, counted, listed
    from dasf.io.labels import Classes
    from dasf.io.output import check_outputs, write_files
    from dasf.io.reading import read_table
    from dasf.io.spreadsheet import check_csv_name
    from dasf.io.target_labels import holds_labels, make_sheet

    check_outputs([out], [model, file, *filter(None, [target_labels])])
    check_csv_name(out)
    saved, with_sheet = dasf.load(model), target_labels is not None
    label = None if saved._encoder is None else saved._encoder.label
    if holds_labels(out, label):
        raise InputError(out, "it holds labels, which would be lost. Choose another --out.")
    job = make_job(saved, layout, id_column, ignore, with_sheet=with_sheet)
    table = read_table(file, job.options)
    features = job.features(table)
    # Under the model's names where they cover the file, so that its label column is known.
    shown = features if len(features.names) == len(table.names) and id_column is None else table
    id_column = next(iter(job.ids(table)), None)
    id_column = id_column if id_column is not None and id_column in shown else None

    values = saved.classes_.tolist()
    known = np.full(len(table), None, dtype=object)
    if target_labels is not None:
        classes = Classes(values, exact=len({value_key(str(v)) for v in values}) < len(values))
        options = read_options(layout, 1, with_sheet=True)[-1]
        known = read_sheet(target_labels, options, shown, classes, label, id_column)
    labelled = np.flatnonzero([value is not None for value in known])
    if (count := min(count, len(table) - len(labelled))) == 0:
        raise InputError(file, "every row has a label already.")
    chosen = dasf.suggest(saved, features, count=count, y_target=known, random_state=seed)
    rows = np.concatenate([chosen, labelled])
    write_files({out: make_sheet(shown.take(rows), known[rows], label, id_column)})
    say(f"Wrote {counted(len(chosen), 'row')} to label in {out}. The classes: {listed(values)}.")
    say(f"Fill in the empty column, then run dasf fit again with --target-labels {out}")
