"""Write a sheet of the rows most worth labelling."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dasf.estimators.suggestion import suggest
from dasf.persist.model_file import load
from dasf.persist.output import write_files
from dasf.read.files import read_table
from dasf.utils.errors import InputError
from dasf.workflow.layout import Layout
from dasf.workflow.model_reader import ModelReader
from dasf.workflow.sheet import (
    OTHER,
    check_table_output,
    make_sheet,
    read_labels,
    sheet_bytes,
)


@dataclass(frozen=True)
class Suggestion:
    """How many rows a sheet asks labels for, and any classes to choose from."""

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
    given = target_labels is not None
    reader = ModelReader.of(load(model_file), layout, id_column, ignore, with_sheet=given)
    classes, label = reader.classes, reader.label
    check_table_output(out, [model_file, file, *filter(None, [target_labels])], label)
    view = reader.view(read_table(file, reader.options))
    known = np.full(len(view.shown), None, dtype=object)
    if target_labels is not None:
        with layout.advising([str(file)], target_labels):
            sheet = read_table(target_labels, layout.for_files(1, with_sheet=True)[-1])
            known = read_labels(sheet, view.shown, reader.outcome, label, view.id_column)
    labelled = np.flatnonzero([value is not None for value in known])
    if (count := min(count, len(known) - len(labelled))) == 0:
        raise InputError(file, "every row has a label already.")
    # It matters only which rows have a label.
    stand_ins = np.where(
        known == OTHER, np.array(classes[0] if classes else None, dtype=object), known
    )
    chosen = suggest(view.model, view.features, count=count, y_target=stand_ins, random_state=seed)
    rows = np.concatenate([chosen, labelled])
    write_files(
        {out: sheet_bytes(make_sheet(view.shown.take(rows), known[rows], label, view.id_column))}
    )
    return Suggestion(count, classes)
