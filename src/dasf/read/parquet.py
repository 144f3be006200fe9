"""Parquet files and folders of them, through DuckDB."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from dasf.read.cells import TEXT, tidy
from dasf.read.database import batches, connect, literal
from dasf.read.table import Table, check_names
from dasf.utils.errors import InputError

PARQUET = (".parquet", ".pq")

_PARQUET = "FROM read_parquet($path, hive_partitioning = false)"


def parquet_tables(path: Path) -> Iterator[Table]:
    """Yield a Parquet file in chunks. Floating-point columns stay numbers."""
    with connect(path) as connection:
        file = {"path": literal(path)}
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
        for batch in batches(connection, path):
            cells = zip(*batch, strict=True)
            columns = tuple(np.array(c, dtype=dtype) for c, dtype in zip(cells, types, strict=True))
            rows = done + np.arange(1, len(batch) + 1)
            yield Table(str(path), names, columns, rows, unnamed=unnamed)
            done += len(batch)


def parquet_files(folder: Path) -> list[Path]:
    """The Parquet files in and below `folder` by name, without the hidden ones of Spark's kind."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET
        and path.is_file()
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(folder, "this folder holds no Parquet files.")
    return files
