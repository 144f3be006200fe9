"""Numbers as people write them, with either decimal mark."""

import re
from collections.abc import Iterable

import numpy as np

from dasf.read.cells import TEXT, distinct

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
    cells: np.ndarray, marks: str, missing: frozenset[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The value of each cell, or NaN, and what the cell was found to be.

    `marks` are the decimal marks that the file uses. They settle cells such as 1,500.
    """
    if cells.dtype != TEXT:
        values = cells.astype(float)
        status = _filled(values)
    else:
        values, status = _parse_text(cells, marks, missing)
    codes = [value for text in missing for value in _readings(text).values()]  # such as -999
    if codes:
        status[np.isin(values, codes)] = EMPTY
    values[status != NUMBER] = np.nan
    return values, status


def _filled(values: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), EMPTY, NUMBER).astype(np.int8)


def _parse_text(
    cells: np.ndarray, marks: str, missing: frozenset[str]
) -> tuple[np.ndarray, np.ndarray]:
    texts = cells.tolist()
    joined = "".join(texts)
    # Most cells need only `float`, but it would read 2020_01, and 1.500 where that is 1500.
    if "_" in joined or ("," in marks and "." in joined):
        doubtful = re.compile(r"_|\.\d{3}(?!\d)" if "," in marks else "_")
        plain = ["" if doubtful.search(text) else text for text in texts]
    else:
        plain = texts
    if marks == ",":
        plain = [text.replace(",", ".") for text in plain]
    try:
        values = np.fromiter(map(float, plain), float, len(plain))
    except ValueError:
        values = np.fromiter(map(_float_or_nan, plain), float, len(plain))
    status, left = _filled(values), np.isnan(values)
    if left.any():
        others, codes = distinct(cells[left])
        parsed = np.array([_parse_cell(text, marks, missing) for text in others])
        values[left], status[left] = parsed[codes, 0], parsed[codes, 1]
    return values, status


def _float_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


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
