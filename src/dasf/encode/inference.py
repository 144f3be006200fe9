"""Type inference: the kind of a column, from all the tables together."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa

from dasf.encode.category import Category, count_spellings
from dasf.encode.column import CATEGORICAL, IGNORE, TELLING_ROWS, Column
from dasf.encode.date import Date, Time
from dasf.encode.flag import Flag
from dasf.encode.number import Number
from dasf.encode.text import Text, count_words
from dasf.encode.vector import Vector
from dasf.read.cells import tidy
from dasf.read.columns import as_text
from dasf.read.numbers import EMPTY, LIMIT, NOT_A_NUMBER, STATUSES
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, counted, quoted

# Cells are sentences if they average more words than a name has, and this share are different.
NAME_WORDS, DIFFERENT_SENTENCES = 3, 0.3

# The filled cells of each table by which a column is tested for lists, times and dates.
SAMPLE_CELLS = 100

_WITH_UNIT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?\d[\d.,' ]{0,30}(%|[$€£¥)]| [^\W\d]{1,5}|°.?)?")


def infer_kind(name: str, tables: list[Table], missing: frozenset[str]) -> type[Column]:
    """The first kind that most of the filled cells of any one table are of, and else categories."""
    if any(pa.types.is_list(table[name].type) for table in tables):
        return Vector
    statuses = (table.parsed(name, missing)[1] for table in tables)
    counts = np.array([np.bincount(own, minlength=len(STATUSES)) for own in statuses])
    words, limits = counts[:, NOT_A_NUMBER], counts[:, LIMIT]
    numbers = counts.sum(axis=1) - counts[:, EMPTY] - words - limits
    samples = [
        (table[name], _some_texts(table, name, missing) if count else [])
        for table, count in zip(tables, words, strict=True)
    ]
    for kind in (Vector, Time, Date):
        if any(kind.holds(*sample) for sample in samples):
            return kind
    if all(Flag.holds(table, name, missing) for table in tables):
        return Flag
    if any(table.spelling(name) in table.nominal for table in tables):
        return Category
    # A limit is a number among numbers, and a category among bands such as <10 and 10-20.
    if (numbers > words).any() or not (words.any() or (limits.any() and not numbers.any())):
        return Number
    _refuse_units(name, tables)
    values = sum((count_spellings(table, name, missing) for table in tables[:-1]), Counter[str]())
    wordy = sum(map(count_words, values)) > NAME_WORDS * len(values)
    return Text if wordy and len(values) >= DIFFERENT_SENTENCES * values.total() else Category


def _some_texts(table: Table, name: str, missing: frozenset[str]) -> list[str]:
    filled = np.flatnonzero(table.parsed(name, missing)[1] != EMPTY)[:SAMPLE_CELLS]
    return list(map(tidy, as_text(table[name].take(filled)).to_pylist()))


def _refuse_units(name: str, tables: list[Table]) -> None:
    for table in tables:
        texts = set(table.text(name)[:1000].tolist())
        amounts = [text for text in texts if _WITH_UNIT.fullmatch(text.strip())]
        if len(amounts) >= max(0.9 * len(texts), TELLING_ROWS / 2):
            raise InputError(
                table.origin,
                f"column {quoted(name)} has {counted(len(amounts), 'number')} with a unit, such "
                f"as {quoted(min(amounts))}.",
                Message("Remove the unit, or give the column to {} or {}.", CATEGORICAL, IGNORE),
            )
