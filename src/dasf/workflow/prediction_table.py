"""Predictions as a table: its columns, and its lines of CSV."""

from collections.abc import Sequence

import numpy as np

from dasf.core.head import Head
from dasf.core.model import best_class
from dasf.core.predictor import Predictions
from dasf.persist.spreadsheet import csv_column, csv_lines, decimals, join_columns, rounded
from dasf.read.cells import name_key
from dasf.read.columns import Cells, strings
from dasf.utils.errors import InputError, Option, quoted

DETAILS = ("source_only", "unfamiliar")


def table_columns(predictions: Predictions, *, details: bool) -> dict[str, np.ndarray]:
    """Each column by name."""
    names, values = (
        predictions.predictor.head.output_names,
        [predictions.labels, *predictions.uncertainty.T],
    )
    if details:
        theirs, kinds = predictions.source_only, predictions.unfamiliarity
        empty, names = np.full(len(predictions.domain), ""), [*names, *DETAILS]
        values += [
            empty if theirs is None else theirs.labels,
            empty if kinds is None else kinds > 0,
        ]
    return dict(zip(names, values, strict=True))


def table_lines(predictions: Predictions, carried: Sequence[Cells], *, details: bool) -> bytes:
    """A line for each row, which starts with the `carried` cells."""
    head, own = predictions.predictor.head, predictions.uncertainty
    columns = [*map(csv_column, carried), _label_cells(predictions, head)]
    columns += (
        [rounded(one, head.precision) for one in own.T] if head.precision else [decimals(own)]
    )
    if details:
        theirs, kinds = predictions.source_only, predictions.unfamiliarity
        empty = strings([""]).take(np.zeros(len(own), dtype=int))
        columns.append(empty if theirs is None else _label_cells(theirs, head))
        columns.append(empty if kinds is None else strings(["False", "True"]).take(np.sign(kinds)))
    return join_columns(columns)


def _label_cells(predictions: Predictions, head: Head) -> Cells:
    if head.precision:
        return rounded(predictions.labels, head.precision)
    names = csv_column(strings(list(map(str, head.classes.tolist()))))
    return names.take(best_class(predictions.scores))


def header_line(head: Head, carried: Sequence[str], *, details: bool) -> bytes:
    """The first line of the table, which starts with the `carried` columns."""
    own = [*head.output_names, *DETAILS * details]
    taken = set(map(name_key, own))
    for name in carried:
        if name_key(name) in taken:
            raise InputError(Option("id"), f"the output has a column {quoted(name)} of its own.")
        taken.add(name_key(name))
    return csv_lines([[*carried, *own]])
