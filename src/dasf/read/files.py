"""The one reader behind every command. A file's extension names its format."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasf.read.arff import arff_table
from dasf.read.columns import joined
from dasf.read.cytometry import fcs_table
from dasf.read.delimited import delimited_rows
from dasf.read.grid import grid_tables
from dasf.read.images import image_table, is_image
from dasf.read.matrices import npz_table, svmlight_table
from dasf.read.options import ReadOptions
from dasf.read.parquet import PARQUET, is_parquet, parquet_tables, refuse_versioned_table
from dasf.read.records import json_tables
from dasf.read.single_cell import h5ad_table
from dasf.read.strays import check_first_row, check_last_row
from dasf.read.table import Table
from dasf.read.workbook import sheet_rows
from dasf.utils.errors import InputError, Message, NoRowsError, Option

WORKBOOK = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
SVMLIGHT = (".svmlight", ".svm", ".libsvm")
JSON_LINES = (".jsonl", ".ndjson", ".json")

# Any other extension is taken for delimited text, but these are surely not.
UNREAD = (".zip", ".bz2", ".xz", ".zst", ".npy", ".pkl", ".feather", ".dasf", ".h5", ".rds")

SUFFIXES = (
    *WORKBOOK,
    *SVMLIGHT,
    *JSON_LINES,
    *UNREAD,
    *PARQUET,
    ".csv",
    ".tsv",
    ".txt",
    ".gz",
    ".arff",
    ".npz",
    ".fcs",
    ".h5ad",
)


def read_table(path: Path, options: ReadOptions) -> Table:
    """Read a whole file."""
    return _joined(list(read_chunks(path, options)))


def read_chunks(path: Path, options: ReadOptions) -> Iterator[Table]:
    """Yield a file's rows in order. Text and Parquet are never held whole."""
    if not path.exists():
        raise InputError(path, "there is no such file.")
    if path.is_dir():
        refuse_versioned_table(path)
    if path.is_dir() or is_image(path):
        yield image_table(path)
        return
    if path.is_file() and path.stat().st_size == 0:
        raise InputError(path, "the file is empty.")
    held, proofs = list[Table](), Counter[str]()
    for chunk in filter(len, _by_format(path, options)):
        if chunk.rows[0] == 1 and chunk.head:
            check_first_row(chunk, options)
        held.append(chunk.written(options.conventions, proofs))
        proofs = held[-1].proofs
        # Hold back enough to know the end of the file when it comes.
        if sum(map(len, held[1:])) > (options.skip_footer or 0) + 200:
            held[0].refuse_uneven(None)
            yield replace(held.pop(0), proofs=proofs)
    if not held:
        raise NoRowsError(path, "it has no rows of data.")
    last, footer = _joined(held), options.skip_footer or 0
    if footer >= len(last):
        raise InputError(path, Message("{} leaves no rows.", Option("skip_footer")))
    kept = last.take(slice(len(last) - footer))
    kept.refuse_uneven(int(last.rows[-1]))
    if options.skip_footer is None:
        check_last_row(kept)
    yield kept


def has_types(path: Path) -> bool:
    """Whether the format tells the text 12 from the number."""
    return is_parquet(path) or _suffix(path) in (*WORKBOOK, *JSON_LINES, ".h5ad")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _by_format(path: Path, options: ReadOptions) -> Iterator[Table]:
    suffix = _suffix(path)
    if is_parquet(path):
        yield from parquet_tables(path)
    elif suffix in WORKBOOK:
        rows, unsolved = sheet_rows(path, options)
        for table in grid_tables(str(path), [rows], options):
            # In a transposed sheet they lie across the rows, and so in every column.
            places = range(len(table.names)) if options.transpose and unsolved else sorted(unsolved)
            yield replace(table, unsolved=tuple(table.names[at] for at in places))
    elif suffix in JSON_LINES:
        yield from json_tables(path, options.encoding)
    elif suffix == ".arff":
        yield arff_table(path, options.encoding)
    elif suffix in SVMLIGHT:
        yield svmlight_table(path, options.index_offset)
    elif suffix == ".npz":
        yield npz_table(path)
    elif suffix == ".fcs":
        yield fcs_table(path)
    elif suffix == ".h5ad":
        yield h5ad_table(path)
    elif suffix in UNREAD:
        formats = (
            "CSV, TSV, JSON Lines, ARFF and svmlight (plain or gzipped), Parquet, Excel, .npz, FCS "
            "and .h5ad"
        )
        raise InputError(path, f"{suffix} files are not read. The formats are {formats}.")
    else:
        yield from grid_tables(str(path), delimited_rows(path, options), options)


def _joined(chunks: list[Table]) -> Table:
    if len(chunks) == 1:
        return chunks[0]
    names = [name for name in chunks[0].stored if all(name in one.stored for one in chunks)]
    return replace(
        chunks[-1],
        stored={name: joined([chunk.stored[name] for chunk in chunks]) for name in names},
        columns=tuple(map(joined, zip(*(chunk.columns for chunk in chunks), strict=True))),
        rows=np.concatenate([chunk.rows for chunk in chunks]),
        blank_rows=sum(chunk.blank_rows for chunk in chunks),
        uneven={row: cause for chunk in chunks for row, cause in chunk.uneven.items()},
    )
