"""Parquet files and folders of them."""

from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Self
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from dasf.read.columns import Cells, from_arrow
from dasf.read.folders import files_below
from dasf.read.table import Table, named_table
from dasf.utils.errors import InputError

PARQUET = (".parquet", ".pq")

_LOGS = {
    "a Delta Lake": "_delta_log",
    "an Iceberg": "metadata/*.metadata.json",
    "a Hudi": ".hoodie",
}

# Cells read at a time.
CHUNK_CELLS = 500_000


def is_parquet(path: Path) -> bool:
    """By its name, or else by its first bytes."""
    if path.suffix.lower() in PARQUET or not path.is_file():
        return path.suffix.lower() in PARQUET
    with path.open("rb") as file:
        return file.read(5) in (b"PAR1\x15", b"PAR1\x16")


def parquet_tables(path: Path) -> Iterator[Table]:
    """Yield a Parquet file in chunks."""
    from pyarrow.parquet import ParquetFile

    with path.open("rb") as opened:
        try:
            # In nanoseconds, Spark's timestamps would wrap round outside the years 1677 to 2262.
            file = ParquetFile(
                opened, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            done = 0
            size = max(CHUNK_CELLS // max(len(file.schema_arrow), 5), 100)
            # One row group at a time, since Arrow keeps all that one call has read.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(size, [group], use_threads=False):
                    rows, done = done + np.arange(1, len(batch) + 1), done + len(batch)
                    columns = list(map(from_arrow, batch.columns))
                    pairs = zip(
                        map(_as_declared, batch.schema, batch.columns), columns, strict=True
                    )
                    table = named_table(str(path), batch.schema.names, columns, rows)
                    yield table.as_stored(None if a.type == b.type else a for a, b in pairs)
        except (pa.ArrowException, OSError) as error:
            raise InputError(path, f"it cannot be read as Parquet: {error}") from error


@cache
def _unknown_extension(name: str) -> type:
    """Return a class for the extension type `name` of a library that is not loaded."""

    class UnknownExtension(pa.ExtensionType):
        def __init__(self, storage_type: pa.DataType, serialized: bytes) -> None:
            self._serialized = serialized
            super().__init__(storage_type, name)

        def __arrow_ext_serialize__(self) -> bytes:
            return self._serialized

        @classmethod
        def __arrow_ext_deserialize__(cls, storage_type: pa.DataType, serialized: bytes) -> Self:
            return cls(storage_type, serialized)

    return UnknownExtension


def _as_declared(field: pa.Field, cells: Cells) -> Cells:
    """Give the cells any unknown extension type, such as a geometry, that their field names."""
    metadata = field.metadata or {}
    if (name := metadata.get(b"ARROW:extension:name")) is None:
        return cells
    parameters = metadata.get(b"ARROW:extension:metadata", b"")
    return _unknown_extension(name.decode())(cells.type, parameters).wrap_array(cells)


def with_partitions(table: Table, path: Path) -> Table:
    """Add the columns that Hive's layout keeps in the names of a file's folders, as in site=a."""
    folders = takewhile(lambda name: "=" in name[1:], reversed(path.absolute().parts[:-1]))
    pairs = (map(unquote, name.split("=", 1)) for name in folders)
    columns = {
        name: pa.repeat("" if value == "__HIVE_DEFAULT_PARTITION__" else value, len(table))
        for name, value in pairs
        if name not in table
    }
    return table.with_columns(columns) if columns and is_parquet(path) else table


def refuse_versioned_table(folder: Path) -> None:
    """Only such a table's log says which of its files still count."""
    for part in (whole := folder.absolute(), *whole.parents):
        for kind, pattern in _LOGS.items():
            if any(part.glob(pattern)):
                cause = f"it holds the files of {kind} table, which may include deleted rows."
                raise InputError(folder, cause, "Export the table to plain Parquet files.")
        if "=" not in part.name and part.name != "data":  # or else its table may be above it
            break


def parquet_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The Parquet files in and below `folder` by name, and the others. Spark hides its own."""
    paths = files_below(folder, lambda name: name[0] in "_.")
    for inner in sorted({folder, *(path.parent for path in paths)}):
        refuse_versioned_table(inner)
    if not (files := list(filter(is_parquet, paths))):
        raise InputError(folder, "this folder holds no Parquet files.")
    return files, sorted(set(paths) - set(files))
