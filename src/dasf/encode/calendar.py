"""The parts of a date that come round again, for a target that lies beyond the source's dates."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from dasf.encode.column import Column, ColumnNotes, Parsed
from dasf.encode.date import Date
from dasf.encode.number import NOT_NUMBERS
from dasf.read.table import Table

# Each part, and the days in which it comes round.
CYCLES = {"month": 365, "weekday": 7, "hour": 1}

# The share of a cycle that the source must span, and of the target's values that it must show.
COVERED = 0.85


@dataclass(frozen=True, eq=False)
class Calendar(Column):
    """Each part is standardised. Months run from 1, and weekdays from 1 for Monday."""

    kind: ClassVar[str] = "calendar"
    one_field: ClassVar[bool] = False

    name: str
    parts: list[str]
    first_year: int | None
    centre: np.ndarray  # also stands in for an empty cell
    scale: np.ndarray

    @classmethod
    def fit(
        cls, name: str, tables: list[Table], missing: frozenset[str], notes: ColumnNotes
    ) -> Self | None:
        date = Date.unscaled(name, tables, missing)
        days = [date.values(table, missing, NOT_NUMBERS) for table in tables]
        source, target = (own[~np.isnan(own)] for own in (np.concatenate(days[:-1]), days[-1]))
        parts = [part for part in CYCLES if _carries_over(part, source, target)]
        why = "the target's dates lie beyond the source's"
        notes.screen(name, f"{why}, so only its {' and '.join(parts)} count" if parts else why)
        if not parts:
            return None
        values = np.column_stack([_part(part, np.r_[source, target]) for part in parts])
        return cls(name, parts, date.first_year, values.mean(axis=0), values.std(axis=0))

    @property
    def width(self) -> int:
        return len(self.parts)

    def parse(self, table: Table, missing: frozenset[str]) -> Parsed:
        return self._date.parse(table, missing)

    def encode(self, values: np.ndarray) -> np.ndarray:
        features, known = np.zeros((len(values), self.width)), ~np.isnan(values)
        parts = np.column_stack([_part(part, values[known]) for part in self.parts])
        features[known] = (parts - self.centre) / self.scale
        return features

    def describe(self, title: str) -> str:
        return f"Dates: {title}, by {' and '.join(self.parts)}"

    def term(self, place: int) -> str:
        return self.parts[place]

    def field_name(self, place: int, title: str) -> str:
        return f"{self.parts[place]} of {title}"

    def in_units(self, place: int, values: np.ndarray) -> np.ndarray:
        return np.round(values * self.scale[place] + self.centre[place], 6)

    @cached_property
    def _date(self) -> Date:
        return Date(self.name, fill=0.0, first_year=self.first_year)


def _part(part: str, days: np.ndarray) -> np.ndarray:
    whole = np.floor(days).astype(int)
    if part == "month":
        return whole.astype("datetime64[D]").astype("datetime64[M]").astype(int) % 12 + 1.0
    return (whole + 3) % 7 + 1.0 if part == "weekday" else 24 * (days - whole)


def _carries_over(part: str, source: np.ndarray, target: np.ndarray) -> bool:
    """Within less than a cycle, a part is only the date again."""
    known, wanted = (np.floor(_part(part, days)) for days in (source, target))
    spanned = np.ptp(source) >= COVERED * CYCLES[part] and np.ptp(known) > 0
    return bool(spanned and np.isin(wanted, known).mean() >= COVERED)
