"""The program's matrix, read in place from the caller's features."""

from dataclasses import dataclass

import numpy as np

from dasf.solver.compiling import kernel

# Scattered columns are slow to read, so a matrix of up to this many entries (64 MB) keeps a
# contiguous copy of each column that the solver has asked for.
LARGEST_CACHED = 8_000_000
# Rows are transposed this many at a time, so that reads and writes both stay in the cache.
TILE = 64


@dataclass(frozen=True)
class Storage:
    """Features as contiguous `lines`: their rows or, if `by_column`, their columns."""

    lines: np.ndarray
    by_column: bool

    @classmethod
    def of(cls, features: np.ndarray) -> "Storage":
        by_column = features.flags.f_contiguous and not features.flags.c_contiguous
        lines = np.ascontiguousarray(features.T if by_column else features)
        return cls(_read_only(lines), by_column)


class Matrix:
    """`A = (y[:, None] * features * scales)[rows]`, never formed. Arithmetic is in float64."""

    def __init__(
        self, storage: Storage, y: np.ndarray, scales: np.ndarray, rows: np.ndarray
    ) -> None:
        self._lines, self._by_column = storage.lines, storage.by_column
        self._signs, self._scales, self._rows = y[rows], scales, rows
        self._cached = len(rows) * len(scales) <= LARGEST_CACHED
        self._n_stored = len(y)
        if self._cached:
            self._cache = np.empty((len(scales), len(rows)))
            self._copies = _read_only(self._cache)
            self._slots, self._filled = np.full(len(scales), -1), 0
            self._ones = np.ones(max(self._cache.shape))

    def correlations(self, rows: np.ndarray, u: np.ndarray) -> np.ndarray:
        """Return `u @ A[rows]`."""
        total = np.zeros(len(self._scales))
        _combine(self._lines, self._by_column, self._rows[rows], u * self._signs[rows], total)
        return total * self._scales

    def margins(self, columns: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Return `A[:, columns] @ x`."""
        if self._cached:
            total = np.zeros(len(self._rows))
            _combine(self._copies, False, self._load(columns), x, total)
            return total
        total = np.zeros(self._n_stored)
        _combine(self._lines, not self._by_column, columns, x * self._scales[columns], total)
        return total[self._rows] * self._signs

    def gather(self, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> np.ndarray:
        """Write `A[rows][:, columns]`, transposed, into the corner of `out`, and return `out`."""
        if self._cached:
            _gather(self._copies, True, rows, self._load(columns), self._ones, self._ones, out)
        else:
            self._read(rows, columns, out)
        return out

    def _read(self, rows: np.ndarray | slice, columns: np.ndarray, out: np.ndarray) -> None:
        signs, scales = self._signs[rows], self._scales[columns]
        _gather(self._lines, self._by_column, self._rows[rows], columns, signs, scales, out)

    def _load(self, columns: np.ndarray) -> np.ndarray:
        """Copy the `columns` that the cache lacks, and return the places of all of them in it."""
        missing = columns[self._slots[columns] < 0]
        if len(missing):
            missing.sort()
            self._read(slice(None), missing, self._cache[self._filled :])
            self._slots[missing] = np.arange(self._filled, self._filled + len(missing))
            self._filled += len(missing)
        return self._slots[columns]


def _read_only(values: np.ndarray) -> np.ndarray:
    """Numba compiles apart for writable and read-only arrays, so it is shown only the second."""
    view = values.view()
    view.flags.writeable = False
    return view


# Indices are cast to unsigned below to spare Numba's check for negative ones.


@kernel
def _combine(
    lines: np.ndarray, across: bool, chosen: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    """Add up the chosen lines or, if `across`, the chosen entries of every line."""
    if across:
        for i in range(len(total)):
            value = 0.0
            for place in range(len(chosen)):
                value += weights[place] * lines[i, np.uint64(chosen[place])]
            total[i] = value
    else:
        for place in range(len(chosen)):
            i, weight = chosen[place], weights[place]
            for j in range(len(total)):
                total[j] += weight * lines[i, j]


@kernel
def _gather(
    lines: np.ndarray,
    by_column: bool,
    rows: np.ndarray,
    columns: np.ndarray,
    row_scales: np.ndarray,
    column_scales: np.ndarray,
    out: np.ndarray,
) -> None:
    if by_column:
        for j in range(len(columns)):
            column, scale = columns[j], column_scales[j]
            for i in range(len(rows)):
                out[j, i] = scale * row_scales[i] * lines[column, np.uint64(rows[i])]
        return
    for first in range(0, len(rows), TILE):
        for j in range(len(columns)):
            column, scale = np.uint64(columns[j]), column_scales[j]
            for i in range(np.uint64(first), np.uint64(min(first + TILE, len(rows)))):
                out[j, i] = scale * row_scales[i] * lines[np.uint64(rows[i]), column]
