"""How far each feature differs between two samples, and how far it could by chance."""

import numpy as np
from scipy import sparse

from dasf.core.rows import Rows, stack

# How often two samples of one population may show any gap that we call beyond chance.
FALSE_ALARMS = 0.05


def feature_gaps(source: Rows, target: Rows) -> np.ndarray:
    """The two-sample Kolmogorov-Smirnov statistic of every feature, from one sort of non-zeros.

    A source row counts +n_target and a target row -n_source, so a running sum up a sorted column
    is the gap between the two distribution functions, and is 0 again at the column's end.
    Empty cells (NaN) count as one value above all others.
    """
    n_source, (n_target, width) = source.shape[0], target.shape
    if width == 0:
        return np.zeros(0)
    cells = sparse.coo_array(stack([source, target]))
    cells.sum_duplicates()
    steps = np.where(cells.row < n_source, n_target, -n_source)
    # All of a column's zeros are one more entry.
    steps = np.concatenate([steps, -np.bincount(cells.col, steps, width)])
    columns = np.concatenate([cells.col, np.arange(width)])
    values = np.nan_to_num(np.concatenate([cells.data, np.zeros(width)]), nan=np.inf)
    order = np.lexsort([values, columns])
    columns, values, heights = columns[order], values[order], np.abs(np.cumsum(steps[order]))
    heights[:-1][(values[1:] == values[:-1]) & (columns[1:] == columns[:-1])] = 0  # within a tie
    starts = np.searchsorted(columns, np.arange(width))
    return np.maximum.reduceat(heights, starts) / (n_source * n_target)


def chance_gaps(source: Rows, target: Rows) -> np.ndarray:
    """The gap that each feature could show by chance, with Bonferroni's allowance for many."""
    n_source, (n_target, width) = source.shape[0], target.shape
    surprise = np.log(2 * max(width, 1) / FALSE_ALARMS)
    noise = 1 / n_source + 1 / n_target
    kolmogorov = np.sqrt(surprise * noise / 2)
    # That is far too wide for a rare word, whose share has a small variance: Bernstein's bound.
    used = np.asarray((stack([source, target]) != 0).sum(axis=0)).ravel() / (n_source + n_target)
    used = np.minimum(used, 0.5)
    bernstein = np.sqrt(2 * surprise * noise * used * (1 - used))
    return np.minimum(kolmogorov, bernstein + 2 * surprise / (3 * min(n_source, n_target)))
