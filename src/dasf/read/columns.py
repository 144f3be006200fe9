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

# What Arrow raises for a value that Python cannot hold, such as a database's infinite date or a
# time in a zone that this machine does not know.
CONVERSION_ERRORS = OverflowError, ValueError, KeyError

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
    if types.is_dictionary(kind) or isinstance(kind, pa.BaseExtensionType):
        return from_arrow(plain_cells(cells))
    if types.is_timestamp(kind) or types.is_date(kind):  # in UTC, wherever this runs
        return cells.cast(pa.timestamp("us"), safe=False)
    if kind in (pa.string(), pa.large_string(), pa.string_view(), pa.null(), pa.bool_()):
        return cells.cast(pa.string())
    if is_number(cells) or types.is_temporal(kind):
        return cells
    if hasattr(kind, "value_type"):
        with suppress(pa.ArrowException):
            if is_number(values := cells.flatten()):
                return _number_lists(cells, values)
    return strings(list(map(cell_text, _python_values(cells))))


def _number_lists(lists: Cells, values: Cells) -> Cells:
    """Convert any kind of lists, whose flattened `values` are numbers, to lists of doubles."""
    offsets = np.r_[0, np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy())]
    numbers = values.cast(pa.float64(), safe=False)
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), numbers, mask=lists.is_null())


def plain_cells(cells: Cells) -> Cells:
    """Return the values of a dictionary or an extension type, and any other column unchanged."""
    if types.is_dictionary(cells.type):
        return plain_cells(cells.dictionary_decode())
    if cells.type == pa.uuid():
        return strings([value and str(value) for value in cells.to_pylist()])
    if cells.type == pa.bool8():
        return cells.storage.cast(pa.bool_())
    return plain_cells(cells.storage) if isinstance(cells, pa.ExtensionArray) else cells


def _python_values(cells: Cells) -> list[Any]:
    """Return a column as Python's values, with text for any that Python cannot hold."""
    try:
        return cells.to_pylist()
    except CONVERSION_ERRORS:
        return list(map(_python_value, cells))


def _python_value(cell: Any) -> Any:
    with suppress(*CONVERSION_ERRORS):
        return cell.as_py()
    if isinstance(cell, pa.StructScalar):
        return {name: _python_value(part) for name, part in cell.items()}
    if isinstance(cell, pa.ListScalar):
        return _python_values(cell.values)
    if isinstance(cell, pa.ExtensionScalar | pa.DictionaryScalar):
        return _python_value(cell.value)
    return _cast_to_text(pa.repeat(cell, 1))[0].as_py()


def _cast_to_text(cells: Cells) -> Cells:
    """Cast a column to text. Times in a zone that this machine does not know are given in UTC."""
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:
        if not types.is_timestamp(cells.type):
            raise
        in_utc = cells.cast(pa.timestamp(cells.type.unit)).cast(pa.string())
        return pc.binary_join_element_wise(in_utc, "Z", "")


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
    return strings(list(map(cell_text, _python_values(cells))))


def spelled_out(cells: Cells) -> Cells:
    """Convert a column of any Arrow type to text: with time zones, as JSON, or in hexadecimal."""
    cells = plain_cells(cells)
    if types.is_nested(cells.type):
        return strings(["" if value is None else _json(value) for value in _python_values(cells)])
    if is_binary(cells):
        return strings([(value or b"").hex() for value in cells.to_pylist()])
    if cells.type == pa.float16():
        cells = cells.cast(pa.float32())
    if types.is_floating(cells.type) or types.is_timestamp(cells.type):  # quickly
        texts = _cast_to_text(cells).fill_null("")
        return pc.replace_substring_regex(texts, r"\.0+($|Z|[+-])|^nan$", r"\1")
    return as_text(cells)


def as_stored(values: Sequence[Any]) -> Cells | None:
    """Python's values in a form that `from_values` does not keep, if they have one."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds & {dict, list} or (kinds == {str} and None in values):
        return strings([v if v is None or isinstance(v, str) else _json(v) for v in values])
    return pa.array(values, pa.bool_()) if kinds == {bool} else None


def _json(value: Any) -> str:
    def spell(part: Any) -> str:
        return part.hex() if isinstance(part, bytes) else cell_text(part)

    return json.dumps(value, ensure_ascii=False, default=spell)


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
    if all(part.type == parts[0].type for part in parts):
        return pa.concat_arrays(parts)
    filled = [part for part in parts if part.null_count < len(part)]
    if {part.type for part in filled} == {pa.bool_()}:  # which `from_values` would turn into text
        return pa.concat_arrays([part.cast(pa.bool_()) for part in parts])
    values = (value for part in parts for value in part.to_pylist())
    pairs = ((v["number"], v["text"]) if isinstance(v, dict) else (v, v) for v in values)
    return from_values([number if number == number else text for number, text in pairs])
