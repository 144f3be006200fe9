"""JSON Lines, whose rows are records of typed values."""

import json
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from dasf.read.columns import Cells, as_stored, from_values
from dasf.read.delimited import open_text
from dasf.read.table import Table, check_width, named_table
from dasf.utils.errors import InputError

CHUNK_CELLS = 200_000


def json_tables(path: Path, encoding: str | None) -> Iterator[Table]:
    """Yield a file of one object a line in chunks. A key that a line lacks is an empty cell."""
    names = list({key: None for record in _objects(path, encoding) for key in record})
    check_width(str(path), len(names))
    records, done = _objects(path, encoding), 0
    while chunk := list(islice(records, CHUNK_CELLS // max(len(names), 5))):
        values = [[record.get(name) for record in chunk] for name in names]
        rows = done + np.arange(1, len(chunk) + 1)
        table = named_table(str(path), names, map(from_values, values), rows)
        yield table.as_stored(map(_stored, values, table.columns))
        done += len(chunk)


def _stored(values: list[Any], cells: Cells) -> Cells | None:
    """Return a column as the file has it. A stored form is kept only if every chunk has one."""
    stored = as_stored(values)
    return cells if stored is None and cells.type == pa.string() else stored


def _objects(path: Path, encoding: str | None) -> Iterator[dict[str, Any]]:
    with open_text(path, encoding) as file:
        for number, line in enumerate(file, start=1):
            try:
                record = json.loads(line) if line.strip() else None
            except (ValueError, RecursionError):
                record = line
            if isinstance(record, dict):
                yield record
            elif record is not None:
                cause = (
                    f"line {number} is not one whole JSON object, as each must be in JSON Lines."
                )
                raise InputError(path, cause)
