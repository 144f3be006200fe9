"""Data frames, through Narwhals, and arrays."""

import re
from typing import Any

import numpy as np
from scipy import sparse

from dasf.read.cells import TEXT, cell_text, tidy
from dasf.read.table import Table, check_names, check_width, positions
from dasf.utils.errors import InputError

# What pandas and Polars call a column that a file left without a name.
_UNNAMED = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")


def from_frame(origin: str, frame: Any) -> Table:
    """The table of a Narwhals frame. Every row is kept, so that results line up with it."""
    import narwhals as nw

    check_width(origin, len(frame.columns))
    names = tuple(tidy(str(name)) for name in frame.columns)
    check_names(origin, names)
    columns, types = zip(*map(_column, frame.iter_columns()), strict=True) if names else ((), ())
    index = nw.maybe_get_index(frame)
    return Table(
        origin,
        names,
        columns,
        np.arange(1, len(frame) + 1),
        unnamed=tuple(filter(_UNNAMED.fullmatch, names)),
        index=np.arange(len(frame)) if index is None else np.asarray(index, dtype=object),
        types={name: kind for name, kind in zip(names, types, strict=True) if kind is not None},
    ).with_marks()


def from_arrays(origin: str, X: Any) -> Table:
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
    columns = tuple(as_column(cells) for cells in X.T)
    return Table(origin, positions(X.shape[1]), columns, rows, header=False).with_marks()


def as_column(values: np.ndarray) -> np.ndarray:
    """An array of any type as a column: numbers stay numbers, and the rest becomes text."""
    if values.dtype.kind in "iuf":
        return values
    if values.dtype.kind == "M":
        values = values.astype("datetime64[us]")
    return np.array([cell_text(value) for value in values.tolist()], dtype=TEXT)


def _column(series: Any) -> tuple[np.ndarray, type | None]:
    """A series' cells, and the Python type of them all if they became text."""
    empty = series.is_null().to_numpy()
    # Whole numbers beside empty cells would become floats, and a long id lose its last digits.
    numbers = series.dtype.is_float() or (series.dtype.is_integer() and not empty.any())
    if numbers and (values := series.to_numpy()).dtype.kind in "iuf":
        return values, None
    cells = [None if gap else cell for cell, gap in zip(series.to_list(), empty, strict=True)]
    types = {type(cell) for cell in cells if cell is not None}
    if types <= {float} or series.dtype.is_decimal():
        return np.array(cells, dtype=float), None
    own_type = types.pop() if len(types) == 1 else None
    return np.array(list(map(cell_text, cells)), dtype=TEXT), own_type
