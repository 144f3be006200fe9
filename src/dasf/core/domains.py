"""The checked samples that a method learns from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dasf.core.rows import Rows

# The code of a target row without a label. Users' labels are coded 0, 1, ..., so none collides.
UNKNOWN = -1

# The ranges that an outcome is cut into, where a step needs classes.
RANGES = 4


@dataclass(frozen=True, eq=False)
class Domains:
    """A labelled source and a target, which has no rows if none was given.

    Classes are coded in the order in which the source first shows them, so no method can depend on
    how they are named. In regression the classes are ranges of the outcome, for the steps that
    draw, weigh or compare rows by class.
    """

    X_source: Rows
    y_source: np.ndarray
    X_target: Rows
    y_target: np.ndarray  # a code or UNKNOWN for each target row
    source_ids: np.ndarray  # which source each source row is from
    class_weight: np.ndarray  # the user's weight for each class

    @property
    def n_classes(self) -> int:
        return len(self.class_weight)

    @property
    def n_source(self) -> int:
        return len(self.y_source)

    @property
    def n_target(self) -> int:
        return len(self.y_target)

    @property
    def labelled(self) -> np.ndarray:
        """The indices of the target rows that have a label."""
        return np.flatnonzero(self.y_target != UNKNOWN)

    def take(self, source: np.ndarray | slice, target: np.ndarray) -> "Domains":
        """Some rows of each domain."""
        return replace(
            self,
            X_source=self.X_source[source],
            y_source=self.y_source[source],
            X_target=self.X_target[target],
            y_target=self.y_target[target],
            source_ids=self.source_ids[source],
        )

    def labelled_only(self) -> "Domains":
        """Without the target rows that have no label."""
        return self.take(slice(None), self.labelled)


def range_edges(values: np.ndarray) -> np.ndarray:
    """The lower limits of up to `RANGES` ranges that each hold about as many of the `values`."""
    return np.unique(np.quantile(values, np.arange(RANGES) / RANGES, method="lower"))


def range_codes(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The range of each value, or UNKNOWN for NaN."""
    return np.where(np.isnan(values), UNKNOWN, np.searchsorted(edges[1:], values, side="right"))


def split_domains(sample_domain: Any, n_rows: int, X_target: Any) -> np.ndarray:
    """The checked id of each row's domain, which is negative for the target."""
    if X_target is not None:
        raise ValueError("Give the target as X_target or mark it in sample_domain, not both.")
    ids = np.asarray(sample_domain)
    if ids.shape != (n_rows,):
        raise ValueError(f"sample_domain has shape {ids.shape}, but X has {n_rows} rows.")
    if ids.dtype.kind not in "iuf" or not np.all(np.isfinite(ids) & (ids == np.round(ids))):
        raise ValueError("sample_domain must hold integers: negative for targets, else sources.")
    if (ids < 0).all():
        raise ValueError("sample_domain marks no source row: all of its entries are negative.")
    return ids.astype(int)
