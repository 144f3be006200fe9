"""Type inference: which columns to learn from, and as what kind, from all the tables together."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from dasf.encode.category import Category, count_spellings
from dasf.encode.column import CATEGORICAL, ID, IGNORE, TELLING_ROWS, TEXT, Column, ColumnNotes
from dasf.encode.date import Date, Time
from dasf.encode.embedding import Images, Sentences
from dasf.encode.encoding import Encoding
from dasf.encode.labels import LABEL
from dasf.encode.number import Number
from dasf.encode.sparse import SparseFeatures
from dasf.encode.text import Text
from dasf.encode.vector import Vector
from dasf.read.cells import name_key, tidy, value_key
from dasf.read.columns import as_text
from dasf.read.numbers import AMBIGUOUS, EMPTY, NOT_A_NUMBER, NUMBER
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, Option, counted, listed, quoted

# With more indicators than this, categories take far less memory in a sparse matrix.
DENSE_INDICATORS = 1000

# Cells are sentences if they average more words than a name has, and this share are different.
NAME_WORDS, DIFFERENT_SENTENCES = 3, 0.3

# The filled cells of each table by which a column is tested for lists, times and dates.
SAMPLE_CELLS = 100

_WITH_UNIT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?\d[\d.,' ]{0,30}(%|[$€£¥)]| [^\W\d]{1,5}|°.?)?")

EMBED = Option("embed")

Fit = Callable[[str, list[Table], frozenset[str], ColumnNotes], Column | None]


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    label: str | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    missing: Sequence[str] = ()
    embed: Sequence[str] = ()
    encoder: str | None = None

    @classmethod
    def given(cls, label: Any = None, id: Any = None, encoder: Any = None, **lists: Any) -> "Roles":
        """From keywords, in which a name may be a number, and one name stands for a list."""
        if isinstance(own := lists.get("missing"), Mapping):
            lists["missing"] = [f"{name}={text}" for name in own for text in as_list(own[name])]
        return cls(
            None if label is None else str(label),
            None if id is None else str(id),
            encoder=None if encoder is None else str(encoder),
            **{role: list(map(str, as_list(names))) for role, names in lists.items()},
        )

    def missing_keys(self, tables: list[Table]) -> tuple[list[str], dict[str, list[str]]]:
        """The spellings of an empty cell for all columns, and those given as COLUMN=TEXT."""
        shared, own = set(), defaultdict(list)
        for given in self.missing:
            name, _, text = given.rpartition("=")
            if name and any(name in table for table in tables):
                own[name_key(name)].append(value_key(text))
            elif name.strip("=") and not any(given in t.text(n) for t in tables for n in t.names):
                raise tables[0].lacks([name])
            else:
                shared.add(value_key(given))
        return sorted(shared), dict(own)

    def check(self, tables: list[Table]) -> None:
        """Refuse a column that no table has, or that has two roles. The target is last."""
        given = {
            LABEL: as_list(self.label),
            ID: as_list(self.id),
            IGNORE: self.ignore,
            CATEGORICAL: self.categorical,
            TEXT: self.text,
            EMBED: self.embed,
        }
        if self.encoder and not self.embed and all(table.images is None for table in tables):
            cause = Message("it has nothing to encode: name a column with {}.", EMBED)
            raise InputError(Option("encoder"), cause)
        taken: dict[str, Option] = {}
        for option, names in given.items():
            for name in names:
                if option == ID and name not in tables[-1]:
                    raise tables[-1].lacks([name])
                if not any(name in table for table in tables):
                    raise tables[0].lacks([name])
                if (other := taken.setdefault(name_key(name), option)) != option:
                    template = "column {} is given to both {} and {}."
                    cause = Message(template, quoted(name), other, option)
                    raise InputError(tables[0].origin, cause)


def as_list(value: Any) -> list[Any]:
    """None as no values, and one value as a list of it."""
    if value is None:
        return []
    return [value] if isinstance(value, str) or not np.iterable(value) else list(value)


def fit_encoding(tables: list[Table], roles: Roles) -> tuple[Encoding, ColumnNotes]:
    """Fit every column to the sources and the target, which is last."""
    first, target, notes = tables[0], tables[-1], ColumnNotes()
    missing, column_missing = roles.missing_keys(tables)
    encoding = Encoding(
        [],
        layout=list(first.names),
        header=first.header,
        label=roles.label,
        id_column=roles.id,
        missing=missing,
        decimal="," if target.marks == "," else None,
        date_order=target.date_order or None,
        column_missing=column_missing,
    )
    fitted = (
        fit(name, tables, encoding.missing_in(name), notes)
        for name, fit in _plan(tables, roles, notes)
    )
    if not (columns := list(filter(None, fitted))):
        why = "".join(f" {quoted(name)}: {why}." for name, why in list(notes.left_out.items())[:3])
        raise InputError(first.origin, f"no column is left to learn from.{why}")
    indicators = sum(column.width for column in columns if column.width > 1 and column.one_field)
    is_sparse = indicators > DENSE_INDICATORS or any(column.is_sparse for column in columns)
    return replace(encoding, columns=columns, sparse=is_sparse), notes


def _plan(tables: list[Table], roles: Roles, notes: ColumnNotes) -> list[tuple[str, Fit]]:
    """The name of each column to learn from, and what fits it."""
    if any(table.images is not None for table in tables):
        return [("image", partial(Images.fit, encoder=roles.encoder))]
    if any(table.matrix is not None for table in tables):
        return [("features", SparseFeatures.fit)]
    asked: dict[str, Fit] = {name_key(name): Category.fit for name in roles.categorical}
    asked |= {name_key(name): Text.fit for name in roles.text}
    asked |= {name_key(name): partial(Sentences.fit, encoder=roles.encoder) for name in roles.embed}
    return [(n, asked.get(name_key(n), _infer)) for n in _usable_names(tables, roles, notes)]


def _usable_names(tables: list[Table], roles: Roles, notes: ColumnNotes) -> list[str]:
    """The first table's columns that have no other role. Every table must have them."""
    first = tables[0]
    apart = set(map(name_key, [*as_list(roles.label), *as_list(roles.id), *roles.ignore]))
    asked = set(map(name_key, [*roles.categorical, *roles.text, *roles.embed]))
    names = []
    for name in (name for name in first.names if name_key(name) not in apart):
        blank = name in first.unnamed or not all(name in table for table in tables)
        if blank and not "".join(first.text(name)).strip():
            continue
        if name in first.unnamed and name_key(name) not in asked:
            notes.left_out[name] = "it has no name"
        else:
            names.append(name)
    for table in tables[1:]:
        if absent := [name for name in names if name not in table]:
            more = (
                ""
                if absent == names
                else Message(
                    "Rename a column that is spelled another way, or give {} to leave it out.",
                    IGNORE,
                )
            )
            raise table.lacks(absent, f"it lacks {listed(absent)}, which {first.origin} has.", more)
        for name in table.names:
            if name not in first and name_key(name) not in apart and name not in table.unnamed:
                notes.left_out[name] = f"not in {first.origin}"
    return names


def _infer(
    name: str, tables: list[Table], missing: frozenset[str], notes: ColumnNotes
) -> Column | None:
    """The first kind that most of the filled cells of any one table are of, and else categories."""
    if any(pa.types.is_list(table[name].type) for table in tables):
        return Vector.fit(name, tables, missing, notes)
    counts = np.array([np.bincount(t.parsed(name, missing)[1], minlength=4) for t in tables])
    numbers, words = counts[:, NUMBER] + counts[:, AMBIGUOUS], counts[:, NOT_A_NUMBER]
    samples = [
        (table[name], _some_texts(table, name, missing) if count else [])
        for table, count in zip(tables, words, strict=True)
    ]
    for kind in (Vector, Time, Date):
        if any(kind.holds(*sample) for sample in samples):
            return kind.fit(name, tables, missing, notes)
    if not words.any() or (numbers > words).any():
        return Number.fit(name, tables, missing, notes)
    _refuse_units(name, tables)
    values = sum((count_spellings(table, name, missing) for table in tables[:-1]), Counter[str]())
    n_words = sum(len(text.split()) for text in values)
    if n_words > NAME_WORDS * len(values) and len(values) >= DIFFERENT_SENTENCES * values.total():
        return Text.fit(name, tables, missing, notes)
    if len(values) == values.total() >= TELLING_ROWS:
        template = "looks like an identifier, since no value repeats, so it is left out. "
        notes.warn(
            name, template + "{} carries it to the output, and {} reads it as words.", ID, TEXT
        )
        notes.left_out[name] = "an identifier"
        return None
    column = Category.fit(name, tables, missing, notes)
    if column is not None and len(values) > max(values.total() / 2, TELLING_ROWS):
        template = "looks like an identifier or free text: it has {} different values. "
        notes.warn(name, template + "Consider {}, {} or {}.", f"{len(values):,}", ID, IGNORE, TEXT)
    return column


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
