"""What prediction met on the way through some files, in sums that do not grow with them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from dasf.core.fitted import Model
from dasf.core.profile import Counts
from dasf.core.rows import Rows
from dasf.encode.batches import Route, without_model
from dasf.encode.column import Column, Parsed
from dasf.encode.drift import drift_warnings
from dasf.encode.encoding import Encoding, encoding_of
from dasf.read.table import Table
from dasf.utils.errors import counted, listed
from dasf.utils.limits import MAX_BATCHES
from dasf.workflow.marks import Marks, ValueMarks, mark
from dasf.workflow.predictions import Predictions
from dasf.workflow.reading import by_column, gaps


@dataclass(frozen=True, eq=False)
class Seen:
    """How one batch's rows lie against its model's profile."""

    counts: Counts
    empty: Counter[str]

    def __add__(self, other: "Seen") -> "Seen":
        return Seen(self.counts + other.counts, self.empty + other.empty)


@dataclass
class Tally:
    rows: int = 0
    blank_rows: int = 0
    empty: Counter[str] = field(default_factory=Counter)  # column: cells
    unseen: Counter[str] = field(default_factory=Counter)  # column: cells of an unknown category
    beyond: int = 0  # values of a sparse file in features that the model never saw
    unfamiliar: int = 0
    batches: dict[str, Seen] = field(default_factory=dict)  # a model without any has one, ""
    new_batches: frozenset[str] = frozenset()
    marks: Marks | ValueMarks | None = None
    columns: list[Column] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        model: Model,
        ways: Sequence[Route],
        encoding: Encoding,
        table: Table,
        parsed: list[Parsed],
        X: Rows,
        predictions: Predictions,
    ) -> "Tally":
        """Of one chunk."""
        tally = cls(len(table), table.blank_rows, columns=encoding.columns)
        for column, one in zip(encoding.columns, parsed, strict=True):
            tally.empty[column.name] = int(one.empty.sum())
            if column.one_field:
                tally.unseen[column.name] = one.unseen
            else:
                tally.beyond += one.unseen
        if (unfamiliar := predictions.details.get("unfamiliar")) is not None:
            tally.unfamiliar = int(unfamiliar.sum())
        tally.new_batches = frozenset(way.batch for way in ways if not way.fitted)
        for way in ways:
            if way.fitted and (profile := way.model.profile) is not None:
                pairs = zip(encoding.columns, parsed, strict=True)
                empty = Counter({c.name: int(one.empty[way.rows].sum()) for c, one in pairs})
                tally.batches[way.batch] = Seen(profile.count(way.X), empty)
        if (label := encoding.label or table.label) is not None and table.has_labels(label):
            tally.marks = mark(model, table, label, encoding.missing_in(label), X, predictions)
        return tally

    def __add__(self, other: "Tally") -> "Tally":
        pairs = {name: (mine, getattr(other, name)) for name, mine in vars(self).items()}
        del pairs["columns"], pairs["batches"], pairs["new_batches"]
        both = self.batches.keys() & other.batches.keys()
        return Tally(
            **{name: a + b if a and b else a or b for name, (a, b) in pairs.items()},
            columns=self.columns or other.columns,
            batches=self.batches
            | other.batches
            | {b: self.batches[b] + other.batches[b] for b in both},
            new_batches=frozenset(sorted(self.new_batches | other.new_batches)[:MAX_BATCHES]),
        )

    def lines(self, origin: object) -> list[str]:
        facts = [counted(self.rows, "row"), *gaps(self.blank_rows, self.empty)]
        lines = [] if self.marks is None else [self.marks.line]
        lines.append(f"Read {origin}: {'; '.join(facts)}.")
        if self.unseen.total():
            cells = f"{counted(self.unseen.total(), 'cell')} ({by_column(self.unseen)})"
            lines.append(f"Rare or unseen categories were read as empty in {cells}.")
        if self.beyond:
            lost = counted(self.beyond, "value")
            lines.append(f"Left out: {lost} of features that the model never saw.")
        if self.unfamiliar:
            lines.append(f"Marked as unfamiliar: {counted(self.unfamiliar, 'row')}.")
        return lines

    def warnings(self, model: Model) -> list[str]:
        found = [without_model(sorted(self.new_batches))] if self.new_batches else []
        drifted = {}
        for name, seen in self.batches.items():
            own = model.batches.get(name, model)
            columns = encoding.columns if (encoding := encoding_of(own)) else self.columns
            empty = encoding.empty if encoding else {}
            if own.profile and (
                lines := drift_warnings(columns, own.profile, seen.counts, seen.empty, empty, name)
            ):
                drifted[name] = lines
        found += next(iter(drifted.values()), [])
        if others := list(drifted)[1:]:
            found.append(f"These batches have drifted too: {listed(others)}.")
        return found
