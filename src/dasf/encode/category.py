"""Categories: one indicator each. An empty or unseen cell sets none."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from dasf.encode.column import ID, IGNORE, TELLING_ROWS, TEXT, Column, ColumnNotes, Parsed
from dasf.read.cells import is_missing, tidy, value_key
from dasf.read.columns import distinct
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, listed, quoted
from dasf.utils.limits import MAX_CATEGORIES

# The code of a cell that holds no known category.
NO_VALUE, UNSEEN = -1, -2


@dataclass(frozen=True, eq=False)
class Category(Column):
    """The categories that any file held, in their first spelling."""

    kind: ClassVar[str] = "category"

    name: str
    categories: list[str]
    fold_case: bool = True

    @classmethod
    def fit(
        cls, name: str, tables: list[Table], missing: frozenset[str], notes: ColumnNotes
    ) -> Self | None:
        spellings = [count_spellings(table, name, missing) for table in tables]
        fold = _folds(name, spellings, notes)
        first: dict[str, str] = {}
        for text in (text for counts in spellings for text in counts):
            first.setdefault(value_key(text, fold=fold), text)
            if len(first) > MAX_CATEGORIES:
                raise InputError(
                    tables[0].origin,
                    f"column {quoted(name)} has more than {MAX_CATEGORIES:,} categories, the "
                    "limit.",
                    Message("Give it to {}, {} or {}.", TEXT, ID, IGNORE),
                )
        column = cls(name, [first[key] for key in sorted(first)], fold)
        codes = [column.parse(table, missing).values for table in tables]
        source, target = np.concatenate(codes[:-1]), codes[-1]
        constant = len(np.unique(source)) < 2  # an empty cell counts as a value here
        source, target = source[source >= 0], target[target >= 0]
        apart = min(len(source), len(target)) >= TELLING_ROWS and not np.isin(target, source).any()
        if constant:
            notes.constant(name, separates=apart)
            return None
        if len(unseen := np.setdiff1d(target, source)):
            notes.unseen[name] = [column.categories[code] for code in unseen]
        if apart:
            notes.separating.append(name)
        return column

    @property
    def width(self) -> int:
        return len(self.categories)

    def parse(self, table: Table, missing: frozenset[str]) -> Parsed:
        texts, cells = distinct(table[self.name])
        known = [
            NO_VALUE
            if is_missing(text, missing)
            else self._places.get(value_key(text, fold=self.fold_case), UNSEEN)
            for text in texts
        ]
        codes = np.array(known, dtype=np.intp)[cells]
        return Parsed(codes, codes == NO_VALUE, int(np.count_nonzero(codes == UNSEEN)))

    def encode(self, values: np.ndarray) -> sparse.csr_array:
        rows = np.flatnonzero(values >= 0)
        shape = len(values), self.width
        return sparse.csr_array((np.ones(len(rows)), (rows, values[rows])), shape)

    @property
    def headings(self) -> list[str]:
        return ["Categories"]

    def describe(self, title: str) -> str:
        return f"Categories of {title}: {', '.join(self.categories)}"

    def term(self, place: int) -> str:
        return self.categories[place]

    def category(self, features: np.ndarray) -> str:
        best = int(features.argmax())
        return self.categories[best] if features[best] >= 1 - features.sum() else ""

    @cached_property
    def _places(self) -> dict[str, int]:
        return {value_key(text, fold=self.fold_case): i for i, text in enumerate(self.categories)}


def count_spellings(table: Table, name: str, missing: frozenset[str]) -> Counter[str]:
    """How often each text stands in the filled cells of a column."""
    texts, codes = distinct(table[name])
    counts: Counter[str] = Counter()
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        if not is_missing(text, missing):
            counts[tidy(text)] += count
    return counts


def _folds(name: str, spellings: list[Counter[str]], notes: ColumnNotes) -> bool:
    """Letter case is taken to matter only if one file uses both, as genotypes do."""
    for counts in spellings:
        first: dict[str, str] = {}
        for key in (value_key(text, fold=False) for text in counts):
            if (other := first.setdefault(key.casefold(), key)) != key:
                template = "has {}, which differ only by letter case. They are kept as different "
                notes.warn(name, template + "categories.", listed([other, key]))
                return False
    return True
