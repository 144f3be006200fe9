"""Write a sheet of the rows most worth labelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dasf.encode.encoding import encoding_of
from dasf.encode.labels import Classes
from dasf.estimators.suggestion import suggest
from dasf.persist.model_file import load
from dasf.persist.output import ANOTHER_OUTPUT, check_outputs, write_files
from dasf.persist.spreadsheet import check_csv_name
from dasf.read.files import read_table
from dasf.utils.errors import InputError
from dasf.workflow.layout import Layout
from dasf.workflow.model_reader import ModelReader
from dasf.workflow.sheet import holds_labels, make_sheet, read_labels, read_sheet


@dataclass(frozen=True)
class Suggestion:
    """How many rows a sheet asks labels for, and the labels to choose from."""

    count: int
    classes: list[object]


def write_suggestions(
    model_file: Path,
    file: Path,
    out: Path,
    layout: Layout,
    *,
    count: int,
    target_labels: Path | None,
    seed: int,
    id_column: str | None,
    ignore: Sequence[str] | None,
) -> Suggestion:
    """Choose up to `count` rows. The sheet keeps those that `target_labels` has labelled."""
    check_outputs([out], [model_file, file, *filter(None, [target_labels])])
    check_csv_name(out)
    model = load(model_file)
    encoding, classes = encoding_of(model), Classes.of_model(model.classes_)
    label = None if encoding is None else encoding.label
    if holds_labels(out, label):
        raise InputError(out, "it holds labels, which would be lost.", ANOTHER_OUTPUT)
    reader = ModelReader.of(model, layout, id_column, ignore, with_sheet=target_labels is not None)
    table = read_table(file, reader.options)
    model, features = reader.model_for(table)
    # Under the model's names where they cover the file, so that its label column is known.
    renamed = not table.header and len(features.names) == len(table.names) and id_column is None
    shown = features if renamed else table
    id_column = next((name for name in reader.ids(table) if name in shown), None)

    known = np.full(len(table), None, dtype=object)
    if target_labels is not None:
        sheet = read_sheet(target_labels, layout.for_files(1, with_sheet=True)[-1])
        known = read_labels(sheet, shown, classes, label, id_column)
    labelled = np.flatnonzero([value is not None for value in known])
    if (count := min(count, len(table) - len(labelled))) == 0:
        raise InputError(file, "every row has a label already.")
    chosen = suggest(model, features, count=count, y_target=known, random_state=seed)
    rows = np.concatenate([chosen, labelled])
    write_files({out: make_sheet(shown.take(rows), known[rows], label, id_column)})
    return Suggestion(count, classes.values)
