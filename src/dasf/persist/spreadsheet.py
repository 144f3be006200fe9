"""The CSV files that we write, in which no cell can become a formula."""

import re
from collections.abc import Iterable
from pathlib import Path

from dasf.read.cells import is_plain_number
from dasf.read.files import SVMLIGHT, UNREAD, WORKBOOK
from dasf.read.parquet import PARQUET
from dasf.utils.errors import InputError, Message, Option

# Spreadsheets take these, and their full-width forms, for the start of a formula.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")

# Some locales split a CSV file at semicolons, and some programs at tabs.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')

# Most ids hold nothing else, and one look at a whole column is far quicker than one at each cell.
_ORDINARY = re.compile(r"[\w./]*")


def check_csv_name(path: Path) -> None:
    """Refuse an output whose extension promises another format, since no program would open it."""
    if path.suffix.lower() in (*PARQUET, *WORKBOOK, *SVMLIGHT, *UNREAD, ".npz", ".gz", ".tsv"):
        remedy = Message("Give {} a name that ends in .csv.", Option("out"))
        raise InputError(path, "the output is a CSV file.", remedy)


def inert(text: str) -> str:
    """`text`, behind an apostrophe if it could run as a formula. A number or a sign cannot."""
    harmless = not _FORMULA.match(text) or is_plain_number(text) or not text.strip("+-")
    return text if harmless else f"'{text}"


def csv_cell(value: object) -> str:
    """One cell, ready to be joined with commas."""
    text = inert(str(value))
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_column(cells: list[str]) -> list[str]:
    """`csv_cell` of each."""
    return cells if _ORDINARY.fullmatch("".join(cells)) else list(map(csv_cell, cells))


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    """Rows of cells as UTF-8."""
    return "".join(",".join(map(csv_cell, row)) + "\n" for row in rows).encode(errors="replace")
