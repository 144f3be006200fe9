"""What the formats that DuckDB reads share. File and column names never become SQL."""

import glob
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from dasf.read.table import check_width
from dasf.utils.errors import InputError

# Cells fetched at a time: tens of megabytes as Python objects.
CHUNK_CELLS = 200_000

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "enable_external_file_cache": False,  # it would grow with the file
    "temp_directory": "",
    "threads": 1,
}


@contextmanager
def connect(
    path: Path, explain: Callable[[Path, str], InputError | None] = lambda *_: None
) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection whose errors name `path`. `explain` may put DuckDB's message in our terms."""
    try:
        with duckdb.connect(config=_SETTINGS) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except (duckdb.Error, RuntimeError) as error:
        if "interrupted" in str(error)[:40].lower():  # DuckDB's form of Ctrl-C
            raise KeyboardInterrupt from error
        unexplained = InputError(path, f"it cannot be read: {str(error).splitlines()[0]}")
        raise explain(path, str(error)) or unexplained from error


def batches(connection: duckdb.DuckDBPyConnection, path: Path) -> Iterator[list[Any]]:
    """Yield the rows of the last query, some at a time."""
    width = len(connection.description)
    check_width(str(path), width)
    while batch := connection.fetchmany(CHUNK_CELLS // max(width, 5)):
        yield batch


def literal(path: Path) -> str:
    """`path` such that DuckDB sees neither a pattern nor a URL in it."""
    return glob.escape(str(path.absolute()))
