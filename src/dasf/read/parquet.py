"""Parquet files and folders of them."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from dasf.read.columns import from_arrow
from dasf.read.folders import files_below
from dasf.read.table import Table, named_table
from dasf.utils.errors import InputError

PARQUET = (".parquet", ".pq")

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
            file, done = ParquetFile(opened, buffer_size=2**16, pre_buffer=False), 0
            size = max(CHUNK_CELLS // max(len(file.schema_arrow), 5), 100)
            # One row group at a time, since Arrow keeps all that one call has read.
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(size, [group], use_threads=False):
                    rows, done = done + np.arange(1, len(batch) + 1), done + len(batch)
                    yield named_table(
                        str(path), batch.schema.names, map(from_arrow, batch.columns), rows
                    )
        except (pa.ArrowException, OSError) as error:
            raise InputError(path, f"it cannot be read as Parquet: {error}") from error


def parquet_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The Parquet files in and below `folder` by name, and the others. Spark hides its own."""
    paths = files_below(folder, lambda name: name[0] in "_.")
    if not (files := list(filter(is_parquet, paths))):
        raise InputError(folder, "this folder holds no Parquet files.")
    return files, sorted(set(paths) - set(files))
