"""From the rows that a model sees back to the user's own columns and units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from scipy import sparse

from dasf.report.wording import short
from dasf.rows import Rows

# A number, a category or other text, or None for an empty cell.
Cell = float | str | None


@dataclass(frozen=True)
class Field:
    """One thing that a user would name: a column, or one word of a free-text column."""

    name: str
    kind: Literal["number", "category", "word", "object"]
    features: range  # where the model's rows hold it
    centre: float = 0.0
    scale: float = 1.0
    categories: Sequence[str] = ()
    empty: int | None = None  # the feature that marks an empty number

    @property
    def all_features(self) -> Sequence[int]:
        return self.features if self.empty is None else [*self.features, self.empty]

    def in_units(self, value: float) -> float:
        """A feature's value in the user's units, rounded so that it still shows the spread."""
        value = float(value) * self.scale + self.centre
        if abs(value) < 1e-6 * min(abs(self.centre), self.scale):  # the round-off of scaling a 0
            return 0.0
        offset = max(abs(self.centre) / self.scale, 1)
        digits = max(4, 3 + int(np.log10(offset)), len(f"{abs(value):.0f}"))
        return float(f"{value:.{digits}g}")

    def cell(self, row: np.ndarray) -> Cell:
        """What a row holds here. A mean of rows holds a mix of categories."""
        if self.kind == "object":
            return short(row[self.features.start])
        if self.kind != "category":
            if self.empty is not None and row[self.empty] > 0.5:
                return None
            return self.in_units(row[self.features.start])
        mix = row[self.features.start : self.features.stop] * self.scale
        top = int(mix.argmax())
        if mix[top] < 0.005:
            return None
        name = self.categories[top]
        return name if mix[top] > 0.995 else f"{name} ({mix[top]:.0%})"


@dataclass(frozen=True, eq=False)
class Layout:
    """The fields of a model's rows."""

    fields: list[Field]
    vectors: bool  # False for strings and whatever else only a user's similarity understands

    def cells(self, row: Rows, chosen: Sequence[int]) -> list[Cell]:
        """The `chosen` fields of a sample of one row."""
        values = flat(row)
        return [self.fields[field].cell(values) for field in chosen]

    def telling(self, row: Rows, typical: np.ndarray | None, limit: int) -> list[int]:
        """Up to `limit` fields of a sample of one row, those farthest from `typical` first."""
        if typical is None:
            return list(range(min(limit, len(self.fields))))
        values = flat(row)
        # Among thousands of words, what a row has says more than what it lacks.
        wide = sparse.issparse(row) and len(self.fields) > limit
        features = np.flatnonzero((values != 0) | self._always) if wide else np.arange(len(values))
        fields, owners = np.unique(self._owners[features], return_inverse=True)
        gaps = np.bincount(owners, (values[features] - typical[features]) ** 2, len(fields))
        return fields[np.argsort(-gaps, kind="stable")[:limit]].tolist()

    @cached_property
    def _owners(self) -> np.ndarray:
        """The field of each feature."""
        owner = {f: at for at, field in enumerate(self.fields) for f in field.all_features}
        return np.array([owner[feature] for feature in range(len(owner))])

    @cached_property
    def _always(self) -> np.ndarray:
        """Whether a 0 in each feature stands for something other than absence."""
        return np.array([field.centre != 0 for field in self.fields])[self._owners]


def plain_layout(X: Rows, names: Any = None, *, vectors: bool) -> Layout:
    """The layout of rows that reached the model as the user gave them."""
    if X.ndim == 1:
        return Layout([Field("value", "object", range(1))], vectors=False)
    names = [f"column {j}" for j in range(X.shape[1])] if names is None else names
    kind: Literal["number", "object"] = "number" if vectors else "object"
    return Layout(
        [Field(str(name), kind, range(j, j + 1)) for j, name in enumerate(names)], vectors
    )


def flat(row: Rows) -> np.ndarray:
    """A sample of one row as a dense vector; an object is a vector of one entry."""
    return (row.toarray() if sparse.issparse(row) else row).ravel()


def mean_row(X: Rows) -> np.ndarray:
    """The mean of each feature."""
    return np.asarray(X.mean(axis=0, dtype=float)).ravel()
