"""Delimited text, a block of lines at a time.

Python's `csv` module sets the rules. Arrow reads by the same ones and far faster, but is trusted
with a block only if it finds one row of the usual width on every line.
"""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO
from zipfile import is_zipfile

import numpy as np
import pyarrow as pa
import pyarrow.csv

from dasf.read.grid import HEAD_ROWS, Block, Row, usual_width
from dasf.read.options import ReadOptions
from dasf.read.table import check_width
from dasf.utils.errors import InputError, Message, Option
from dasf.utils.limits import LONGEST_LINE

# Characters in a block, and for each of its columns if that is more.
BLOCK_SIZE, COLUMN_SIZE = 2**22, 2**11

# Where several split the first lines alike, the first is taken: a comma may be a decimal mark.
SEPARATORS = "\t;|, "

# Stands in for a separator of several bytes, which neither library takes.
_STAND_IN = "\x1f"

_QUOTES = Message(
    "Correct it, or give {} if quotes are only text, or {} if a cell does span lines.",
    Option("quotes", False),
    Option("quotes", True),
)


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Open a text file, gzipped or not, and name what is wrong with its bytes."""
    try:
        with open_packed(path, "rt", encoding=encoding or "utf-8-sig") as text:
            yield text
    except UnicodeError as error:
        if is_zipfile(path):
            cause = "it is a workbook or an archive, not text."
            raise InputError(path, cause, "A workbook's name must end in .xlsx.") from error
        template = "Name its encoding: {} and {} are what Excel writes on Windows."
        remedy = Message(template, Option("encoding", "cp1252"), Option("encoding", "utf-16"))
        raise InputError(path, f"it is not {encoding or 'UTF-8'} text.", remedy) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(path, f"it cannot be unpacked: {error}") from error


def open_packed(path: Path, mode: str, **options: Any) -> Any:
    """Open a file, unpacking it if it is gzipped."""
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, **options)


def delimited_rows(path: Path, options: ReadOptions) -> Iterator[list[Row] | Block]:
    """Yield the rows of a CSV or TSV file in batches, the header included."""
    with open_text(path, options.encoding) as file:
        lines = _Lines(path, file, options.separator or "")
        for _ in islice(lines, options.skip_rows):
            pass
        first, head = lines.count + 1, "".join(islice(lines, HEAD_ROWS)).removeprefix("\ufeff")
        if "\0" in head:  # UTF-16 without a byte-order mark passes for UTF-8
            raise UnicodeError
        separator = _STAND_IN if lines.separator else options.separator or _find_separator(head)
        if not options.transpose:
            check_width(str(path), head.partition("\n")[0].count(separator))
        yield (rows := _parse(head, first, lines, separator, options.quotes))
        width = usual_width(rows)
        while block := lines.block(max(BLOCK_SIZE, COLUMN_SIZE * width)):
            first, text = block
            even = width > 1 and not options.transpose
            found = even and _parse_even(text, first, lines, width, separator, options.quotes)
            yield found or _parse(text.decode(), first, lines, separator, options.quotes)


class _Lines:
    """A file's lines, which are counted and held to the limit."""

    def __init__(self, path: Path, file: TextIO, separator: str) -> None:
        self.path, self.file, self.count = path, file, 0
        self.separator = separator if len(separator.encode()) > 1 else ""

    def __iter__(self) -> Iterator[str]:
        while block := self.block(0):
            yield block[1].decode()

    def block(self, size: int) -> tuple[int, bytes] | None:
        """The number of the next line, and whole lines of `size` characters or more."""
        if not (text := self.file.read(size) + self.file.readline(LONGEST_LINE + 1)):
            return None
        text = text.replace(self.separator, _STAND_IN) if self.separator else text
        data, first = (text if text.endswith("\n") else text + "\n").encode(), self.count + 1
        lengths = np.diff(np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")), prepend=-1)
        if len(long := np.flatnonzero(lengths > LONGEST_LINE + 1)):
            limit = f"{LONGEST_LINE // 10**6} MB ({LONGEST_LINE:,} bytes)"
            raise InputError(self.path, f"line {first + long[0]} is over the limit of {limit}.")
        self.count += len(lengths)
        return first, data


def _find_separator(head: str) -> str:
    def regularity(separator: str) -> float:
        # Quoted text is left out, so that its commas and line breaks do not count.
        bare = re.sub(rf'(^|[{SEPARATORS}])"(?:[^"]|"")*+"', r"\1x", head, flags=re.MULTILINE)
        counts = [line.count(separator) for line in bare.split("\n") if line.strip()] or [0]
        usual, lines = Counter(counts).most_common(1)[0]
        if separator == " ":  # also found between words, so it needs more proof
            return 0.5 * (usual > 1 and lines >= max(len(counts) - 1, 3))
        return lines / len(counts) if usual else 0

    return max(SEPARATORS, key=lambda one: (regularity(one), one == "," and not regularity(one)))


def _parse(text: str, first: int, more: _Lines, separator: str, quotes: bool | None) -> list[Row]:
    """The rows that start in `text`, whose last may go on into `more`."""
    quoting = csv.QUOTE_NONE if quotes is False else csv.QUOTE_MINIMAL
    dialect: dict[str, Any] = {"delimiter": separator, "quoting": quoting}
    lines, rows, spans, done = StringIO(text, newline="\n").readlines(), [], [], 0

    def further() -> Iterator[str]:
        for line in more:
            lines.append(line)
            yield line
        raise csv.Error

    reader, n_lines = csv.reader(chain(lines[:], further()), **dialect), len(lines)
    limit = csv.field_size_limit(LONGEST_LINE)
    try:
        while done < n_lines:
            rows.append(Row(first + done, next(reader)))
            if quotes is None and reader.line_num > done + 1:
                spans.append((rows[-1], lines[done : reader.line_num]))
                next(csv.reader(spans[-1][1], strict=True, **dialect))
            done = reader.line_num
    except csv.Error:
        remedy = Message("Correct it, or give {} if quotes are only text.", Option("quotes", False))
        raise InputError(
            more.path, f"line {first + done} has a quote that is not closed.", remedy
        ) from None
    finally:
        csv.field_size_limit(limit)
    if line := _swallows_rows(rows, spans, separator):
        cause = f"a quote on line {line} joins lines that look like rows of their own."
        raise InputError(more.path, cause, _QUOTES)
    return rows


def _swallows_rows(rows: list[Row], spans: list[tuple[Row, list[str]]], separator: str) -> int:
    """The first line of a row whose own lines have cells like those of other rows; or else 0."""
    if not spans or (width := usual_width(rows)) < 2:
        return 0
    form = re.compile(r"[-+]?\d[\d.,]*").sub
    known = {(at, form("9", cell)) for row in rows for at, cell in enumerate(row.cells)}

    def is_row(line: str) -> bool:
        cells = line.removesuffix("\n").split(separator)
        alike = sum((at, form("9", cell)) in known for at, cell in enumerate(cells))
        return len(cells) == width and alike >= width / 2

    found = (row.line for row, own in spans if sum(map(is_row, own)) >= max(len(own) / 2, 2))
    return next(found, 0)


def _parse_even(
    data: bytes, first: int, lines: _Lines, width: int, separator: str, quotes: bool | None
) -> Block | None:
    names, n_lines = list(map(str, range(width))), lines.count + 1 - first
    data += separator.encode() * (width - 1) + b"\n"  # a quote left open swallows this row
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(data) + 1
            ),
            pyarrow.csv.ParseOptions(delimiter=separator, quote_char=quotes is not False and '"'),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()), check_utf8=False
            ),
        )
        if table.num_rows == n_lines + 1:
            return Block([cells.chunk(0)[:-1] for cells in table.combine_chunks().columns], first)
    return None
