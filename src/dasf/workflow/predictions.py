"""The table of predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from dasf.core.fitted import Model, is_source_only
from dasf.core.heads import Head, ValueHead, best_class
from dasf.core.rows import Rows
from dasf.encode.batches import Route, routed_familiarity, routed_scores, routed_uncertainty
from dasf.persist.spreadsheet import csv_column, csv_lines, decimals, join_columns, rounded
from dasf.read.cells import name_key
from dasf.read.columns import Cells, strings
from dasf.utils.errors import InputError, Option, quoted

DETAILS = ("source_only", "unfamiliar")


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model makes of some rows. A detail is None if the model cannot give it."""

    head: Head
    scores: np.ndarray
    uncertainty: np.ndarray  # probabilities, or the limits of intervals
    details: Mapping[str, np.ndarray | None]

    @classmethod
    def of(cls, model: Model, ways: Sequence[Route], X: Rows, *, details: bool) -> "Predictions":
        scores, extra = routed_scores(ways), {}
        if details:
            theirs, kinds = source_only_scores(model, X, scores), routed_familiarity(ways)
            labels = None if theirs is None else model.head.predict(theirs)
            extra = dict(zip(DETAILS, (labels, None if kinds is None else kinds > 0), strict=True))
        return cls(model.head, scores, routed_uncertainty(ways, scores), extra)

    def columns(self) -> dict[str, np.ndarray]:
        """Each column by name."""
        values = [self.head.predict(self.scores), *self.uncertainty.T]
        empty = np.full(len(self.scores), "")
        details = {name: empty if own is None else own for name, own in self.details.items()}
        return dict(zip(self.head.output_names, values, strict=True)) | details

    def lines(self, carried: Sequence[Cells]) -> bytes:
        """A line of CSV for each row, which starts with the `carried` cells."""
        columns = [*map(csv_column, carried), *self._cells()]
        for values in self.details.values():
            if values is not None and isinstance(self.head, ValueHead) and values.dtype != bool:
                columns.append(rounded(values, self.head.half_widths.min()))
                continue
            texts, codes = np.unique([""] if values is None else values, return_inverse=True)
            cells = csv_column(strings(list(map(str, texts.tolist()))))
            columns.append(cells.take(np.broadcast_to(codes, len(self.scores))))
        return join_columns(columns)

    def _cells(self) -> list[Cells]:
        if isinstance(self.head, ValueHead):
            precision = self.head.half_widths.min()
            return [rounded(own, precision) for own in (*self.scores.T, *self.uncertainty.T)]
        labels = csv_column(strings(list(map(str, self.head.classes.tolist()))))
        return [labels.take(best_class(self.scores)), decimals(self.uncertainty)]


def header_line(columns: Sequence[str], carried: Sequence[str], *, details: bool) -> bytes:
    """The first line of the table, which starts with the `carried` columns."""
    own = [*columns, *DETAILS * details]
    taken = set(map(name_key, own))
    for name in carried:
        if name_key(name) in taken:
            raise InputError(Option("id"), f"the output has a column {quoted(name)} of its own.")
        taken.add(name_key(name))
    return csv_lines([[*carried, *own]])


def source_only_scores(model: Model, X: Rows, scores: np.ndarray) -> np.ndarray | None:
    """The source-only model's scores for rows to which `model` gives these `scores`."""
    if model.baseline is None:
        return None
    return scores if is_source_only(model) else model.baseline.landmark_model.scores(X)
