"""Numbers as people write them, with either decimal mark."""

import re
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dasf.read.columns import MIXED, Cells, as_text, distinct, is_number, without_blanks

# What `parse_numbers` makes of each cell.
NUMBER, EMPTY, NOT_A_NUMBER, AMBIGUOUS, OTHER_MARK, LIMIT = STATUSES = range(6)

_EXPONENT = r"([eE][+-]?\d+)?"
_WITH_MARK = {
    ".": re.compile(rf"[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{{0,2}}([, ']\d{{3}})+(\.\d*)?){_EXPONENT}"),
    ",": re.compile(rf"[+-]?(\d+,?\d*|,\d+|[1-9]\d{{0,2}}([. ']\d{{3}})+(,\d*)?){_EXPONENT}"),
}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2009\u2019\uff0e", "-   '.")
_INFINITY = re.compile(r"[+-]?(inf|infinity|\u221e)", re.IGNORECASE)
_LIMIT = re.compile(r"([<>]=?|[\u2264\u2265]) *(.+)")

# No number is longer, and matching the patterns above takes quadratic time on one that is.
LONGEST_NUMBER = 400

_SHORT_FLOATS = {pa.float16(): np.float16, pa.float32(): np.float32}

# No measurement equals a number of more significant digits than this by chance.
CHANCE_DIGITS = 9


def parse_numbers(
    cells: Cells,
    missing: frozenset[str],
    shown: str | None = None,
    expected: str | None = None,
    *,
    thousands: bool = False,
) -> tuple[np.ndarray, np.ndarray]:
    """The value of each cell, or NaN, and what the cell was found to be.

    Text such as 1,500 is settled by the decimal mark that the column shows, the one `shown` by its
    file, and the one `expected` of it. Where those disagree, it is not read.
    """
    if pa.types.is_duration(cells.type):
        cells = cells.cast(pa.int64())
    values = _floats(cells) if is_number(cells) else None
    if values is None and cells.type != MIXED and "," not in (shown, expected):
        with suppress(pa.ArrowInvalid):
            values = _floats(without_blanks(as_text(cells)))
    if values is not None:
        status = np.where(np.isnan(values), np.int8(EMPTY), np.int8(NUMBER))
    else:
        point, comma, status = _under_each_mark(cells, missing)
        values = _choose_mark(point, comma, status, shown, expected, thousands)
    stored = _SHORT_FLOATS.get(cells.type, np.float64)
    if coded := missing_numbers(missing, stored):
        empty = np.isin(values, coded) & (status == NUMBER)
        values[empty], status[empty] = np.nan, EMPTY
    return values, status


def _under_each_mark(cells: Cells, missing: frozenset[str]) -> tuple[np.ndarray, ...]:
    """Each cell's value with a decimal point, and with a decimal comma, or NaN; and its status."""
    if cells.type == MIXED:
        point, comma = (_floats(cells.field("number")) for _ in range(2))
    else:
        texts = pc.ascii_trim_whitespace(as_text(cells))
        point, comma = _plain(texts, ".", ","), _plain(texts, ",", ".")
    status = np.full(len(cells), NUMBER, dtype=np.int8)
    if (left := np.isnan(point) & np.isnan(comma)).any():
        others, codes = distinct(cells.filter(left))
        parsed = np.array([_parse_cell(text, missing) for text in others])
        point[left], comma[left], status[left] = parsed[codes].T
    return point, comma, status


def _choose_mark(
    point: np.ndarray,
    comma: np.ndarray,
    status: np.ndarray,
    shown: str | None,
    expected: str | None,
    thousands: bool,
) -> np.ndarray:
    """The values under the one mark that holds. Cells that it cannot read get a new `status`."""
    only = {".": ~np.isnan(point) & np.isnan(comma), ",": np.isnan(point) & ~np.isnan(comma)}
    either = {".": np.abs(point) < np.abs(comma), ",": np.abs(comma) < np.abs(point)}
    unclear = either["."] | either[","]
    # A file without thousands says nothing of what its other mark would mean.
    outside = expected if expected and (thousands or either[expected].any()) else None
    proofs = sorted(
        (mark for mark in only if only[mark].any()),
        key=lambda mark: (only[mark].sum(), mark == (expected or shown)),
    )
    mark = proofs[-1] if proofs else outside or shown
    if len(proofs) > 1 or (proofs and (outside or shown or mark) != mark and unclear.any()):
        status[only[proofs[0]]] = OTHER_MARK
    elif mark is None:
        status[unclear if expected == "," else either[","]] = AMBIGUOUS
    elif not proofs and (shown or mark) != mark:
        status[unclear] = AMBIGUOUS
    values = np.where(only[","] | (unclear & (mark == ",")), comma, point)
    return np.where((status == NUMBER) | (status == LIMIT), values, np.nan)


@lru_cache
def missing_numbers(missing: frozenset[str], stored: type = np.float64) -> list[float]:
    """List the values that mean no value, such as -999, in a column of the float type `stored`.

    A 4-byte float holds -99.9 as -99.90000152..., which is still the code after it is widened to
    8 bytes. It holds 99999999 as 100000000, which in a wider column may be a measurement.
    """
    codes = np.array([value for text in missing for value in number_readings(text).values()])
    with np.errstate(over="ignore"):
        rounded, single = codes.astype(stored).tolist(), codes.astype(np.float32).tolist()
    widened = [value for value in single if float(f"{value:.{CHANCE_DIGITS}g}") != value]
    # A code that is too large or too small for the type has become infinity or zero.
    held = (value for value in (*rounded, *widened) if 0 < abs(value) < np.inf)
    return sorted({*codes.tolist(), *held})


def _floats(cells: Cells) -> np.ndarray:
    # Arrow's own cast of a decimal may miss the nearest float.
    cells = cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells
    return cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False, writable=True)


def _plain(texts: Cells, mark: str, other: str) -> np.ndarray:
    """The values under one `mark` of the cells that need no Python, and NaN for the others."""
    form = rf"^-?(\d+([{mark}]\d*)?|[1-9]\d{{0,2}}[{other}]\d{{3}}){_EXPONENT}$"
    plain = pc.if_else(pc.match_substring_regex(texts, form), texts, None)
    return _floats(pc.replace_substring(pc.replace_substring(plain, other, ""), mark, "."))


def _parse_cell(text: str, missing: frozenset[str]) -> tuple[float, float, int]:
    if (text := text.strip()).casefold() in missing:
        return np.nan, np.nan, EMPTY
    if _INFINITY.fullmatch(text):
        return np.inf, np.inf, NUMBER
    limit = _LIMIT.fullmatch(text)
    found = _beyond(*limit.groups()) if limit else number_readings(text)
    status = NOT_A_NUMBER if not found else LIMIT if limit else NUMBER
    return found.get(".", np.nan), found.get(",", np.nan), status


def _beyond(sign: str, limit: str) -> dict[str, float]:
    """<0.5 is 0.45: half of its last digit past the limit, which keeps it in order."""
    side, found = {"<": -1, ">": 1}.get(sign, 0), {}
    for mark, value in number_readings(limit).items():
        digits = Decimal(limit.translate(_TYPOGRAPHY).translate(_TO_PYTHON[mark]))
        found[mark] = value + side * float(f"0.5e{digits.as_tuple().exponent}")
    return found


def number_readings(text: str) -> dict[str, float]:
    """The value of `text` under each decimal mark that can read it."""
    if len(text) > LONGEST_NUMBER:
        return {}
    text = text.strip().translate(_TYPOGRAPHY)
    return {
        mark: float(text.translate(_TO_PYTHON[mark]))
        for mark, pattern in _WITH_MARK.items()
        if pattern.fullmatch(text)
    }
