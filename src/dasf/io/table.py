"""The cells of a file or a data frame, before anything is made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from dasf.io.cells import TEXT, as_text, name_key
from dasf.io.errors import LISTED_COLUMNS, InputError, listed, quoted
from dasf.io.limits import MAX_COLUMNS
from dasf.io.numbers import AMBIGUOUS, NOT_A_NUMBER, decimal_marks, parse_numbers

# Cells searched for proof of the decimal mark. A file that has decimals shows them early.
MARK_SAMPLE_CELLS = 20_000

# One wrong letter in four is a typo; difflib's default would offer "age" for "target".
TYPO_LIKENESS = 0.75


@dataclass(frozen=True, eq=False)
class Table:
    """Some rows of one file. A column without a name goes by its position, from 1."""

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

    def numbers(self, name: str, missing: frozenset[str], cure: str = "") -> np.ndarray:
        """A column's values, with NaN for its empty cells."""
        values, status = self.parsed(name, missing)
        faults = (
            (status == NOT_A_NUMBER, f"is not a number. {cure}".strip()),
            (status == AMBIGUOUS, "may hold a decimal mark or mark thousands. Give --decimal."),
            (np.isinf(values), "is not a finite number. Correct it, or empty the cell."),
        )
        for found, cause in faults:
            if found.any():
                raise self.fault(name, int(found.argmax()), cause)
        return values

    def fault(self, name: str, index: int, cause: str) -> InputError:
        """The error for one cell."""
        place = f"row {self.rows[index]}, column {quoted(name)}"
        return InputError(self.origin, f"{place}: {quoted(self[name][index])} {cause}")

    def lacks(self, name: str, more: str = "") -> InputError:
        """The error for a column that is not there, with what may have been meant."""
        near = get_close_matches(name_key(name), self._positions, cutoff=TYPO_LIKENESS)
        if not self.header:
            cure = f"Without a header, columns go by position, from 1 to {len(self.names):,}."
        elif "," in name and all(part in self for part in name.split(",")):
            cure = "Give the option once for each column."
        elif near and not name.isdigit():
            cure = f"Did you mean {quoted(self.spelling(near[0]))}?"
        else:
            cure = f"Its columns are {listed(self.names, LISTED_COLUMNS)}."
        return InputError(self.origin, f"there is no column {quoted(name)}. {cure} {more}".strip())

    def take(self, kept: np.ndarray | slice) -> "Table":
        """Some of the rows, which keep their numbers."""
        matrix = None if self.matrix is None else self.matrix[kept]
        columns = tuple(cells[kept] for cells in self.columns)
        return replace(self, columns=columns, rows=self.rows[kept], matrix=matrix)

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


def check_names(origin: str, names: Sequence[str], cure: str = "Rename one.") -> None:
    """Refuse two columns that go by one name."""
    first: dict[str, int] = {}
    for position, name in enumerate(names, start=1):
        if (earlier := first.setdefault(name_key(name), position)) != position:
            raise InputError(
                origin, f"columns {earlier} and {position} are both named {quoted(name)}. {cure}"
            )


def from_arrays(origin: str, X: Any) -> Table:
    """The table of a dense or sparse matrix, whose columns go by position."""
    if not sparse.issparse(X):
        X = np.asarray(X)
    if X.ndim != 2:
        raise InputError(origin, f"expected rows and columns, but the shape is {X.shape}.")
    rows = np.arange(1, X.shape[0] + 1)
    if sparse.issparse(X):
        return Table(origin, (), (), rows, header=False, matrix=sparse.csr_array(X))
    check_width(origin, X.shape[1])
    columns = tuple(as_column(cells) for cells in X.T)
    return Table(origin, positions(X.shape[1]), columns, rows, header=False).with_marks()


def from_frame(origin: str, frame: Any) -> Table:
    """The table of a pandas or Polars data frame."""
    if not all(isinstance(name, str) for name in frame.columns):
        return from_arrays(origin, frame.to_numpy())
    names = tuple(frame.columns)
    check_names(origin, names)
    columns = tuple(as_column(frame[name].to_numpy()) for name in names)
    return Table(origin, names, columns, np.arange(1, len(frame) + 1)).with_marks()


def as_column(values: np.ndarray) -> np.ndarray:
    """An array of any type as a column: numbers stay numbers, and the rest becomes text."""
    if values.dtype.kind in "iuf":
        return values
    if values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    return np.array([cell_text(value) for value in values.tolist()], dtype=TEXT)


def cell_text(value: object) -> str:
    """A typed cell as a CSV file would spell it."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    text = "" if value is None else str(value)
    if isinstance(value, str):
        return text
    return text.removesuffix(".0").removesuffix(" 00:00:00")
