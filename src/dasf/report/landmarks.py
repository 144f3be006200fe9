"""What the model is: its landmarks in the user's own terms, heaviest first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dasf.core.model import LandmarkModel
from dasf.encode.column import Cell
from dasf.report.fields import FieldMap
from dasf.report.wording import short

# Columns that describe a landmark. A table no wider than this is shown whole.
SHOWN_FIELDS = 15


@dataclass(frozen=True)
class Pull:
    """A landmark's weight in one class's score."""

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
    headline: str  # the values that most set it apart

    @property
    def weight(self) -> float:
        return abs(self.pulls[0].weight)

    @property
    def role(self) -> str:
        """The class that being like this landmark speaks most for, or against."""
        strongest = self.pulls[0]
        return f'{"for" if strongest.weight > 0 else "against"} "{short(strongest.label)}"'


def numbers(model: LandmarkModel) -> np.ndarray:
    """The number that pages and commands give each landmark: 1 for the heaviest."""
    return np.argsort(np.argsort(-np.abs(model.coef).max(axis=0), kind="stable")) + 1


def list_landmarks(
    model: LandmarkModel,
    classes: Sequence[str],
    field_map: FieldMap,
    typical: np.ndarray | None,
) -> list[Landmark]:
    """Describe each landmark by the fields that matter and are far from `typical`."""
    landmarks = []
    for number, index in enumerate(np.argsort(numbers(model)).tolist(), start=1):
        row = model.projection.landmarks[index : index + 1]
        if model.projection.similarity.kind == "projected":
            fields, values = [], []
            headline = f"the one whose similarities are in {short(field_map.name(row[0]))}"
        else:
            fields = field_map.telling(row, typical, SHOWN_FIELDS, model.columns)
            values = field_map.cells(row, fields)
            headline = field_map.headline(fields, values)
        columns = [field_map.name(field) for field in fields]
        pulls = _pulls(model.coef[:, index], classes)
        landmarks.append(Landmark(number, index, pulls, fields, columns, values, headline))
    return landmarks


def _pulls(weights: np.ndarray, classes: Sequence[str]) -> list[Pull]:
    if len(classes) == 2:  # against one class is for the other
        return [Pull(classes[int(weights[0] > 0)], abs(float(weights[0])))]
    order = np.argsort(-np.abs(weights), kind="stable")[: max(np.count_nonzero(weights), 1)]
    return [Pull(classes[c], float(weights[c])) for c in order]
