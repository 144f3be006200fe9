"""The cells of a file or a data frame, before anything is made of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dasf.read.cells import TEXT, as_text, name_key
from dasf.read.numbers import AMBIGUOUS, NOT_A_NUMBER, decimal_marks, parse_numbers
from dasf.read.options import NO_HEADER
from dasf.utils.errors import (
    LISTED_COLUMNS,
    InputError,
    Message,
    Option,
    Phrase,
    listed,
    quoted,
    sentences,
)
from dasf.utils.limits import MAX_COLUMNS

# Cells searched for proof of the decimal mark. A file that has decimals shows them early.
MARK_SAMPLE_CELLS = 20_000

# One wrong letter in four is a typo; difflib's default would offer "age" for "target".
TYPO_LIKENESS = 0.75

_GIVE_DECIMAL = Message("Give {}.", Option("decimal"))


@dataclass(frozen=True, eq=False)
class Table:
    """Some rows of one file or frame. A column without a name goes by its position, from 1."""

    origin: str  # the file, as messages name it
    names: tuple[str, ...]
    columns: tuple[np.ndarray, ...]  # each of text or of numbers
    rows: np.ndarray  # each row's number: from 1, below the header, blank rows not counted
    header: bool = True
    unnamed: tuple[str, ...] = ()  # the columns that a header leaves blank
    matrix: sparse.csr_array | None = None  # the features of a sparse file
    label: str | None = None  # the label column, in a format that has a place for it
    marks: str = ""  # the decimal marks in use
    blank_rows: int = 0
    index: np.ndarray | None = None  # what a frame's user calls each row
    types: Mapping[str, type] = field(default_factory=dict)  # of a frame's columns, where known
    _parsed: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._positions

    def __getitem__(self, name: str) -> np.ndarray:
        return self.columns[self._position(name)]

    def spelling(self, name: str) -> str:
        """`name` as this file spells it."""
        return self.names[self._position(name)]

    def text(self, name: str) -> np.ndarray:
        """A column's cells as typed."""
        return as_text(self[name])

    def parsed(self, name: str, missing: frozenset[str]) -> tuple[np.ndarray, np.ndarray]:
        """`parse_numbers` of a column, which is the slow part of reading and so is done once."""
        if (name, missing) not in self._parsed:
            self._parsed[name, missing] = parse_numbers(self[name], self.marks, missing)
        return self._parsed[name, missing]

    def numbers(self, name: str, missing: frozenset[str], remedy: Phrase = "") -> np.ndarray:
        """A column's values, with NaN for its empty cells."""
        values, status = self.parsed(name, missing)
        faults = (
            (status == NOT_A_NUMBER, "is not a number.", remedy),
            (status == AMBIGUOUS, "may hold a decimal mark or mark thousands.", _GIVE_DECIMAL),
            (np.isinf(values), "is not a finite number.", "Correct it, or empty the cell."),
        )
        for found, cause, advice in faults:
            if found.any():
                raise self.fault(name, int(found.argmax()), cause, advice)
        return values

    def has_labels(self, name: str) -> bool:
        """Every line of an svmlight file needs a label, so one label for all stands for none."""
        if name not in self:
            return False
        return self.matrix is None or len(set(self.text(name).tolist())) > 1

    def row_name(self, at: int) -> str:
        """What messages call a row."""
        return f"row {self.rows[at]}" if self.index is None else f"index {self.index[at]}"

    def fault(self, name: str, at: int, cause: str, remedy: Phrase = "") -> InputError:
        """The error for one cell."""
        cell = f"{self.row_name(at)}, column {quoted(name)}: {quoted(self[name][at])}"
        return InputError(self.origin, f"{cell} {cause}", remedy)

    def lacks(self, name: str, more: Phrase = "") -> InputError:
        """The error for a column that is not there, with what may have been meant."""
        near = get_close_matches(name_key(name), self._positions, cutoff=TYPO_LIKENESS)
        if not self.header:
            remedy = f"Without a header, columns go by position, from 1 to {len(self.names):,}."
        elif "," in name and all(part in self for part in name.split(",")):
            remedy = "Name each column on its own."
        elif near and not name.isdigit():
            remedy = f"Did you mean {quoted(self.spelling(near[0]))}?"
        else:
            remedy = f"Its columns are {listed(self.names, LISTED_COLUMNS)}."
        cause = f"there is no column {quoted(name)}."
        return InputError(self.origin, cause, sentences(remedy, more))

    @property
    def header_advice(self) -> Phrase:
        """For a file that lacks a column, since its header may be the trouble."""
        if self.index is not None:
            return ""
        template = "If its first line is not the header, give {} or {}."
        return Message(template, Option("skip_rows"), NO_HEADER)

    @property
    def contents(self) -> Phrase:
        """What a table that lacks several columns has instead."""
        if self.matrix is not None:
            return "It is a sparse matrix, not a table of columns."
        return sentences(f"Its columns are {listed(self.names)}.", self.header_advice)

    def take(self, kept: np.ndarray | slice) -> "Table":
        """Some of the rows, which keep their numbers."""
        return replace(
            self,
            columns=tuple(cells[kept] for cells in self.columns),
            rows=self.rows[kept],
            matrix=None if self.matrix is None else self.matrix[kept],
            index=None if self.index is None else self.index[kept],
        )

    def select(self, names: Sequence[str]) -> "Table":
        """Some of the columns."""
        return replace(self, names=tuple(names), columns=tuple(self[name] for name in names))

    def with_marks(self) -> "Table":
        """The same table, with the decimal marks that its first rows prove."""
        depth = max(MARK_SAMPLE_CELLS // max(len(self.columns), 1), 100)
        texts = (t for cells in self.columns if cells.dtype == TEXT for t in cells[:depth].tolist())
        return replace(self, marks=decimal_marks(texts))

    def _position(self, name: str) -> int:
        if name in self:
            return self._positions[name_key(name)]
        raise self.lacks(name)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name_key(name): position for position, name in enumerate(self.names)}


def positions(count: int) -> tuple[str, ...]:
    """The names of columns that have none."""
    return tuple(str(position + 1) for position in range(count))


def check_width(origin: str, count: int) -> None:
    """Refuse a table with too many columns."""
    if count > MAX_COLUMNS:
        raise InputError(
            origin,
            f"it has {count:,} columns and the limit is {MAX_COLUMNS:,}. Sparse data can be "
            "wider as svmlight.",
        )


def check_names(origin: str, names: Sequence[str], remedy: Phrase = "Rename one.") -> None:
    """Refuse two columns that go by one name."""
    first: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        if (earlier := first.setdefault(name_key(name), position)) != position:
            raise InputError(
                origin, f"columns {earlier} and {position} are both named {quoted(name)}.", remedy
            )
