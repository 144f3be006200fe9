"""The CSV files that we write, in which no cell can become a formula."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from dasf.core.heads import ClassHead, best_class
from dasf.read.cells import is_plain_number, name_key
from dasf.read.files import SVMLIGHT, UNREAD, WORKBOOK
from dasf.read.parquet import PARQUET
from dasf.utils.errors import InputError, Message, Option, quoted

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


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    """Rows of cells as UTF-8."""
    return "".join(",".join(map(csv_cell, row)) + "\n" for row in rows).encode(errors="replace")


def prediction_header(head: ClassHead, carried: Sequence[str]) -> bytes:
    """The first line of a table of predictions, which starts with the `carried` columns."""
    own = head.output_names
    taken = set(map(name_key, own))
    for name in carried:
        if name_key(name) in taken:
            raise InputError(Option("id"), f"the output has a column {quoted(name)} of its own.")
        taken.add(name_key(name))
    return csv_lines([[*carried, *own]])


def prediction_lines(head: ClassHead, scores: np.ndarray, carried: Sequence[list[str]]) -> bytes:
    """A line for each row of `scores`: the carried cells, the label and the probabilities."""
    labels = np.array([csv_cell(label) for label in head.classes.tolist()], dtype=object)
    columns = [
        *(
            cells if _ORDINARY.fullmatch("".join(cells)) else map(csv_cell, cells)
            for cells in carried
        ),
        labels[best_class(scores)].tolist(),
        *head.probabilities(scores).T.tolist(),
    ]
    line = ",".join(["%s"] * (len(carried) + 1) + ["%.8f"] * len(labels)) + "\n"
    return "".join([line % row for row in zip(*columns, strict=True)]).encode(errors="replace")
