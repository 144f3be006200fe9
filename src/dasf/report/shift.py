"""What shifted: the columns that moved most, and the class proportions."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from dasf.core.rows import Rows, dense
from dasf.report.fields import FieldMap, flat
from dasf.report.gaps import chance_gaps, feature_gaps
from dasf.report.study import Study
from dasf.report.wording import figure, percent, short

LISTED_COLUMNS = 10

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
    beyond_chance: bool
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
class DomainComparison:
    """How the target differs from the source."""

    of_similarities: bool  # objects have no columns, so their similarities to landmarks stand in
    compared: int
    beyond_chance: int
    source_rows: int
    target_rows: int
    columns: list[Moved]
    proportions: list[Proportion]


def compare_domains(study: Study, field_map: FieldMap, numbers: np.ndarray) -> DomainComparison:
    """Compare samples of the domains column by column. `numbers` are the landmarks' numbers."""
    source, target = study.some_source.as_given, study.some_target.as_given
    of_similarities = not field_map.vectors
    if of_similarities:
        projection = study.model.projection
        source, target = (projection.similarity(X, projection.landmarks) for X in (source, target))
        names = [f"similarity to landmark {number}" for number in numbers]
        field_map = FieldMap.of_rows(source, names, first=1, vectors=True)
    for span in field_map.opaque:
        source, target = _along_the_shift(source, target, span)
    gaps = feature_gaps(source, target)
    # The feature of each field that moved most, from the widest gap down.
    order = np.argsort(-gaps, kind="stable")
    widest = order[np.sort(np.unique(field_map.owners[order], return_index=True)[1])]
    clear = gaps > chance_gaps(source, target)
    return DomainComparison(
        of_similarities=of_similarities,
        compared=len(widest),
        beyond_chance=len(np.unique(field_map.owners[clear])),
        source_rows=source.shape[0],
        target_rows=target.shape[0],
        columns=[
            Moved(
                field_map.name(feature),
                float(gaps[feature]),
                bool(clear[field_map.owners == field_map.owners[feature]].any()),
                *_sides(field_map, feature, gaps[feature], source, target),
            )
            for feature in widest[:LISTED_COLUMNS]
            if gaps[feature] > 0
        ],
        proportions=_proportions(study),
    )


def _along_the_shift(source: Rows, target: Rows, span: slice) -> list[Rows]:
    """In place of an encoder's vector, one number: above 0 if it is nearer the target's mean.

    Even rows are judged by the means of odd ones, and odd by even, so that none counts for itself.
    """
    vectors = [dense(X[:, span]) for X in (source, target)]
    places = [np.zeros(len(own)) for own in vectors]
    for half in (0, 1) if min(map(len, vectors)) > 1 else ():
        start, end = (own[1 - half :: 2].mean(axis=0) for own in vectors)
        for own, place in zip(vectors, places, strict=True):
            place[half::2] = (own[half::2] - (start + end) / 2) @ (end - start)
    join = partial(sparse.hstack, format="csr") if sparse.issparse(source) else np.hstack
    return [
        join([X[:, : span.start], np.c_[place, 0 * own[:, 1:]], X[:, span.stop :]])
        for X, own, place in zip((source, target), vectors, places, strict=True)
    ]


def _sides(
    field_map: FieldMap, feature: int, gap: float, source: Rows, target: Rows
) -> tuple[str, Side, Side]:
    """Whichever measure of a feature shows its gap best, and that measure in each domain."""
    both = [flat(X[:, [feature]]).astype(float) for X in (source, target)]
    column, place = field_map.locate(feature)

    def by_share(measure: str, marked: list[np.ndarray]) -> tuple[str, Side, Side]:
        first, second = (float(rows.mean()) for rows in marked)
        return measure, Side(percent(first), share=first), Side(percent(second), share=second)

    def explains(marked: list[np.ndarray]) -> bool:
        return abs(marked[0].mean() - marked[1].mean()) > gap / 2

    if column.opaque:
        return by_share("rows that are nearer the target's average", [v > 0 for v in both])
    if column.one_field and (category := column.term(place)) is not None:
        return by_share(f'rows that are "{short(category)}"', [v != 0 for v in both])
    if field_map.is_weight(feature):
        return by_share("rows that have it", [values != 0 for values in both])
    empty = [np.isnan(values) for values in both]
    if explains(empty) or empty[0].all() or empty[1].all():
        return by_share("rows where it is empty", empty)
    if (levels := field_map.levels.get(feature)) is not None:
        name = field_map.level_name(feature, levels[1])
        return by_share(f"rows where it is {name}", [values > np.mean(levels) for values in both])
    # Counts mostly hold one value, so that their quartiles show little.
    distinct, counts = np.unique(np.concatenate(both), return_counts=True)
    usual = distinct[counts.argmax()]
    if 2 * counts.max() >= counts.sum() and explains(same := [values == usual for values in both]):
        return by_share(f"rows where it is {figure(field_map.in_units(feature, usual))}", same)
    first, second = (
        [field_map.in_units(feature, value) for value in np.nanquantile(values, QUANTILES)]
        for values in both
    )
    return "median (middle half)", _spread(first), _spread(second)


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
            None if account is None or study.outcomes else float(account.class_proportions[code]),
        )
        for code, name in enumerate(study.classes)
    ]
