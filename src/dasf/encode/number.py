"""Numbers: filled with the median, transformed by asinh if skewed, and standardised."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from dasf.core.rows import usual_range
from dasf.encode.column import (
    CATEGORICAL,
    LARGEST,
    TELLING_ROWS,
    Column,
    ColumnNotes,
    Parsed,
)
from dasf.read.table import Table
from dasf.utils.errors import Message, Option, Phrase, Private, counted

# The knee sits at this quantile of the sizes that are not zero, so that most of a heavy-tailed
# column lies on the logarithmic part of asinh, whatever its units.
KNEE_QUANTILE = 0.1

# The usual mark of a highly skewed sample.
HIGH_SKEW = 1.0

# Twice the log of a likelihood ratio, at which chance alone gives it about one time in twenty.
CLEARLY_BETTER = 4.0

# A cell is an outlier if it lies this many times the usual range outside that range.
FENCE = 10.0

# Among fewer distinct values than this, as in doses of 0, 1, 2 and 50, none is out of place.
FEWEST_VALUES = 6

# Nines are the usual codes for no value, so they need lie only this many ranges outside the rest.
CODE_FENCE = 2.0
NINES = [
    float(sign + "9" * whole + part)
    for sign in "+-"
    for whole in range(2, 10)
    for part in ("", ".9", ".99")
]

NOT_NUMBERS = Message(
    "Correct it, name it with {}, or give the column to {}.", Option("missing"), CATEGORICAL
)


@dataclass(frozen=True, eq=False)
class Number(Column):
    """(f(x) - centre) / scale, where f(x) is asinh(x / knee) if there is a knee and x if not."""

    kind: ClassVar[str] = "number"
    fills_empty: ClassVar[bool] = True

    name: str
    centre: float = 0.0
    scale: float = 1.0
    knee: float | None = None
    fill: float | None = None  # stands in for an empty cell; None refuses one
    fences: tuple[float, float] | None = None  # beyond them, a run of nines is an empty cell

    @classmethod
    def fit(
        cls,
        name: str,
        tables: list[Table],
        missing: frozenset[str],
        notes: ColumnNotes,
        *,
        bend: bool = True,
    ) -> Self | None:
        column = cls.unscaled(name, tables, missing)
        parts = [column.values(table, missing, NOT_NUMBERS) for table in tables]
        source, target = (v[~np.isnan(v)] for v in (np.concatenate(parts[:-1]), parts[-1]))
        if len(source) == 0:
            notes.left_out[name] = "empty in the source"
            return None
        telling = min(len(source), len(target)) >= TELLING_ROWS
        if source.min() == source.max():
            notes.constant(name)
            return None
        if telling and (source.max() < target.min() or target.max() < source.min()):
            notes.separating.append(name)
        far = name_far_cells(name, tables, parts, notes)
        return column.scaled(np.concatenate(parts)[~far], bend=bend)

    @classmethod
    def unscaled(cls, name: str, tables: list[Table], missing: frozenset[str]) -> Self:
        """The column with only what it needs to read its cells."""
        return cls(name)

    def values(self, table: Table, missing: frozenset[str], remedy: Phrase) -> np.ndarray:
        """The column as numbers, with NaN for its empty cells."""
        return table.numbers(self.name, missing, remedy)

    def scaled(self, values: np.ndarray, *, bend: bool = True) -> Self:
        """The column whose features of `values` have mean 0 and variance 1."""
        fill = float(np.nanmedian(values))
        knee = _knee(values[~np.isnan(values)]) if bend else None
        filled = np.where(np.isnan(values), fill, values)
        bent = filled if knee is None else _asinh(filled, knee)
        size = np.abs(bent).max()  # so that no square overflows
        centre, scale = size * (bent / size).mean(), size * (bent / size).std()
        return replace(self, centre=float(centre), scale=float(scale) or 1.0, knee=knee, fill=fill)

    def for_outcome(self, tables: list[Table], missing: frozenset[str], y: np.ndarray) -> Self:
        """The column without its knee, unless that clearly straightens its relation to `y`.

        A trend that is straight in the user's units must stay so, to go on beyond the source.
        """
        parts = [self.values(table, missing, NOT_NUMBERS) for table in tables]
        values, inliers = np.concatenate(parts), ~np.concatenate(_outliers(parts))
        straight, rows = self.scaled(values[inliers], bend=False), inliers[: len(y)]
        bent_misfit, misfit = (
            _unexplained(column.encode(values[: len(y)][rows])[:, 0], y[rows])
            for column in (self, straight)
        )
        return self if len(y) * np.log(misfit / bent_misfit) > CLEARLY_BETTER else straight

    @property
    def width(self) -> int:
        return 1

    def parse(self, table: Table, missing: frozenset[str]) -> Parsed:
        remedy = f"The model takes a {self.kind} there: correct the cell, or empty it."
        values = self.values(table, missing, remedy)
        if self.fences and (far := (values < self.fences[0]) | (values > self.fences[1])).any():
            values = np.where(far & np.isin(values, NINES), np.nan, values)
        empty = np.isnan(values)
        if self.fill is None and empty.any():
            cause = "is not a number, and this model was fitted without empty cells."
            raise table.fault(self.name, int(empty.argmax()), cause)
        return Parsed(values, empty)

    def encode(self, values: np.ndarray) -> np.ndarray:
        if self.fill is not None and (empty := np.isnan(values)).any():
            values = np.where(empty, self.fill, values)
        if self.knee is not None:
            values = _asinh(values, self.knee)
        with np.errstate(over="ignore"):
            return np.clip((values - self.centre) / self.scale, -LARGEST, LARGEST)[:, None]

    @property
    def headings(self) -> list[str]:
        return ["Numbers"] if self.knee is None else ["Numbers", "Skewed, so on a log-like scale"]

    def in_units(self, place: int, values: np.ndarray) -> np.ndarray:
        values = values * self.scale + self.centre
        return values if self.knee is None else self.knee * np.sinh(values)


def code_fences(values: np.ndarray) -> tuple[float, float] | None:
    """The limits beyond which -999 or 9999 lies so far from `values` that it means no value."""
    others = values[~np.isin(values, NINES) & np.isfinite(values)]
    if len(others) < TELLING_ROWS or not 0 < np.ptp(others) < LARGEST:
        return None
    knee = _knee(others)  # the end of a long tail is not far
    bent = others if knee is None else _asinh(others, knee)
    ends = np.array([bent.min(), bent.max()]) + CODE_FENCE * np.ptp(bent) * np.array([-1, 1])
    low, high = np.clip(ends if knee is None else knee * np.sinh(ends.clip(-99, 99)), -1e99, 1e99)
    if len(np.unique(others)) < FEWEST_VALUES:  # 999 is a code beside 1 and 2, but not beside 299
        high = max(high, FENCE * others.max())
    return float(0 if others.min() >= 0 else low), float(high)


def missing_codes(values: np.ndarray, candidates: np.ndarray | None = None) -> list[str]:
    """The codes for no value among `values`, or among some `candidates` that they might hold."""
    codes = np.intersect1d(NINES, values if candidates is None else candidates)
    if not len(codes) or (fences := code_fences(values)) is None:
        return []
    return [f"{code:.15g}" for code in codes if not fences[0] <= code <= fences[1]]


def name_far_cells(
    name: str, tables: list[Table], parts: list[np.ndarray], notes: ColumnNotes
) -> np.ndarray:
    """Warn of each table's values that lie far from the rest. Returns which are outliers."""
    outliers, values = _outliers(parts), np.concatenate(parts)
    sentinels = _sentinels(values[~np.isnan(values)])
    for table, part, far in zip(tables, parts, outliers, strict=True):
        if (cells := far | np.isin(part, sentinels)).any():
            _name_outliers(table, name, cells, notes)
    return np.concatenate(outliers)


def _asinh(values: np.ndarray, knee: float) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.arcsinh(np.clip(values / knee, -1e300, 1e300))


def _unexplained(x: np.ndarray, y: np.ndarray) -> float:
    """1 - the squared correlation, kept above 0."""
    x, y = x - x.mean(), y - y.mean()
    return max(1 - (x @ y) ** 2 / ((x @ x) * (y @ y) or 1), 1e-12)


def _knee(values: np.ndarray) -> float | None:
    """The knee of the asinh for a skewed column, if it lessens the skew."""
    if len(np.unique(values)) > 2 and (skew := _skewness(values)) > HIGH_SKEW:
        knee = float(np.quantile(np.abs(values[values != 0]), KNEE_QUANTILE))
        if _skewness(_asinh(values, knee)) < skew:
            return knee
    return None


def _outliers(parts: list[np.ndarray]) -> list[np.ndarray]:
    """Cells such as -9999, which must not set the scale. The end of a long tail is no outlier."""
    values = np.concatenate(parts)
    present = values[~np.isnan(values)]
    if len(present) >= TELLING_ROWS and (far := _beyond_fences(parts)).any():
        if (knee := _knee(values[~far & ~np.isnan(values)])) is not None:
            far = _beyond_fences([_asinh(part, knee) for part in parts])
    else:
        far = np.zeros(len(values), dtype=bool)
    return np.split(far, np.cumsum([len(part) for part in parts[:-1]]))


def _beyond_fences(parts: list[np.ndarray]) -> np.ndarray:
    """The usual range spans every table's own, since a small one may lie apart as a whole."""
    filled = [part[~np.isnan(part)] for part in parts]
    ends = [usual_range(part) for part in filled if len(part)]
    low, high = np.min(ends), np.max(ends)
    margin, values = FENCE * (high - low) or np.inf, np.concatenate(parts)
    return (values < low - margin) | (values > high + margin)


def _sentinels(values: np.ndarray) -> np.ndarray:
    """Values such as -9999 that are too common to be outliers, yet lie far from all the others."""
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) < FEWEST_VALUES:
        return distinct[:0]
    inner = distinct[-2] - distinct[1]
    gaps = np.array([distinct[1] - distinct[0], distinct[-1] - distinct[-2]])
    return distinct[[0, -1]][(gaps / FENCE > inner) & (counts[[0, -1]] > 1)]


def _name_outliers(table: Table, name: str, cells: np.ndarray, notes: ColumnNotes) -> None:
    first = int(cells.argmax())
    notes.warn(
        name,
        "has {} far from the rest in {}, such as {} in {}. Give {} if that means no value.",
        counted(int(cells.sum()), "value"),
        table.origin,
        text := table.cell(name, first).strip(),
        Private(table.row_name(first)),
        Option("missing", f"{name}={text}"),
    )


def _skewness(values: np.ndarray) -> float:
    from scipy.stats import skew  # slow to import, and prediction has no use for it

    scaled = values / np.abs(values).max()  # so that no cube overflows
    return abs(float(skew(scaled - scaled.mean())))
