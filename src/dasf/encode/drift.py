"""Rows unlike those fitted, in the terms of the user's columns."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from msgspec import Struct

from dasf.core.predictor import Predictions, Predictor
from dasf.core.profile import LEAST_GAP, Counts, Drift, FarValues
from dasf.encode.column import Column
from dasf.utils.errors import counted, listed, quoted
from dasf.utils.limits import MAX_BATCHES

# Fewer rows show neither a shift nor a cluster, so a smaller batch gets no model of its own.
LEAST_ROWS = 20

# Columns that get a sentence of their own.
DESCRIBED_COLUMNS = 3

UNLIKE = (
    "These rows are unlike those that the model was fitted on, so its labels may be wrong however "
    "sure it is."
)
CHECK = "Check their units and their codes for no value. If those are right, fit"


class DriftedColumn(Struct):
    """A column that is unlike the fit's, in a batch if the model has those."""

    column: str
    batch: str | None
    cause: str


@dataclass(frozen=True, eq=False)
class DriftTally:
    """How rows lie against their models' profiles. Those of a file's chunks add up."""

    # Each batch's model, counts, and empty cells by column. Without batches, there is one, "".
    batches: dict[str, tuple[Predictor, Counts, Counter[str]]] = field(default_factory=dict)
    new_batches: frozenset[str] = frozenset()

    @classmethod
    def of(cls, predictions: Predictions) -> "DriftTally":
        new, found = predictions.batches.keys() - (predictions.predictor.batches or {}).keys(), {}
        for name, part in (predictions.batches or {"": predictions}).items():
            if name not in new and (profile := part.predictor.profile) and len(part.domain):
                empty = Counter({key: int(cells.sum()) for key, cells in part.domain.empty.items()})
                found[name] = part.predictor, profile.count(part.domain.X), empty
        return cls(found, frozenset(new))

    def __add__(self, other: "DriftTally") -> "DriftTally":
        batches = self.batches | other.batches
        for name in self.batches.keys() & other.batches.keys():
            (model, counts, empty), (_, more, more_empty) = self.batches[name], batches[name]
            batches[name] = model, counts + more, empty + more_empty
        return DriftTally(
            batches, frozenset(sorted(self.new_batches | other.new_batches)[:MAX_BATCHES])
        )

    def columns(self) -> list[DriftedColumn]:
        """All that have drifted, in every batch."""
        return [
            DriftedColumn(name, batch or None, cause)
            for batch, seen in self.batches.items()
            for name, cause in _causes(*seen).items()
        ]

    def warnings(self) -> Iterator[list[str]]:
        """The sentences of each."""
        if names := sorted(self.new_batches):
            yield [
                f"The source-only model labelled the {'batch' if len(names) == 1 else 'batches'} "
                f"{listed(names)}, which the fit did not adapt to. A fit adapts to each batch that "
                f"has {LEAST_ROWS} rows or more in its target."
            ]
        found = {name: _drifted(name, *seen) for name, seen in self.batches.items()}
        if drifted := list(filter(found.get, found)):
            others = [f"These batches have drifted too: {listed(drifted[1:])}."] * (
                len(drifted) > 1
            )
            yield found[drifted[0]] + others


def _causes(model: Predictor, counts: Counts, empty: Counter[str]) -> dict[str, str]:
    """How each column has drifted, if it has."""
    encoding: Any = model.inputs
    columns, profile = encoding.columns, model.profile
    assert profile is not None
    starts = np.cumsum([0, *(column.width for column in columns)])
    causes: dict[str, str] = {}
    for name, share in encoding.empty.items():
        # An empty cell is filled with a usual value, so the features may not show it.
        if (blank := empty.get(name, 0) / counts.n_rows) - share > profile.least_gap(counts.n_rows):
            causes[name] = f"it is empty in {blank:.0%} of these rows"
    for found in profile.drift(counts):
        at = int(np.searchsorted(starts, found.feature, side="right")) - 1
        column, place = columns[at], int(found.feature - starts[at])
        blank = empty.get(column.name, 0) / counts.n_rows
        if column.opaque and blank < LEAST_GAP:
            cause = f"these {column.kind} differ from the fitted ones"
        elif isinstance(found, FarValues):
            if column.tf_idf or column.opaque:  # a word's weight says only how short its text is
                continue
            cause = _far(column, place, found, counts.n_rows)
        elif column.moves_on and blank <= found.size:
            continue
        elif column.opaque or blank > found.size:
            cause = f"it is empty in {blank:.0%} of these rows"
        else:
            cause = _moved(column, place, found)
        causes.setdefault(column.name, cause)
    return causes


def _drifted(batch: str, model: Predictor, counts: Counts, empty: Counter[str]) -> list[str]:
    """A sentence for each column that drifted, then what to do."""
    encoding: Any = model.inputs
    columns, causes = encoding.columns, _causes(model, counts, empty)
    where = f" in batch {quoted(batch)}" if batch else ""
    lines = [f"Column {quoted(name)} has drifted{where}: {why}." for name, why in causes.items()]
    if others := list(causes)[DESCRIBED_COLUMNS:]:
        more = counted(len(others), "more column")
        lines[DESCRIBED_COLUMNS:] = [f"The same goes for {more}: {listed(others)}."]
    has_units = any(column.name in causes and not column.opaque for column in columns)
    advice = f"{UNLIKE} {CHECK if has_units else 'Fit'} again with these rows as the target."
    return [*lines, advice] if lines else []


def _far(column: Column, place: int, found: FarValues, n_rows: int) -> str:
    value, low, high = (_in_units(column, place, x) for x in (found.value, found.low, found.high))
    return (
        f"in {found.count:,} of {counted(n_rows, 'row')}, {_subject(column, place)} is far outside "
        f"the fitted range of {low} to {high}, such as {value}"
    )


def _moved(column: Column, place: int, found: Drift) -> str:
    now, then, term = found.share, found.fitted_share, column.term(place)
    if term is not None and (column.one_field or column.tf_idf):
        what, now, then = f"it has {quoted(term)}", 1 - now, 1 - then
    else:
        side = "at most" if now > then else "above"
        what = f"{_subject(column, place)} is {side} {_in_units(column, place, found.value)}"
        now, then = (now, then) if now > then else (1 - now, 1 - then)
    return f"{what} in {now:.0%} of these rows, against {then:.0%} of the fitted ones"


def _subject(column: Column, place: int) -> str:
    return "it" if column.one_field else column.field_name(place, column.name)


def _in_units(column: Column, place: int, value: float) -> str:
    """Rounded at about a hundredth of the feature's spread, which is 1."""
    own, beside = column.in_units(place, np.array([value, value + 0.01]))
    if (text := column.text(own)) is not None:
        return text
    decimals = -int(np.floor(np.log10(abs(beside - own) or abs(own) or 1)))
    return f"{round(float(own), decimals) + 0.0:.10g}"
