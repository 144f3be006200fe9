"""What the model is: its landmarks in the user's own terms, heaviest first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dasf.core.model import LandmarkModel
from dasf.encode.column import Cell
from dasf.report.fields import FieldMap, flat
from dasf.report.wording import figure, short

# Columns that describe a landmark. A table no wider than this is shown whole.
SHOWN_FIELDS = 15

# Its line names this many columns, and this many words on each side.
HEADLINE_COLUMNS, HEADLINE_WORDS = 3, 5

PREDICTION = "prediction"
_OPAQUE = "an encoder's vector"


@dataclass(frozen=True)
class Pull:
    """A landmark's weight in one class's score, or in a regression's prediction."""

    label: str
    weight: float


@dataclass(frozen=True)
class Landmark:
    """One landmark. Its `number` is its rank by weight, and `index` its place in `landmarks_`."""

    number: int
    index: int
    pulls: list[Pull]  # the strongest first
    fields: list[int]
    columns: list[str]
    values: list[Cell]
    places_of_values: list[int]  # among `fields`; the others are words
    words_for: list[str]  # those that it has more of than a typical row
    words_against: list[str]
    description: str  # what most sets it apart
    role: str  # the class that being like it speaks most for or against, or what it does to a value
    caption: str = ""  # the real row that is nearest to it, if an encoder made the rows
    trend: bool = False  # if so, its `values` are how far each column moves the prediction

    @property
    def weight(self) -> float:
        return abs(self.pulls[0].weight)

    @property
    def headline(self) -> str:
        """Its description, after any caption."""
        if not self.caption:
            return self.description
        return f'like "{self.caption}"; {self.description}'.removesuffix(f"; {_OPAQUE}")


def numbers(model: LandmarkModel) -> np.ndarray:
    """The number that pages and commands give each landmark: 1 for the heaviest."""
    return np.argsort(np.argsort(-np.abs(model.coef).max(axis=0), kind="stable")) + 1


def list_landmarks(
    model: LandmarkModel,
    classes: Sequence[str],
    field_map: FieldMap,
    typical: np.ndarray | None,
) -> list[Landmark]:
    """Describe each landmark by the fields that matter and are far from `typical`.

    A regression has no `classes`.
    """
    landmarks = []
    for number, index in enumerate(np.argsort(numbers(model)).tolist(), start=1):
        row = model.projection.landmarks[index : index + 1]
        pulls = _pulls(model.coef[:, index], classes)
        role = _role(pulls[0], classes)
        if model.projection.trend and index == 0:
            landmarks.append(
                _trend(number, pulls, flat(row) / model.projection.scale[0], field_map)
            )
            continue
        if model.projection.similarity.kind == "projected":
            headline = f"the one whose similarities are in {short(field_map.name(row[0]))}"
            landmarks.append(Landmark(number, index, pulls, [], [], [], [], [], [], headline, role))
            continue
        fields = field_map.readable(field_map.telling(row, typical, SHOWN_FIELDS, model.columns))
        columns, values = list(map(field_map.name, fields)), field_map.cells(row, fields)
        plain = [at for at, field in enumerate(fields) if not field_map.is_weight(field)]
        words = _words(field_map, fields, flat(row), typical)
        parts = [f"{short(columns[at])} = {figure(values[at])}" for at in plain[:HEADLINE_COLUMNS]]
        parts += [
            f"{side} it: {', '.join(map(short, own[:HEADLINE_WORDS]))}"
            for side, own in zip(("for", "against"), words, strict=True)
            if own
        ]
        headline = "; ".join(parts) or (_OPAQUE if field_map.opaque else "all zero")
        described = fields, columns, values, plain, *words, headline, role
        caption = model.captions[index] if model.captions else ""
        landmarks.append(Landmark(number, index, pulls, *described, caption))
    return landmarks


def _trend(number: int, pulls: list[Pull], direction: np.ndarray, field_map: FieldMap) -> Landmark:
    """The columns that move the linear part most, each from its 10th to its 90th centile."""
    shown = field_map.readable(field_map.spans)
    effects = {at: pulls[0].weight * direction[at] * field_map.spans[at] for at in shown}
    fields = sorted(filter(effects.get, shown), key=lambda at: -abs(effects[at]))[:SHOWN_FIELDS]
    columns = list(map(field_map.feature_name, fields))
    values: list[Cell] = [float(f"{effects[at]:.3g}") for at in fields]
    notable = [at for at in fields if abs(effects[at]) > abs(effects[fields[0]]) / 20]
    first = list(zip(notable, columns, strict=False))[:HEADLINE_WORDS]
    sides = {
        verb: [short(name) for at, name in first if sign * effects[at] > 0]
        for verb, sign in (("rises", 1), ("falls", -1))
    }
    parts = [f"{verb} with {', '.join(names)}" for verb, names in sides.items() if names]
    described = fields, columns, values, list(range(len(fields)))
    headline = "; ".join(parts) or "a straight line through all the columns"
    return Landmark(number, 0, pulls, *described, [], [], headline, "trend", trend=True)


def _role(strongest: Pull, classes: Sequence[str]) -> str:
    if not classes:
        return "raises it" if strongest.weight > 0 else "lowers it"
    return f'{"for" if strongest.weight > 0 else "against"} "{short(strongest.label)}"'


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


def _pulls(weights: np.ndarray, classes: Sequence[str]) -> list[Pull]:
    if not classes:
        return [Pull(PREDICTION, float(weights[0]))]
    if len(classes) == 2:  # against one class is for the other
        return [Pull(classes[int(weights[0] > 0)], abs(float(weights[0])))]
    order = np.argsort(-np.abs(weights), kind="stable")[: max(np.count_nonzero(weights), 1)]
    return [Pull(classes[c], float(weights[c])) for c in order]
