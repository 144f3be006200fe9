"""Fit an encoding: match the tables' columns, screen them, and fit those that are left."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from dasf.encode.category import Category
from dasf.encode.column import AS_IS, Column, ColumnNotes, fewest_rows
from dasf.encode.compensation import compensated, should_compensate
from dasf.encode.date import Calendar, Date, Time
from dasf.encode.embedding import Images, Sentences
from dasf.encode.encoding import Encoding
from dasf.encode.genes import Genes
from dasf.encode.inference import infer_kind
from dasf.encode.number import NOT_NUMBERS, Number, code_fences, missing_codes
from dasf.encode.roles import Roles, usable_names
from dasf.encode.scales import check_scales, in_other_units
from dasf.encode.screening import (
    IDENTIFIER,
    is_empty,
    lies_beyond,
    screen_categories,
    screen_numbers,
)
from dasf.encode.sparse import SparseFeatures
from dasf.encode.spectra import UNCOVERED, find_spectra, on_grid, with_numbered
from dasf.encode.text import Text
from dasf.read.cells import name_key
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, listed, quoted

# With more indicators than this, categories take far less memory in a sparse matrix.
DENSE_INDICATORS = 1000
DENSE_BESIDE_SPECTRA = 5_000

Kinds = dict[str, type[Column]]


def fit_encoding(
    tables: list[Table], roles: Roles, notes: ColumnNotes, outcome: np.ndarray | None = None
) -> Encoding:
    """Fit every column to the sources and the target, which is last.

    In regression, `outcome` holds the values of all sources' rows.
    """
    first, (missing, column_missing) = tables[0], roles.missing_keys(tables)
    encoding = Encoding(
        [],
        layout=list(first.names),
        header=first.header,
        label=roles.label,
        id_column=roles.id,
        missing=missing,
        conventions=tables[-1].conventions,
        column_missing=column_missing,
        batch=roles.batch,
        compensates=should_compensate(tables),
    )
    fitted: list[Column | None]
    if any(table.images is not None for table in tables):
        fitted = [Images.fit("image", tables, encoding.missing_in("image"), notes, roles.encoder)]
    elif any(table.matrix is not None and not table.genes for table in tables):
        fitted = [SparseFeatures.fit("features", tables, frozenset(), notes)]
    else:
        tables, names, encoding = _match(tables, roles, encoding, notes)
        fitted = []
        if any(table.genes for table in tables):
            genes = [
                n
                for n in names
                if name_key(n) not in roles.asked or first.gene_position(n) is not None
            ]
            names = sorted(set(names) - set(genes), key=names.index)
            if genes:
                fitted = [Genes.fit("genes", tables, encoding.missing_in("genes"), notes, genes)]
        encoding = _with_codes(names, tables, roles, encoding, notes)
        for name, kind in _screen(names, tables, roles, encoding, notes).items():
            fitted.append(_fit(name, kind, tables, roles, encoding, notes))
    if not (columns := list(filter(None, fitted))):
        why = "".join(f" {quoted(name)}: {why}." for name, why in list(notes.left_out.items())[:3])
        remedy = Message("{} keeps a column.", AS_IS) if notes.screened else ""
        raise InputError(first.origin, f"no column is left to learn from.{why}", remedy)
    notes.sum_up()
    for at, column in enumerate(columns):
        if outcome is not None and isinstance(column, Number) and column.knee is not None:
            columns[at] = column.for_outcome(tables, encoding.missing_in(column.name), outcome)
    identifiers = [name for name in notes.screened if notes.left_out[name] == IDENTIFIER]
    groups = [roles.group] if roles.group else [*filter(None, [roles.id]), *identifiers]
    return _with_columns(replace(encoding, groups=groups), columns, tables)


def _match(
    tables: list[Table], roles: Roles, encoding: Encoding, notes: ColumnNotes
) -> tuple[list[Table], list[str], Encoding]:
    """The tables compensated and on the first one's grid, and the columns that they all have."""
    first, *others = map(compensated, tables) if encoding.compensates else tables
    missing, given = encoding.missing_in(""), set(map(name_key, [*roles.ignore, roles.label or ""]))
    wanted = [name for name in first.names if name_key(name) not in given]
    spectra = find_spectra(first, wanted, missing) if first.header else []
    others, uncovered = [with_numbered(table, wanted) for table in others], list[str]()
    for spectrum in spectra:
        others = [on_grid(table, spectrum, missing) for table in others]
        for table in others:
            absent = [name for name in spectrum if name not in table]
            if len(absent) > 0.8 * len(spectrum) and not roles.shared_columns:
                cause = f"it lacks {listed(absent)}, which {first.origin} has. {UNCOVERED}"
                raise InputError(table.origin, cause, "Give both in one unit, such as nm.")
            uncovered += absent
    names = usable_names(
        [first, *others], replace(roles, ignore=[*roles.ignore, *uncovered]), notes
    )
    for table in others if spectra else ():  # their own points have been used
        for name in (name for own in find_spectra(table, table.names, missing) for name in own):
            notes.left_out.pop(name, None)
    notes.left_out |= dict.fromkeys(uncovered, "not covered by the grid of every file")
    for table in (first, *others):
        table.refuse_unsolved(names)
    return [first, *others], names, replace(encoding, spectra=spectra)


def _with_codes(
    names: Sequence[str], tables: list[Table], roles: Roles, encoding: Encoding, notes: ColumnNotes
) -> Encoding:
    """Add each column's codes for no value, such as -999, to its spellings of an empty cell."""
    own = dict(encoding.column_missing)
    for name in (name for name in names if name_key(name) not in roles.asked):
        values = [table.parsed(name, encoding.missing_in(name))[0] for table in tables]
        if codes := missing_codes(np.concatenate(values)):
            notes.codes[name], own[name_key(name)] = codes, [*own.get(name_key(name), []), *codes]
    return replace(encoding, column_missing=own)


def _screen(
    names: Sequence[str], tables: list[Table], roles: Roles, encoding: Encoding, notes: ColumnNotes
) -> Kinds:
    """The kind of each column that may be learned from."""
    asked: Kinds = {}
    for chosen, given in (
        (Category, roles.categorical),
        (Text, roles.text),
        (Sentences, roles.embed),
    ):
        asked |= dict.fromkeys(map(name_key, given), chosen)
    kinds, numbers = Kinds(), {}
    for name in names:
        missing, checked, why = encoding.missing_in(name), not roles.takes_as_is(name), None
        if checked and is_empty(tables, name, missing):
            notes.screen(name, "empty in the target")
            continue
        kind = asked.get(name_key(name)) or infer_kind(name, tables, missing)
        if kind is Number or kind is Date or kind is Time:
            column = kind.unscaled(name, tables, missing)
            parts = [column.values(table, missing, NOT_NUMBERS) for table in tables]
            if checked and kind is Date:
                kind = Calendar if lies_beyond(parts) else Date
            elif kind is not Date:
                why = screen_numbers(name, parts, is_time=kind is Time)
            # So keeping an identifier does not vouch for the scale of the measurements.
            if kind is Number and not why:
                numbers[name] = parts
        elif checked and kind is Category:
            why = screen_categories(name, tables, missing, asked=name_key(name) in asked)
        if why and checked:
            notes.screen(name, why)
        else:
            kinds[name] = kind
    for name in _in_other_units(numbers, tables, roles, encoding):
        notes.screen(name, "in other units, or transformed, in one file")
        del kinds[name]
    return kinds


def _in_other_units(
    numbers: dict[str, list[np.ndarray]], tables: list[Table], roles: Roles, encoding: Encoding
) -> list[str]:
    """The few columns that are. It is an error if the tables as a whole are on different scales."""
    found = set()
    for at, source in enumerate(tables[:-1]):
        pairs = {name: [parts[at], parts[-1]] for name, parts in numbers.items()}
        if roles.scale_check and not any(map(roles.takes_as_is, pairs)):
            check_scales(source, tables[-1], pairs, encoding.spectra)
        odd = [name for name, pair in pairs.items() if in_other_units(pair)]
        found |= set(odd) if len(odd) <= len(pairs) / 2 else set()
    return [name for name in numbers if name in found and not roles.takes_as_is(name)]


def _fit(
    name: str,
    kind: type[Column],
    tables: list[Table],
    roles: Roles,
    encoding: Encoding,
    notes: ColumnNotes,
) -> Column | None:
    missing = encoding.missing_in(name)
    if kind is Number:
        # A spectrum is a sum of parts only on its own scale.
        bend = not any(name in spectrum for spectrum in encoding.spectra)
        column = Number.fit(name, tables, missing, notes, bend=bend)
        if roles.takes_as_is(name):
            return column
        values = np.concatenate([table.parsed(name, missing)[0] for table in tables])
        return column and replace(column, fences=code_fences(values))
    if kind is Sentences:
        return Sentences.fit(name, tables, missing, notes, roles.encoder)
    if (kind is Category or kind is Text) and not roles.takes_as_is(name):
        return kind.fit(name, tables, missing, notes, fewest_rows(tables))
    return kind.fit(name, tables, missing, notes)


def _with_columns(encoding: Encoding, columns: list[Column], tables: list[Table]) -> Encoding:
    indicators = sum(column.width for column in columns if column.width > 1 and column.one_field)
    is_sparse = indicators > DENSE_INDICATORS or any(column.is_sparse for column in columns)
    used = {column.name for column in columns}
    spectra = [kept for own in encoding.spectra if (kept := [n for n in own if n in used])]
    # A spectrum is read as one only in dense rows.
    is_sparse &= not spectra or sum(c.width for c in columns if c.width > 1) > DENSE_BESIDE_SPECTRA
    latest = tables[-1] if len(tables[-1]) else tables[0]
    filled = (column for column in columns if column.fills_empty)
    empty = {
        c.name: float(c.parse(latest, encoding.missing_in(c.name)).empty.mean()) for c in filled
    }
    return replace(encoding, columns=columns, sparse=is_sparse, spectra=spectra, empty=empty)
