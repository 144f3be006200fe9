"""Columns of cells, as Arrow arrays of their own type, so that few cells become Python objects."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import types

from dasf.read.cells import cell_text

Cells: TypeAlias = Any

# A column of several types holds each cell's text, and its value if it was stored as a number.
MIXED = pa.struct({"text": pa.string(), "number": pa.float64()})

_NUMBERS = int, float, Decimal, np.integer, np.floating
_FAMILIES = _NUMBERS, datetime, time, timedelta, (list, tuple, np.ndarray)


def from_values(values: Sequence[Any]) -> Cells:
    """Python's values as a column. None is an empty cell."""
    values = [datetime.combine(v, time()) if type(v) is date else v for v in values]
    kinds = {type(value) for value in values if value is not None}
    if bool not in kinds and any(all(issubclass(k, one) for k in kinds) for one in _FAMILIES):
        with suppress(pa.ArrowException, OverflowError, TypeError):
            return from_arrow(pa.array(values, from_pandas=True))
    texts = list(map(cell_text, values))
    return strings(texts) if kinds <= {str, bool} else with_numbers(texts, values)


def with_numbers(texts: Sequence[str], values: Sequence[Any]) -> Cells:
    """Cells that show `texts`, and keep those `values` that are numbers."""
    typed = (v if isinstance(v, _NUMBERS) and not isinstance(v, bool) else np.nan for v in values)
    numbers = np.array([float(Decimal(v) if type(v) is int else v) for v in typed])
    return pa.StructArray.from_arrays([strings(texts), numbers], fields=list(MIXED))


def from_numpy(values: np.ndarray) -> Cells:
    if values.dtype.kind in "iuf":
        return pa.array(values.astype(float) if values.itemsize > 8 else values)
    return from_values(
        values.astype("datetime64[us]" if values.dtype.kind == "M" else object).tolist()
    )


def from_arrow(cells: Cells) -> Cells:
    """An Arrow array in one of the few types that the rest of the code knows."""
    kind = cells.type
    if types.is_dictionary(kind):
        return from_arrow(cells.dictionary_decode())
    if types.is_timestamp(kind) or types.is_date(kind):  # in UTC, wherever this runs
        return cells.cast(pa.timestamp("us"), safe=False)
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null(), pa.bool_()):
        return cells.cast(pa.string())
    if is_number(cells) or types.is_temporal(kind):
        return cells
    if hasattr(kind, "value_type"):
        with suppress(pa.ArrowException):
            if is_number(cells.flatten()):
                return cells.cast(pa.list_(pa.float64()), safe=False)
    return strings(list(map(cell_text, cells.to_pylist())))


def is_number(cells: Cells) -> bool:
    return any(test(cells.type) for test in (types.is_integer, types.is_floating, types.is_decimal))


def is_binary(cells: Cells) -> bool:
    return "binary" in str(cells.type) and not types.is_nested(cells.type)


def strings(texts: Sequence[str | None]) -> Cells:
    try:
        return pa.array(texts, pa.string())
    except UnicodeError:  # a lone surrogate
        return pa.array([text and text.encode(errors="replace") for text in texts], pa.string())


def as_text(cells: Cells) -> Cells:
    """A column as a person would type it, with "" for an empty cell."""
    if cells.type == MIXED:
        return cells.field("text")
    if types.is_floating(cells.type):  # NumPy spells a float32 with only the digits that it has
        return strings(list(map(cell_text, cells.to_numpy(zero_copy_only=False))))
    if is_number(cells) or cells.type == pa.string():
        return (
            cells.cast(pa.string()).fill_null("") if cells.null_count else cells.cast(pa.string())
        )
    try:
        return strings(list(map(cell_text, cells.to_pylist())))
    except OverflowError:  # a date past Python's years, such as a database's infinity
        return cells.cast(pa.string()).fill_null("")


def spelled_out(cells: Cells) -> Cells:
    """As `as_text`, but of any type that a file stores: with time zones, as JSON, or in hex."""
    if cells.type != MIXED and types.is_nested(cells.type):
        values = cells.to_pylist()
        return strings(["" if value is None else _json(value) for value in values])
    if is_binary(cells):
        return strings([(value or b"").hex() for value in cells.to_pylist()])
    if types.is_floating(cells.type) or types.is_timestamp(cells.type):  # quickly
        texts = cells.cast(pa.string()).fill_null("")
        return pc.replace_substring_regex(texts, r"\.0+($|Z|[+-])|^nan$", r"\1")
    return as_text(cells)


def as_stored(values: Sequence[Any]) -> Cells | None:
    """Python's values in a form that `from_values` does not keep, if they have one."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, list} or (kinds == {str} and None in values):
        return strings([v if v is None or isinstance(v, str) else _json(v) for v in values])
    return pa.array(values, pa.bool_()) if kinds == {bool} else None


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=cell_text)


def without_blanks(texts: Cells) -> Cells:
    """Text in which the commonest spellings of no value are nulls, which any cast passes over."""
    blank = pc.is_in(texts, strings(["", "NA"]))
    return pc.if_else(blank, None, texts) if blank.true_count else texts


def distinct(cells: Cells) -> tuple[list[str], np.ndarray]:
    """The different texts of a column in order of appearance, and which one each cell holds."""
    coded = (cells if is_number(cells) else as_text(cells)).dictionary_encode("encode")
    return as_text(coded.dictionary).to_pylist(), coded.indices.to_numpy()


def joined(parts: Sequence[Cells]) -> Cells:
    """One column after another, whatever their types."""
    if len({part.type for part in parts}) == 1:
        return pa.concat_arrays(parts)
    values = (value for part in parts for value in part.to_pylist())
    pairs = ((v["number"], v["text"]) if isinstance(v, dict) else (v, v) for v in values)
    return from_values([number if number == number else text for number, text in pairs])
