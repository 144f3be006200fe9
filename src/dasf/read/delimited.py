"""Delimited text, through DuckDB."""

import gzip
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from zipfile import is_zipfile

from dasf.read.database import batches, connect, literal
from dasf.read.options import ReadOptions
from dasf.read.table import check_width
from dasf.utils.errors import InputError, Message, Option
from dasf.utils.limits import LONGEST_LINE

# Files up to this size may have been edited by hand, so their line ends are evened out in a copy
# and their short rows are padded. Larger ones must be regular: to pad rows, DuckDB has to use its
# serial scanner, which keeps all that it has read in memory.
EDITED_BYTES = 2**25

# DuckDB finds the separator and nothing else: its guesses at titles, comments and quotes would
# drop or change rows unseen. Only the cells that a short row lacks come back as NULL.
_DELIMITED = """
    FROM read_csv(
        $path, header = false, all_varchar = true, skip = $skip, comment = '', quote = '"',
        escape = '"', null_padding = $pad, parallel = NOT $pad, nullstr = chr(31),
        sample_size = 2048, hive_partitioning = false, buffer_size = 4 * {line},
        max_line_size = {line} {separator}
    )
"""

_UNEVEN = Message(
    "Pass over lines above the header with {}, or look for a row with a stray separator or quote.",
    Option("skip_rows"),
)


def delimited_rows(path: Path, options: ReadOptions) -> Iterator[list[Any]]:
    """Yield the rows of a CSV or TSV file in batches, as text, the header included."""
    with _as_utf8(path, options.encoding) as readable, connect(path, _explain) as connection:
        _check_first_line(path, readable)
        given = {"separator": options.separator} if options.separator else {}
        connection.execute(
            _DELIMITED.format(line=LONGEST_LINE, separator=", delim = $separator" if given else ""),
            {
                "path": literal(readable),
                "skip": options.skip_rows,
                "pad": readable.stat().st_size <= EDITED_BYTES,
                **given,
            },
        )
        yield from batches(connection, path)


def _check_first_line(path: Path, readable: Path) -> None:
    """Refuse what DuckDB would misread, or take long to refuse."""
    with readable.open("rb") as file:
        line = file.readline(LONGEST_LINE)
        if b"\0" in line:  # UTF-16 without a byte-order mark passes for UTF-8
            raise _wrong_encoding(path, None)
        check_width(str(path), 1 + max(map(line.count, b",;|\t")))


def open_packed(path: Path, mode: str, **options: Any) -> Any:
    """Open a file, unpacking it if it is gzipped."""
    return gzip.open(path, mode, **options) if _is_gzip(path) else path.open(mode, **options)


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@contextmanager
def _as_utf8(path: Path, encoding: str | None) -> Iterator[Path]:
    # Python unpacks gzip, since DuckDB 1.4 takes a truncated stream for a whole one.
    if encoding is None and not _is_gzip(path) and path.stat().st_size > EDITED_BYTES:
        yield path
        return
    with TemporaryDirectory(prefix="dasf-") as folder:
        copy = Path(folder, "table.csv")
        try:
            with (
                open_packed(path, "rt", encoding=encoding or "utf-8-sig") as text,
                copy.open("w", encoding="utf-8", newline="") as out,
            ):
                shutil.copyfileobj(text, out)
        except UnicodeError as error:
            raise _wrong_encoding(path, encoding) from error
        except LookupError as error:
            cause = Message("{} is not a known encoding.", Option("encoding", encoding))
            raise InputError(path, cause) from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(path, f"it cannot be unpacked: {error}") from error
        yield copy


def _wrong_encoding(path: Path, encoding: str | None) -> InputError:
    if is_zipfile(path):
        cause = "it is a workbook or an archive, not text."
        return InputError(path, cause, "A workbook's name must end in .xlsx.")
    remedy = Message(
        "Name its encoding with {}: cp1252 and utf-16 are what Excel writes on Windows.",
        Option("encoding"),
    )
    return InputError(path, f"it is not {encoding or 'UTF-8'} text.", remedy)


def _explain(path: Path, message: str) -> InputError | None:
    """DuckDB's message in terms of our options."""
    if "Invalid unicode" in message:
        return _wrong_encoding(path, None)
    if "Error when sniffing" in message:
        return InputError(path, "its rows do not split into the same number of cells.", _UNEVEN)
    line = re.search(r"CSV Error on Line: (\d+)", message)
    if line and "Expected Number of Columns" in message:
        return InputError(path, f"line {line[1]} does not have as many cells as those above.")
    if line and "unterminated quote" in message:
        return InputError(path, f"line {line[1]} has a quote that is not closed.")
    return None
