"""What shifted: the columns that moved most, and the class proportions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dasf.io.columns import Category
from dasf.report.columns import Layout, flat
from dasf.report.study import Study
from dasf.report.wording import figure, percent, short
from dasf.rows import Rows, stack

LISTED_COLUMNS = 10

# How often two samples of one population may show any gap that we call beyond chance.
FALSE_ALARMS = 0.05

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Side:
    """One domain's values in one column: the `QUANTILES` of a number, or else a share of rows."""

    text: str
    quantiles: list[float] | None = None
    share: float | None = None


@dataclass(frozen=True)
class Moved:
    """A column whose values differ between the domains."""

    column: str
    gap: float
    measure: str
    source: Side
    target: Side


@dataclass(frozen=True)
class Proportion:
    """One class's share of the source, and of the target."""

    name: str
    source: float
    predicted: float
    estimated: float | None


@dataclass(frozen=True)
class Shift:
    """How the target differs from the source."""

    of_similarities: bool  # objects have no columns, so their similarities to landmarks stand in
    compared: int
    beyond_chance: int
    chance_gap: float
    source_rows: int
    target_rows: int
    columns: list[Moved]
    proportions: list[Proportion]


def measure_shift(study: Study, layout: Layout, numbers: np.ndarray) -> Shift:
    """Compare samples of the domains column by column. `numbers` are the landmarks' numbers."""
    source, target = study.some_source.as_given, study.some_target.as_given
    of_similarities = not layout.vectors
    if of_similarities:
        projection = study.model.projection
        source, target = (projection.similarity(X, projection.landmarks) for X in (source, target))
        names = [f"similarity to landmark {number}" for number in numbers]
        layout = Layout.of_rows(source, names, first=1, vectors=True)
    gaps = feature_gaps(source, target)
    # The feature of each field that moved most, from the widest gap down.
    order = np.argsort(-gaps, kind="stable")
    widest = order[np.sort(np.unique(layout.owners[order], return_index=True)[1])]

    # The Kolmogorov-Smirnov critical value, with Bonferroni's allowance for many features.
    n_source, n_target = source.shape[0], target.shape[0]
    surprise = np.log(2 * max(len(gaps), 1) / FALSE_ALARMS)
    chance = min(float(np.sqrt(surprise / 2 * (1 / n_source + 1 / n_target))), 1.0)
    return Shift(
        of_similarities=of_similarities,
        compared=len(widest),
        beyond_chance=int(np.sum(gaps[widest] > chance)),
        chance_gap=chance,
        source_rows=n_source,
        target_rows=n_target,
        columns=[
            _moved(layout, feature, float(gaps[feature]), source, target)
            for feature in widest[:LISTED_COLUMNS]
            if gaps[feature] > 0
        ],
        proportions=_proportions(study),
    )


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


def _moved(layout: Layout, feature: int, gap: float, source: Rows, target: Rows) -> Moved:
    """Describe a field by whatever shows its gap best."""
    both = [flat(X[:, [feature]]).astype(float) for X in (source, target)]
    name, (column, place) = layout.name(feature), layout.locate(feature)

    def by_share(measure: str, marked: list[np.ndarray]) -> Moved:
        first, second = (float(rows.mean()) for rows in marked)
        sides = Side(percent(first), share=first), Side(percent(second), share=second)
        return Moved(name, gap, measure, *sides)

    def explains(marked: list[np.ndarray]) -> bool:
        return abs(marked[0].mean() - marked[1].mean()) > gap / 2

    if isinstance(column, Category):
        return by_share(
            f'rows that are "{short(column.categories[place])}"', [v != 0 for v in both]
        )
    if layout.is_weight(feature):
        return by_share("rows that have it", [values != 0 for values in both])
    empty = [np.isnan(values) for values in both]
    if explains(empty) or empty[0].all() or empty[1].all():
        return by_share("rows where it is empty", empty)
    # Counts and 0/1 columns mostly hold one value, so that their quartiles show little.
    distinct, counts = np.unique(np.concatenate(both), return_counts=True)
    usual = distinct[counts.argmax()]
    if 2 * counts.max() >= counts.sum() and explains(same := [values == usual for values in both]):
        return by_share(f"rows where it is {figure(layout.in_units(feature, usual))}", same)
    first, second = (
        [layout.in_units(feature, value) for value in np.nanquantile(values, QUANTILES)]
        for values in both
    )
    return Moved(name, gap, "median (middle half)", _spread(first), _spread(second))


def _spread(quantiles: list[float]) -> Side:
    lower, median, upper = map(figure, quantiles[1:4])
    return Side(f"{median} ({lower} to {upper})", quantiles)


def _proportions(study: Study) -> list[Proportion]:
    source, predicted = (
        np.bincount(codes, minlength=len(study.classes)) / len(codes)
        for codes in (np.concatenate(study.source_codes), study.predicted)
    )
    account = study.adaptation
    return [
        Proportion(
            name,
            float(source[code]),
            float(predicted[code]),
            None if account is None else float(account.class_proportions[code]),
        )
        for code, name in enumerate(study.classes)
    ]
