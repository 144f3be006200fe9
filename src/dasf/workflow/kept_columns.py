"""The input's own columns, as an output carries them beside the predictions."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dasf.encode.encoding import Encoding
from dasf.encode.number import Number
from dasf.read.cells import MISSING, name_key, titled
from dasf.read.columns import MIXED, Cells
from dasf.read.numbers import EMPTY, NUMBER
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, Option

# Digits that a number would not give back: a leading zero, or more than a double holds.
_CODE = r"^\s*[+-]?(0\d|\d{16,}\s*$)"

# Numbers that read back as they were typed. 1.10 may be a version, and 1e5 a well's name.
_WHOLE = r"0|-?[1-9]\d{0,14}"
_FRACTION = r"-?(0|[1-9]\d{0,14})(\.0|\.0*\d{0,16}[1-9](e[-+]\d\d)?|e-\d\d)"


def kept_columns(table: Table, taken: Sequence[str]) -> dict[str, str]:
    """Each column under its name in the output, where those `taken` come first."""
    if table.matrix is not None and not table.genes:
        cause = Message("it is a sparse matrix, which has no columns for {}.", Option("keep", True))
        raise InputError(table.origin, cause)
    return titled(table.names, taken)


def typed(table: Table, name: str, encoding: Encoding, *, from_text: bool) -> Cells:
    """A column for a format with types. One `from_text` had none, and may be numbers."""
    cells = table.stored.get(name, table[name])
    if cells.type == MIXED and name not in table.stored:
        texts, numbers = cells.field("text"), cells.field("number").to_numpy()
    elif not (from_text and cells.type == pa.string()):
        return cells
    elif (kind := encoding.kinds.get(name_key(name))) is Number:
        numbers, status = table.parsed(name, MISSING)
        return _mixed(cells, np.where(status == NUMBER, numbers, np.nan), status == EMPTY)
    elif kind is not None:
        return pc.if_else(pc.equal(cells, ""), None, cells)
    else:
        texts = cells
        numbers = exact_numbers(texts, table.decimal)
    return _mixed(texts, numbers, pc.equal(texts, "").to_numpy(zero_copy_only=False))


def exact_numbers(texts: Cells, decimal: str | None) -> np.ndarray:
    """NaN for a text that as a number would not be spelled the same again."""
    form = f"^({_WHOLE})$" if decimal == "," else f"^({_WHOLE}|{_FRACTION})$"
    exact = pc.if_else(pc.match_substring_regex(texts, form), texts, None)
    numbers = exact.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    # Past 15 digits, it must be the very spelling of a double.
    long = np.flatnonzero(pc.binary_length(exact).fill_null(0).to_numpy() > 16)
    pairs = zip(numbers[long].tolist(), texts.take(long).to_pylist(), strict=True)
    numbers[long[[Decimal(repr(x)) != Decimal(text) for x, text in pairs]]] = np.nan
    return numbers


def _mixed(texts: Cells, numbers: np.ndarray, empty: np.ndarray) -> Cells:
    is_code = pc.match_substring_regex(texts, _CODE).to_numpy(zero_copy_only=False)
    values = pa.array(np.where(is_code, np.nan, numbers), mask=empty)
    return pa.StructArray.from_arrays([texts, values], fields=list(MIXED))
