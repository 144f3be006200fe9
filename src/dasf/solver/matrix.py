"""Products with parts of the feature matrix, read in place in either memory order."""

import numpy as np

from dasf.solver.compiling import kernel


class Matrix:
    """A float32 or float64 matrix. All arithmetic is in float64."""

    def __init__(self, values: np.ndarray) -> None:
        self.shape = values.shape
        self._transposed = values.flags.f_contiguous and not values.flags.c_contiguous
        # Numba compiles anew for read-only arrays, so every array is passed as one.
        self._lines = np.ascontiguousarray(values.T if self._transposed else values).view()
        self._lines.flags.writeable = False

    def column_sizes(self, weights: np.ndarray) -> np.ndarray:
        """Return `weights @ abs(M)`, which is finite only if every entry is."""
        sizes = np.zeros(self.shape[1])
        _add_sizes(self._lines, self._transposed, weights, sizes)
        return sizes

    def sum_rows(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return `weights @ M[rows]`."""
        total = np.zeros(self.shape[1])
        (_sum_across if self._transposed else _sum_lines)(self._lines, rows, weights, total)
        return total

    def sum_columns(self, columns: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return `M[:, columns] @ weights`."""
        total = np.zeros(self.shape[0])
        (_sum_lines if self._transposed else _sum_across)(self._lines, columns, weights, total)
        return total

    def block(
        self, rows: np.ndarray, columns: np.ndarray, signs: np.ndarray, sizes: np.ndarray
    ) -> np.ndarray:
        """Return `(signs[:, None] * M / sizes)[rows][:, columns]`, transposed."""
        block = np.empty((len(columns), len(rows)))
        factors = 1 / sizes[columns]
        _gather(self._lines, self._transposed, rows, columns, signs[rows], factors, block)
        return block


@kernel
def _add_sizes(lines: np.ndarray, transposed: bool, weights: np.ndarray, sizes: np.ndarray) -> None:
    for i in range(lines.shape[0]):
        if transposed:
            total = 0.0
            for j in range(lines.shape[1]):
                total += weights[j] * abs(lines[i, j])
            sizes[i] = total
        else:
            weight = weights[i]
            for j in range(lines.shape[1]):
                sizes[j] += weight * abs(lines[i, j])


@kernel
def _sum_lines(
    lines: np.ndarray, chosen: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    for place in range(len(chosen)):
        i, weight = chosen[place], weights[place]
        for j in range(len(total)):
            total[j] += weight * lines[i, j]


@kernel
def _sum_across(
    lines: np.ndarray, chosen: np.ndarray, weights: np.ndarray, total: np.ndarray
) -> None:
    for i in range(len(total)):
        value = 0.0
        for place in range(len(chosen)):
            value += weights[place] * lines[i, np.uint64(chosen[place])]
        total[i] = value


@kernel
def _gather(
    lines: np.ndarray,
    transposed: bool,
    rows: np.ndarray,
    columns: np.ndarray,
    signs: np.ndarray,
    factors: np.ndarray,
    block: np.ndarray,
) -> None:
    if transposed:
        for j in range(len(columns)):
            column, factor = columns[j], factors[j]
            for i in range(len(rows)):
                block[j, i] = signs[i] * factor * lines[column, np.uint64(rows[i])]
    else:
        for i in range(len(rows)):
            row, sign = rows[i], signs[i]
            for j in range(len(columns)):
                block[j, i] = sign * factors[j] * lines[row, np.uint64(columns[j])]
