"""Delimited text and Parquet, through DuckDB. File and column names never become SQL."""

import glob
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

import duckdb
import numpy as np

from dasf.io.cells import TEXT, tidy
from dasf.io.errors import InputError
from dasf.io.limits import LONGEST_LINE
from dasf.io.options import ReadOptions
from dasf.io.table import Table, check_names, check_width

# Cells fetched at a time: tens of megabytes as Python objects.
CHUNK_CELLS = 200_000

# Files up to this size may have been edited by hand, so their line ends are evened out in a copy
# and their short rows are padded. Larger ones must be regular: to pad rows, DuckDB has to use its
# serial scanner, which keeps all that it has read in memory.
EDITED_BYTES = 2**25

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,  # it would grow with the file
    "temp_directory": "",
    "threads": 1,
}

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
_PARQUET = "FROM read_parquet($path, hive_partitioning = false)"

_UNEVEN = (
    "its rows do not split into the same number of cells. Pass over lines above the header with "
    "--skip-rows, or look for a row with a stray separator or quote."
)


def delimited_rows(path: Path, options: ReadOptions) -> Iterator[list[Any]]:
    """Yield the rows of a CSV or TSV file in batches, as text, the header included."""
    with _as_utf8(path, options.encoding) as readable, _connection(path) as connection:
        _check_first_line(path, readable)
        given = {"separator": options.separator} if options.separator else {}
        connection.execute(
            _DELIMITED.format(line=LONGEST_LINE, separator=", delim = $separator" if given else ""),
            {
                "path": _literal(readable),
                "skip": options.skip_rows,
                "pad": readable.stat().st_size <= EDITED_BYTES,
                **given,
            },
        )
        yield from _batches(connection, path)


def parquet_tables(path: Path) -> Iterator[Table]:
    """Yield a Parquet file in chunks. Floating-point columns stay numbers."""
    with _connection(path) as connection:
        file = {"path": _literal(path)}
        schema = connection.execute(f"DESCRIBE {_PARQUET}", file).fetchall()
        names = tuple(tidy(name) for name, *_ in schema)
        check_names(str(path), names)
        types = [{"DOUBLE": np.float64, "FLOAT": np.float32}.get(row[1], TEXT) for row in schema]
        selected = ", ".join(
            f"coalesce(#{position}::VARCHAR, '')" if dtype is TEXT else f"#{position}"
            for position, dtype in enumerate(types, start=1)
        )
        connection.execute(f"SELECT {selected} {_PARQUET}", file)
        unnamed = tuple(name for name in names if name.startswith("__index_level_"))  # pandas'
        done = 0
        for batch in _batches(connection, path):
            cells = zip(*batch, strict=True)
            columns = tuple(np.array(c, dtype=dtype) for c, dtype in zip(cells, types, strict=True))
            rows = done + np.arange(1, len(batch) + 1)
            yield Table(str(path), names, columns, rows, unnamed=unnamed)
            done += len(batch)


def _batches(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[list[Any]]:
    width = len(connection.description)
    check_width(str(path), width)
    while batch := connection.fetchmany(CHUNK_CELLS // max(width, 5)):
        yield batch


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


def _literal(path: Path) -> str:
    """`path` such that DuckDB sees neither a pattern nor a URL in it."""
    return glob.escape(str(path.absolute()))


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
            raise InputError(path, f"--encoding {encoding} is not a known encoding.") from error
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(path, f"it cannot be unpacked: {error}") from error
        yield copy


def _wrong_encoding(path: Path, encoding: str | None) -> InputError:
    if is_zipfile(path):
        cause = "it is a workbook or an archive, not text. A workbook's name must end in .xlsx."
        return InputError(path, cause)
    return InputError(
        path,
        f"it is not {encoding or 'UTF-8'} text. Name its encoding with --encoding: cp1252 and "
        "utf-16 are what Excel writes on Windows.",
    )


@contextmanager
def _connection(path: Path) -> Iterator[duckdb.DuckDBPyConnection]:
    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except (duckdb.Error, RuntimeError) as error:
        if "interrupted" in str(error)[:40].lower():  # DuckDB's form of Ctrl-C
            raise KeyboardInterrupt from error
        raise _explain(path, str(error)) from error


def _explain(path: Path, message: str) -> InputError:
    """DuckDB's message in terms of our options."""
    if "Invalid unicode" in message:
        return _wrong_encoding(path, None)
    if "Error when sniffing" in message:
        return InputError(path, _UNEVEN)
    line = re.search(r"CSV Error on Line: (\d+)", message)
    if line and "Expected Number of Columns" in message:
        return InputError(path, f"line {line[1]} does not have as many cells as those above.")
    if line and "unterminated quote" in message:
        return InputError(path, f"line {line[1]} has a quote that is not closed.")
    return InputError(path, f"it cannot be read: {message.splitlines()[0]}")
