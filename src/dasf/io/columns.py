"""The kinds of column, each with all that `fit` settled about it.

A column turns its cells into `width` features, and features back into the user's terms. The model
file stores these fields by name, so none may be renamed or change its meaning.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from dasf.io.cells import distinct, tidy, value_key
from dasf.io.errors import InputError
from dasf.io.table import Table

# What `Category.codes` gives a cell that holds no known category.
NO_VALUE, UNSEEN = -1, -2

# Words, or features of a sparse file, that describe a row.
STRONGEST = 8


@dataclass(frozen=True, eq=False)
class Number:
    """(f(x) - centre) / scale, where f(x) is asinh(x / knee) if there is a knee and x if not."""

    kind: ClassVar[str] = "number"
    width: ClassVar[int] = 1

    name: str
    centre: float = 0.0
    scale: float = 1.0
    knee: float | None = None
    fill: float | None = None  # stands in for an empty cell; None refuses one

    def encode(self, table: Table, missing: frozenset[str]) -> np.ndarray:
        cure = "The model takes numbers there: correct the cell, or empty it."
        values = table.numbers(self.name, missing, cure)
        if self.fill is None and np.isnan(values).any():
            cause = "is not a number, and this model was fitted without empty cells."
            raise table.fault(self.name, int(np.isnan(values).argmax()), cause)
        return self.features(values)

    def features(self, values: np.ndarray) -> np.ndarray:
        """The features of cells that are already parsed."""
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        if self.knee is not None:
            values = np.arcsinh(values / self.knee)
        return ((values - self.centre) / self.scale)[:, None]

    def values(self, features: np.ndarray) -> np.ndarray:
        """Features of any shape, in the column's own units."""
        values = features * self.scale + self.centre
        return values if self.knee is None else self.knee * np.sinh(values)

    def decode(self, features: np.ndarray) -> float:
        return float(self.values(features)[0])


@dataclass(frozen=True, eq=False)
class Category:
    """One indicator for each category. An empty or unseen cell sets none."""

    kind: ClassVar[str] = "category"

    name: str
    categories: list[str]
    fold_case: bool = True

    @property
    def width(self) -> int:
        return len(self.categories)

    def codes(self, table: Table, missing: frozenset[str]) -> np.ndarray:
        """Each cell's place in `categories`, or NO_VALUE or UNSEEN."""
        texts, cells = distinct(table[self.name])
        known = [
            NO_VALUE
            if is_missing(text, missing)
            else self._places.get(value_key(text, fold=self.fold_case), UNSEEN)
            for text in texts
        ]
        return np.array(known, dtype=np.intp)[cells]

    def encode(self, table: Table, missing: frozenset[str]) -> sparse.csr_array:
        codes = self.codes(table, missing)
        rows = np.flatnonzero(codes >= 0)
        return sparse.csr_array((np.ones(len(rows)), (rows, codes[rows])), (len(codes), self.width))

    def decode(self, features: np.ndarray) -> str:
        """The commonest category, or nothing if empty cells are commoner."""
        best = int(features.argmax())
        return self.categories[best] if features[best] >= 1 - features.sum() else ""

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value_key(text, fold=self.fold_case): i for i, text in enumerate(self.categories)}


@dataclass(frozen=True, eq=False)
class Text:
    """Free text, as the TF-IDF of its words."""

    kind: ClassVar[str] = "text"

    name: str
    words: list[str]
    weights: np.ndarray  # each word's inverse document frequency

    @property
    def width(self) -> int:
        return len(self.words)

    def encode(self, table: Table, missing: frozenset[str]) -> sparse.csr_array:
        places: list[int] = []
        counts: list[int] = []
        ends = [0]
        for text in table.text(self.name).tolist():
            found = Counter(map(self._places.get, words_of(text, missing)))
            found.pop(None, None)
            places += found  # type: ignore[arg-type]
            counts += found.values()
            ends.append(len(places))
        cells = (np.array(counts, dtype=float), np.array(places, dtype=np.intp), ends)
        matrix = sparse.csr_array(cells, shape=(len(table), self.width))
        matrix.sort_indices()
        return _tf_idf(matrix, self.weights)

    def decode(self, features: np.ndarray) -> list[str]:
        return [self.words[place] for place in _strongest(features)]

    @cached_property
    def _places(self) -> dict[str | None, int]:
        return {word: place for place, word in enumerate(self.words)}


@dataclass(frozen=True, eq=False)
class Matrix:
    """The features of a sparse file: the TF-IDF of `counts`, or else the values times `weights`.

    A file is as wide as the last feature that it happens to use, so any width is taken.
    """

    kind: ClassVar[str] = "sparse"

    name: str
    weights: np.ndarray
    counts: bool = False

    @property
    def width(self) -> int:
        return len(self.weights)

    def encode(self, table: Table, missing: frozenset[str]) -> sparse.csr_array:
        matrix = sparse_features(table, self.width)
        if not self.counts:
            matrix.data *= self.weights[matrix.indices]
            return matrix
        if (matrix.data < 0).any():
            raise InputError(table.origin, "it has negative values, but the model takes counts.")
        return _tf_idf(matrix, self.weights)

    def decode(self, features: np.ndarray) -> list[str]:
        return [str(place) for place in _strongest(features)]


Column = Number | Category | Text | Matrix
KINDS: dict[str, Any] = {kind.kind: kind for kind in (Number, Category, Text, Matrix)}


def is_missing(text: str, missing: frozenset[str]) -> bool:
    """Whether a cell spells "no value"."""
    return tidy(text).casefold() in missing or value_key(text) in missing


def words_of(text: str, missing: frozenset[str]) -> list[str]:
    """The runs of two or more letters or digits in a cell, in lower case."""
    text = tidy(text).casefold()
    return [] if text in missing else re.findall(r"\w\w+", text)


def sparse_features(table: Table, width: int) -> sparse.csr_array:
    """A copy of a sparse file's features, cut or padded to `width`."""
    if table.matrix is None:
        raise InputError(table.origin, "it is a table of columns, but a sparse matrix is needed.")
    matrix = table.matrix.astype(float)
    if not np.isfinite(matrix.data).all():
        row = np.searchsorted(matrix.indptr, np.isfinite(matrix.data).argmin(), side="right") - 1
        raise InputError(table.origin, f"row {table.rows[row]} has a number that is not finite.")
    matrix.resize(len(table), width)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _tf_idf(counts: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
    """(1 + log count) times the weight, in rows of length 1. `counts` is changed in place."""
    damped = np.where(counts.data < 1, counts.data, 1 + np.log(counts.data))
    counts.data = damped * weights[counts.indices]
    lengths = np.sqrt(counts.multiply(counts).sum(axis=1))
    counts.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(counts.indptr))
    return counts


def _strongest(features: np.ndarray) -> list[int]:
    used = np.flatnonzero(features)
    return used[np.argsort(-np.abs(features[used]), kind="stable")[:STRONGEST]].tolist()
