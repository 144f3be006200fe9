"""The one pass over all the features that each solve makes, and the duplicates that it finds."""

import functools
from dataclasses import dataclass

import numpy as np

from dasf.solver.compiling import kernel
from dasf.solver.matrix import Storage


@dataclass(frozen=True)
class Survey:
    """What is known of the features `F` once each entry has been read."""

    totals: np.ndarray  # (weights * y) @ F
    sizes: np.ndarray  # weights @ abs(F), which is finite only if all of F is
    weights: np.ndarray  # with those of equal rows moved to the first of them


def survey(storage: Storage, y: np.ndarray, weights: np.ndarray) -> Survey:
    """Measure the columns, and merge the rows that have equal features and labels."""
    n_columns = storage.lines.shape[0 if storage.by_column else 1]
    totals, sizes, keys = np.zeros(n_columns), np.zeros(n_columns), np.zeros(len(y))
    _scan(storage.lines, storage.by_column, weights * y, _probe(n_columns), totals, sizes, keys)
    return Survey(totals, sizes, _merged(storage, y, weights, keys * y))


@functools.lru_cache(maxsize=64)
def _probe(length: int) -> np.ndarray:
    """A direction along which different rows almost surely differ."""
    return np.random.default_rng(0).uniform(-1, 1, length) / max(length, 1)


def _merged(storage: Storage, y: np.ndarray, weights: np.ndarray, keys: np.ndarray) -> np.ndarray:
    ordered = np.sort(keys)
    if not (ordered[1:] == ordered[:-1]).any():
        return weights
    _, firsts, groups = np.unique(keys, return_index=True, return_inverse=True)
    owners, every = firsts[groups], np.arange(len(y))
    (copies,) = (owners != every).nonzero()
    differ = y[copies] != y[owners[copies]]
    _compare(storage.lines, storage.by_column, copies, owners[copies], differ)
    owners[copies[differ]] = copies[differ]
    return np.bincount(owners, weights, len(y))


@kernel
def _scan(
    lines: np.ndarray,
    by_column: bool,
    weights: np.ndarray,
    probe: np.ndarray,
    totals: np.ndarray,
    sizes: np.ndarray,
    keys: np.ndarray,
) -> None:
    for i in range(lines.shape[0]):
        if by_column:
            total, size, along = 0.0, 0.0, probe[i]
            for j in range(lines.shape[1]):
                entry = lines[i, j]
                total += weights[j] * entry
                size += abs(weights[j] * entry)
                keys[j] += along * entry
            totals[i], sizes[i] = total, size
        else:
            key, weight = 0.0, weights[i]
            for j in range(lines.shape[1]):
                entry = lines[i, j]
                totals[j] += weight * entry
                sizes[j] += abs(weight * entry)
                key += probe[j] * entry
            keys[i] = key


@kernel
def _compare(
    lines: np.ndarray, by_column: bool, rows: np.ndarray, others: np.ndarray, differ: np.ndarray
) -> None:
    """Set `differ` where a row is not exactly its other."""
    if by_column:
        for j in range(lines.shape[0]):
            for i in range(len(rows)):
                differ[i] |= lines[j, rows[i]] != lines[j, others[i]]
    else:
        for i in range(len(rows)):
            row, other, found = rows[i], others[i], differ[i]
            for j in range(lines.shape[1]):
                found |= lines[row, j] != lines[other, j]
            differ[i] = found
