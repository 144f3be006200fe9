"""Numbers as people write them, with either decimal mark."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dasf.read.columns import MIXED, Cells, as_text, distinct, is_number, without_blanks

# What `parse_numbers` makes of each cell.
NUMBER, EMPTY, NOT_A_NUMBER, AMBIGUOUS = range(4)

_EXPONENT = r"([eE][+-]?\d+)?"
_WITH_MARK = {
    ".": re.compile(rf"[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{{0,2}}([, ']\d{{3}})+(\.\d*)?){_EXPONENT}"),
    ",": re.compile(rf"[+-]?(\d+,?\d*|,\d+|[1-9]\d{{0,2}}([. ']\d{{3}})+(,\d*)?){_EXPONENT}"),
}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009\u2019\uff0e", "-   '.")
_INFINITY = re.compile(r"[+-]?(inf|infinity|\u221e)", re.IGNORECASE)

# No number is longer, and matching the patterns above takes quadratic time on one that is.
LONGEST_NUMBER = 400


def decimal_marks(texts: Iterable[str]) -> str:
    """The decimal marks for which `texts` hold proof: 1,5 is proof and 1,500 is not."""
    readings = (_readings(text) for text in set(texts) if "." in text or "," in text)
    return "".join(sorted({mark for found in readings if len(found) == 1 for mark in found}))


def parse_numbers(
    cells: Cells, marks: str, missing: frozenset[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The value of each cell, or NaN, and what the cell was found to be.

    `marks` are the decimal marks that the file uses. They settle text such as 1,500.
    """
    if pa.types.is_duration(cells.type):
        cells = cells.cast(pa.int64())
    if is_number(cells):
        values = _floats(cells)
    else:
        values = (
            _floats(cells.field("number")) if cells.type == MIXED else _plain(as_text(cells), marks)
        )
    status = np.where(left := np.isnan(values), np.int8(EMPTY), np.int8(NUMBER))
    if left.any() and not is_number(cells):
        others, codes = distinct(cells.filter(left))
        parsed = np.array([_parse_cell(text, marks, missing) for text in others])
        values[left], status[left] = parsed[codes, 0], parsed[codes, 1]
    if coded := _codes(missing):
        empty = np.isin(values, coded)
        values[empty], status[empty] = np.nan, EMPTY
    return values, status


@lru_cache
def _codes(missing: frozenset[str]) -> list[float]:
    """The numbers that mean no value, such as -999."""
    return [value for text in missing for value in _readings(text).values()]


def _floats(cells: Cells) -> np.ndarray:
    # Arrow's own cast of a decimal may miss the nearest float.
    cells = cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)


def _plain(texts: Cells, marks: str) -> np.ndarray:
    """The values of the cells that need no Python, and NaN for the others."""
    if "," not in marks:
        with suppress(pa.ArrowInvalid):
            return _floats(without_blanks(texts))
    texts, mark = pc.ascii_trim_whitespace(texts), {",": ",", ",.": "$^"}.get(marks, r"\.")
    plain = pc.match_substring_regex(texts, rf"^-?\d+({mark}\d*)?{_EXPONENT}$")
    return _floats(pc.replace_substring(pc.if_else(plain, texts, None), ",", "."))


def _parse_cell(text: str, marks: str, missing: frozenset[str]) -> tuple[float, int]:
    if text.strip().casefold() in missing:
        return np.nan, EMPTY
    if _INFINITY.fullmatch(text.strip()):
        return np.inf, NUMBER
    found = _readings(text)
    if not found:
        return np.nan, NOT_A_NUMBER
    if len(set(found.values())) == 1:
        return next(iter(found.values())), NUMBER
    if len(marks) == 1:
        return found[marks], NUMBER
    return (found["."], NUMBER) if not marks and "." in text else (np.nan, AMBIGUOUS)


def _readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark that can read it."""
    if len(text) > LONGEST_NUMBER:
        return {}
    text = text.strip().translate(_TYPOGRAPHY)
    return {
        mark: float(text.translate(_TO_PYTHON[mark]))
        for mark, pattern in _WITH_MARK.items()
        if pattern.fullmatch(text)
    }
