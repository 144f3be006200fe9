"""What shifted: the columns that moved most, and the class proportions."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dasf.report.columns import Field, Layout, flat, plain_layout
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
    source, target, of_similarities = study.some_source, study.some_target, not layout.vectors
    if of_similarities:
        projection = study.model.projection
        source, target = (projection.similarity(X, projection.landmarks) for X in (source, target))
        names = [f"similarity to landmark {number}" for number in numbers]
        layout = plain_layout(source, names, vectors=True)
    by_feature = feature_gaps(source, target)
    widest = [max(field.all_features, key=by_feature.__getitem__) for field in layout.fields]
    gaps = by_feature[widest]

    # The Kolmogorov-Smirnov critical value, with Bonferroni's allowance for many features.
    n_source, n_target = source.shape[0], target.shape[0]
    surprise = np.log(2 * max(len(by_feature), 1) / FALSE_ALARMS)
    chance = min(float(np.sqrt(surprise / 2 * (1 / n_source + 1 / n_target))), 1.0)
    return Shift(
        of_similarities=of_similarities,
        compared=len(gaps),
        beyond_chance=int(np.sum(gaps > chance)),
        chance_gap=chance,
        source_rows=n_source,
        target_rows=n_target,
        columns=[
            _moved(layout.fields[at], widest[at], float(gaps[at]), source, target)
            for at in np.argsort(-gaps, kind="stable")[:LISTED_COLUMNS]
            if gaps[at] > 0
        ],
        proportions=_proportions(study),
    )


def feature_gaps(source: Rows, target: Rows) -> np.ndarray:
    """The two-sample Kolmogorov-Smirnov statistic of every feature, from one sort of non-zeros.

    A source row counts +n_target and a target row -n_source, so a running sum up a sorted column
    is the gap between the two distribution functions, and is 0 again at the column's end.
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
    values = np.concatenate([cells.data, np.zeros(width)])
    order = np.lexsort([values, columns])
    columns, values, heights = columns[order], values[order], np.abs(np.cumsum(steps[order]))
    heights[:-1][(values[1:] == values[:-1]) & (columns[1:] == columns[:-1])] = 0  # within a tie
    starts = np.searchsorted(columns, np.arange(width))
    return np.maximum.reduceat(heights, starts) / (n_source * n_target)


def _moved(field: Field, feature: int, gap: float, source: Rows, target: Rows) -> Moved:
    """Describe a field by the feature of it that moved most."""
    both = [flat(X[:, [feature]]).astype(float) for X in (source, target)]
    shares = [float(np.mean(values != 0)) for values in both]
    if feature == field.empty:
        measure = "rows where it is empty"
    elif field.kind == "category":
        measure = f'rows that are "{short(field.categories[feature - field.features.start])}"'
    elif field.kind == "word":
        measure = "rows with this word"
    else:
        return Moved(field.name, gap, *_numbers(field, both, source, target))
    return Moved(field.name, gap, measure, *(Side(percent(s), share=s) for s in shares))


def _numbers(
    field: Field, both: list[np.ndarray], source: Rows, target: Rows
) -> tuple[str, Side, Side]:
    if field.empty is not None:
        filled = [flat(X[:, [field.empty]]) == 0 for X in (source, target)]
        both = [values[kept] for values, kept in zip(both, filled, strict=True)]
    spreads = [
        [field.in_units(q) for q in np.quantile(values, QUANTILES)] if len(values) else None
        for values in both
    ]
    medians = [spread[2] if spread else None for spread in spreads]
    if medians[0] == medians[1] and medians[0] is not None:
        # Counts and 0/1 columns mostly hold one value, so their quartiles would show nothing.
        shares = [float(np.mean(values != np.median(values))) for values in both]
        if min(shares) < 0.5 and shares[0] != shares[1]:
            first, second = (Side(percent(share), share=share) for share in shares)
            return f"rows where it is not {figure(medians[0])}", first, second
    first, second = (
        Side(f"{figure(q[2])} ({figure(q[1])} to {figure(q[3])})", q) if q else Side("empty")
        for q in spreads
    )
    return "median (middle half)", first, second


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
