"""The one reader behind every command. A file's extension names its format."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasf.read.delimited import delimited_rows
from dasf.read.grid import grid_tables
from dasf.read.matrices import npz_table, svmlight_table
from dasf.read.options import ReadOptions
from dasf.read.parquet import PARQUET, parquet_tables
from dasf.read.table import Table
from dasf.read.totals import refuse_totals
from dasf.read.workbook import sheet_rows
from dasf.utils.errors import InputError, Message, NoRowsError, Option

WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SVMLIGHT = (".svmlight", ".svm", ".libsvm")

# Any other extension is taken for delimited text, but these are surely not.
UNREAD = (".zip", ".bz2", ".xz", ".zst", ".json", ".jsonl", ".npy", ".pkl", ".feather", ".dasf")


def read_table(path: Path, options: ReadOptions) -> Table:
    """Read a whole file."""
    return _last(_joined(list(_chunks(path, options))), options)


def read_chunks(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Yield a file's rows in order; delimited text and Parquet are never held whole."""
    held: list[Table] = []
    for chunk in _chunks(path, options):
        held.append(chunk)
        # Hold back enough to know the end of the file when it comes.
        if sum(map(len, held[1:])) > (options.skip_footer or 1):
            yield held.pop(0)
    yield _last(_joined(held), options)


def _chunks(path: Path, options: ReadOptions) -> Iterator[Table]:
    if path.is_dir():
        raise InputError(path, "it is a folder, not a file.")
    if not path.exists():
        raise InputError(path, "there is no such file.")
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(path, "the file is empty.")
    marks, n_rows = options.decimal, 0
    for chunk in _by_format(path, options):
        marks = marks or chunk.with_marks().marks
        n_rows += len(chunk)
        yield replace(chunk, marks=marks)
    if n_rows == 0:
        raise NoRowsError(path, "it has no rows of data.")


def _by_format(path: Path, options: ReadOptions) -> Iterator[Table]:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in PARQUET:
        yield from parquet_tables(path)
    elif suffix in WORKBOOK:
        rows = sheet_rows(path, options)
        # Cells are already apart, so whatever they hold is no separator.
        yield from grid_tables(str(path), [rows], replace(options, separator=","))
    elif suffix in SVMLIGHT:
        yield svmlight_table(path)
    elif suffix == ".npz":
        yield npz_table(path)
    elif suffix in UNREAD:
        formats = "CSV and TSV (plain or gzipped), Parquet, Excel, svmlight and .npz"
        raise InputError(path, f"{suffix} files are not read. The formats are {formats}.")
    else:
        yield from grid_tables(str(path), delimited_rows(path, options), options)


def _joined(chunks: list[Table]) -> Table:
    if len(chunks) == 1:
        return chunks[0]
    pieces = zip(*(chunk.columns for chunk in chunks), strict=True)
    return replace(
        chunks[-1],
        columns=tuple(np.concatenate(piece) for piece in pieces),
        rows=np.concatenate([chunk.rows for chunk in chunks]),
        blank_rows=sum(chunk.blank_rows for chunk in chunks),
    )


def _last(table: Table, options: ReadOptions) -> Table:
    """The end of a file, without its footer."""
    if options.skip_footer is None:
        refuse_totals(table)
        return table
    if options.skip_footer >= len(table):
        raise InputError(table.origin, Message("{} leaves no rows.", Option("skip_footer")))
    return table.take(slice(len(table) - options.skip_footer))
