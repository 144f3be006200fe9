"""What the model is, in the user's own terms: its landmarks, and the columns that matter."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dasf.core.model import LandmarkModel
from dasf.core.predictor import Predictor
from dasf.core.rows import Rows
from dasf.encode.column import Cell
from dasf.report.fields import FieldMap, flat, holds_vectors, mean_row
from dasf.report.summary import Importance, Landmark
from dasf.utils.wording import figure, short

# Columns that describe a landmark. A table no wider than this is shown whole.
SHOWN_FIELDS = 15

# Its line names this many columns, and this many words on each side.
HEADLINE_COLUMNS, HEADLINE_WORDS = 3, 5

LISTED_FIELDS = 10

# The fields of a row whose effect is measured, each by a prediction of its own.
TRIED_FIELDS = 200


def ranks(model: LandmarkModel) -> np.ndarray:
    """The number that pages and commands give each landmark: 1 for the heaviest."""
    return np.argsort(np.argsort(-np.abs(model.coef).max(axis=0), kind="stable")) + 1


def typical_row(model: LandmarkModel) -> np.ndarray | None:
    """Of the rows that the model was fitted on if it knows that, and else of its landmarks."""
    if model.columns is not None:
        return model.columns.typical
    rows = model.projection.landmarks
    return mean_row(rows) if holds_vectors(rows) and model.projection.size else None


def list_landmarks(
    predictor: Predictor, field_map: FieldMap, typical: np.ndarray | None
) -> list[tuple[Landmark, list[int]]]:
    """Heaviest first, each by the fields that matter and are far from `typical`.

    With each come the fields of its table.
    """
    model, found = predictor.model, []
    for number, index in enumerate(np.argsort(ranks(model)).tolist(), start=1):
        weights = predictor.head.weights(model.coef[:, index])
        landmark = Landmark(
            number=number,
            index=index,
            batch=None,
            description="",
            effect=predictor.head.effect(*next(iter(weights.items()))),
            weights=weights,
            values={},
            table=[],
            words_for=[],
            words_against=[],
            trend=model.projection.trend and index == 0,
            nearest=[],
            excerpt=model.captions[index] if model.captions else None,
        )
        row, fields = model.projection.landmarks[index : index + 1], []
        if landmark.trend:
            slopes = model.coef[0, 0] * flat(row) / model.projection.scale[0]
            _describe_trend(landmark, slopes, field_map)
        elif model.projection.similarity.kind == "projected":
            name = short(field_map.name(row[0]))
            landmark.description = f"the one whose similarities are in {name}"
        else:
            telling = field_map.telling(row, typical, SHOWN_FIELDS, model.columns)
            fields = _describe(landmark, row, field_map.readable(telling), field_map, typical)
        found.append((landmark, fields))
    return found


def _describe(
    landmark: Landmark,
    row: Rows,
    fields: list[int],
    field_map: FieldMap,
    typical: np.ndarray | None,
) -> list[int]:
    """Fill in its values, words and description. Returns the `fields` that are not words."""
    cells = dict(zip(fields, field_map.cells(row, fields), strict=True))
    landmark.values = {
        field_map.name(at): float(cell) if isinstance(cell, float) else cell
        for at, cell in cells.items()
    }
    plain = [at for at in fields if not field_map.is_weight(at)]
    usual = [""] * len(plain) if typical is None else map(figure, field_map.cells(typical, plain))
    landmark.table = [
        (field_map.name(at), figure(cells[at]), own) for at, own in zip(plain, usual, strict=True)
    ]
    words = landmark.words_for, landmark.words_against = _words(
        field_map, fields, flat(row), typical
    )
    parts = [f"{short(name)} = {value}" for name, value, _ in landmark.table[:HEADLINE_COLUMNS]]
    parts += [
        f"{side} it: {', '.join(map(short, own[:HEADLINE_WORDS]))}"
        for side, own in zip(("for", "against"), words, strict=True)
        if own
    ]
    nothing = "an encoder's vector" if field_map.opaque else "all zero"
    landmark.description = "; ".join(parts) or nothing
    return plain


def _describe_trend(landmark: Landmark, slopes: np.ndarray, field_map: FieldMap) -> None:
    """By the columns that move it most, each from its 10th to its 90th centile."""
    shown = field_map.readable(field_map.spans)
    effects = {at: slopes[at] * field_map.spans[at] for at in shown}
    fields = sorted(filter(effects.get, shown), key=lambda at: -abs(effects[at]))[:SHOWN_FIELDS]
    landmark.values = {field_map.feature_name(at): float(f"{effects[at]:.3g}") for at in fields}
    first = [at for at in fields if abs(effects[at]) > abs(effects[fields[0]]) / 20][
        :HEADLINE_WORDS
    ]
    sides = {
        verb: [short(field_map.feature_name(at)) for at in first if sign * effects[at] > 0]
        for verb, sign in (("rises", 1), ("falls", -1))
    }
    parts = [f"{verb} with {', '.join(names)}" for verb, names in sides.items() if names]
    landmark.description = "; ".join(parts) or "a straight line through all the columns"
    landmark.effect = "trend"


def _words(
    field_map: FieldMap, fields: list[int], row: np.ndarray, typical: np.ndarray | None
) -> tuple[list[str], list[str]]:
    """The words among `fields` that make a row more like the landmark `row`, and less."""
    one_text = sum(column.tf_idf for column in field_map.columns) == 1
    more, less = list[str](), list[str]()
    for field in filter(field_map.is_weight, fields):
        column, place = field_map.locate(field)
        name = str(column.term(place)) if one_text and column.free_text else field_map.name(field)
        (less if typical is not None and row[field] < typical[field] else more).append(name)
    return more, less


def important_columns(model: LandmarkModel, field_map: FieldMap) -> list[Importance]:
    """The most important first; none if the method does not weigh its columns."""
    if model.columns is None or (field_map.opaque and field_map.size == 1):
        return []
    shares = np.bincount(field_map.owners, model.columns.importance)
    fields = np.argsort(-shares, kind="stable")[:LISTED_FIELDS]
    return [
        Importance(column=field_map.name(f), share=float(shares[f]))
        for f in fields
        if shares[f] > 1e-4
    ]


@dataclass(frozen=True)
class Driver:
    """One of a row's values, and the lead or prediction that would be lost if it were typical."""

    column: str
    value: Cell
    typical: Cell
    effect: float


def drivers(
    predictor: Predictor, field_map: FieldMap, row: Rows, typical: np.ndarray
) -> list[Driver]:
    """The values of a sample of one row that most change its value, or its class's lead."""
    model = predictor.model
    fields, values = field_map.telling(row, typical, TRIED_FIELDS, model.columns), flat(row)
    changed = [
        sparse.csr_array(np.where(field_map.owners == f, typical, values)[None]) for f in fields
    ]
    scores = predictor.scores(sparse.vstack([sparse.csr_array(row), *changed], "csr"))
    margins = predictor.head.margins(scores)
    effects = margins[0] - margins[1:]
    strongest = np.argsort(-np.abs(effects), kind="stable")[:LISTED_FIELDS]
    shown = [fields[at] for at in strongest]
    cells = field_map.cells(row, shown), field_map.cells(typical, shown)
    return list(map(Driver, map(field_map.name, shown), *cells, effects[strongest].tolist()))
