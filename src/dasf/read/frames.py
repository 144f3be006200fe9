"""Data frames, through Narwhals, and arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from dasf.read.columns import Cells, from_numpy, from_values
from dasf.read.conventions import UNKNOWN, Conventions
from dasf.read.table import Table, check_width, named_table, positions
from dasf.utils.errors import InputError


def from_frame(origin: str, frame: Any, given: Conventions = UNKNOWN) -> Table:
    """The table of a Narwhals frame. Every row is kept, so that results line up with it."""
    import narwhals as nw

    check_width(origin, len(frame.columns))
    found, index = list(map(_column, frame.iter_columns())), nw.maybe_get_index(frame)
    rows = np.arange(1, len(frame) + 1)
    table = named_table(origin, frame.columns, (cells for cells, _ in found), rows)
    return replace(
        table,
        index=rows - 1 if index is None else np.asarray(index, dtype=object),
        types={name: kind for name, (_, kind) in zip(table.names, found, strict=True) if kind},
    ).written(given)


def from_arrays(origin: str, X: Any, given: Conventions = UNKNOWN) -> Table:
    """The table of a dense or sparse matrix, whose columns go by position."""
    if not sparse.issparse(X):
        X = np.asarray(X)
    if X.ndim != 2:
        cause = f"expected rows and columns, but the shape is {X.shape}."
        raise InputError(origin, cause, "Reshape your data.")
    if X.dtype.kind == "c":
        raise InputError(origin, "Complex data not supported.")
    rows = np.arange(1, X.shape[0] + 1)
    if sparse.issparse(X):
        return Table(origin, (), (), rows, header=False, matrix=sparse.csr_array(X))
    check_width(origin, X.shape[1])
    columns = tuple(map(from_numpy, X.T))
    return Table(origin, positions(X.shape[1]), columns, rows, header=False).written(given)


def _column(series: Any) -> tuple[Cells, type | None]:
    """A series' cells, and the Python type of them all if they are not plain numbers."""
    empty, kind = series.is_null().to_numpy(), series.dtype
    # Whole numbers beside empty cells would become floats, and a long id lose its last digits.
    numbers = kind.is_float() or (kind.is_integer() and not empty.any() and "128" not in str(kind))
    if numbers and (values := series.to_numpy()).dtype.kind in "iuf":
        return from_numpy(values), None
    cells = [None if gap else cell for cell, gap in zip(series.to_list(), empty, strict=True)]
    types = {type(cell) for cell in cells if cell is not None}
    return from_values(cells), types.pop() if len(types) == 1 else None
