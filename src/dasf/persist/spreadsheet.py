"""The CSV files that we write, in which no cell can become a formula."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dasf.read.cells import inert
from dasf.read.columns import Cells, strings

# Some locales split a CSV file at semicolons, and some programs at tabs.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

# Text that does not match this needs neither quotes nor an apostrophe.
_UNUSUAL = r'^[^\pL\pN]|[",;\t\r\n]'

_FOUR_DIGITS = np.strings.zfill(np.arange(10**4).astype("S4"), 4)


def csv_cell(value: object) -> str:
    """One cell, ready to be joined with commas."""
    text = inert(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_column(texts: Cells) -> Cells:
    """`csv_cell` of each. Most ids need nothing, and never become Python's strings."""
    unusual = pc.match_substring_regex(texts, _UNUSUAL)
    if not unusual.true_count:
        return texts
    written = strings(list(map(csv_cell, texts.filter(unusual).to_pylist())))
    return pc.replace_with_mask(texts, unusual, written)


def decimals(shares: np.ndarray) -> Cells:
    """Each row of numbers from 0 to 1 as one text: to eight places, with commas between."""
    whole, places = np.divmod(np.rint(shares * 10**8).astype(np.int32), 10**8)
    cells = np.empty(shares.shape, dtype=[("whole", "S2"), ("a", "S4"), ("b", "S4"), ("end", "S1")])
    cells["whole"], cells["end"] = np.array([b"0.", b"1."])[whole], b","
    cells["a"], cells["b"] = (_FOUR_DIGITS[part] for part in np.divmod(places, 10**4))
    rows = np.ascontiguousarray(cells.view(np.uint8)[:, :-1])
    fixed = pa.Array.from_buffers(pa.binary(rows.shape[1]), len(rows), [None, pa.py_buffer(rows)])
    return fixed.cast(pa.string())


def rounded(values: np.ndarray, precision: float) -> Cells:
    """Numbers as text, to about seven digits of `precision`."""
    places = min(7 - int(np.floor(np.log10(precision))), 200)
    return pa.array(np.round(values, places) + 0.0).cast(pa.string())


def join_columns(columns: Sequence[Cells]) -> bytes:
    """Columns of finished cells as the lines of a file."""
    wide = [column.cast(pa.large_string()) for column in columns]
    comma, end = (pa.scalar(text, pa.large_string()) for text in ",\n")
    lines = pc.binary_join_element_wise(*wide, comma)
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), end)
    return whole[0].as_buffer().to_pybytes() + b"\n"


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    """Rows of cells as UTF-8."""
    return "".join(",".join(map(csv_cell, row)) + "\n" for row in rows).encode(errors="replace")
