"""Type inference: which columns to learn from, and as what kind, from all the tables together."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from dasf.encode.category import Category, count_spellings
from dasf.encode.column import CATEGORICAL, ID, IGNORE, TELLING_ROWS, TEXT, Column, ColumnNotes
from dasf.encode.date import Date, Time
from dasf.encode.embedding import Images, Sentences
from dasf.encode.encoding import Encoding
from dasf.encode.genes import Genes
from dasf.encode.number import Number
from dasf.encode.roles import Roles, usable_names
from dasf.encode.sparse import SparseFeatures
from dasf.encode.text import Text
from dasf.encode.vector import Vector
from dasf.read.cells import name_key, tidy
from dasf.read.columns import as_text
from dasf.read.numbers import AMBIGUOUS, EMPTY, NOT_A_NUMBER, NUMBER
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, counted, quoted

# With more indicators than this, categories take far less memory in a sparse matrix.
DENSE_INDICATORS = 1000

# Cells are sentences if they average more words than a name has, and this share are different.
NAME_WORDS, DIFFERENT_SENTENCES = 3, 0.3

# The filled cells of each table by which a column is tested for lists, times and dates.
SAMPLE_CELLS = 100

_WITH_UNIT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?\d[\d.,' ]{0,30}(%|[$€£¥)]| [^\W\d]{1,5}|°.?)?")

Fit = Callable[[str, list[Table], frozenset[str], ColumnNotes], Column | None]


def fit_encoding(
    tables: list[Table], roles: Roles, outcome: np.ndarray | None = None
) -> tuple[Encoding, ColumnNotes]:
    """Fit every column to the sources and the target, which is last.

    In regression, `outcome` holds the values of all sources' rows.
    """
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
        batch=roles.batch,
    )
    fitted = (
        fit(name, tables, encoding.missing_in(name), notes)
        for name, fit in _plan(tables, roles, notes)
    )
    if not (columns := list(filter(None, fitted))):
        why = "".join(f" {quoted(name)}: {why}." for name, why in list(notes.left_out.items())[:3])
        raise InputError(first.origin, f"no column is left to learn from.{why}")
    notes.warn_of_separation(regression=outcome is not None)
    for at, column in enumerate(columns):
        if outcome is not None and isinstance(column, Number) and column.knee is not None:
            columns[at] = column.for_outcome(tables, encoding.missing_in(column.name), outcome)
    indicators = sum(column.width for column in columns if column.width > 1 and column.one_field)
    is_sparse = indicators > DENSE_INDICATORS or any(column.is_sparse for column in columns)
    return replace(encoding, columns=columns, sparse=is_sparse), notes


def _plan(tables: list[Table], roles: Roles, notes: ColumnNotes) -> list[tuple[str, Fit]]:
    """The name of each column to learn from, and what fits it."""
    if any(table.images is not None for table in tables):
        return [("image", partial(Images.fit, encoder=roles.encoder))]
    if any(table.matrix is not None and not table.genes for table in tables):
        return [("features", SparseFeatures.fit)]
    asked: dict[str, Fit] = {name_key(name): Category.fit for name in roles.categorical}
    asked |= {name_key(name): Text.fit for name in roles.text}
    asked |= {name_key(name): partial(Sentences.fit, encoder=roles.encoder) for name in roles.embed}
    names = usable_names(tables, roles, notes)
    if not any(table.genes for table in tables):
        return [(name, asked.get(name_key(name), _infer)) for name in names]
    genes = [name for name in names if name_key(name) not in asked]
    others = [(name, asked[name_key(name)]) for name in names if name_key(name) in asked]
    return [("genes", partial(Genes.fit, genes=genes)), *others] if genes else others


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
