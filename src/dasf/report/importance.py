"""The columns that matter to a model, and the values that drove one prediction."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from dasf.core.fitted import Model
from dasf.core.heads import ClassHead, class_scores
from dasf.core.model import LandmarkModel
from dasf.core.rows import Rows
from dasf.encode.column import Cell
from dasf.report.fields import FieldMap, flat

LISTED_FIELDS = 10

# The fields of a row whose effect is measured, each by a prediction of its own.
TRIED_FIELDS = 200


@dataclass(frozen=True)
class Importance:
    """A column's or a word's share of all that moves the model's scores."""

    column: str
    share: float


@dataclass(frozen=True)
class Driver:
    """One of a row's values, and the lead or prediction that would be lost if it were typical."""

    column: str
    value: Cell
    typical: Cell
    effect: float


def important_columns(model: LandmarkModel, field_map: FieldMap) -> list[Importance]:
    """The most important first; none if the method does not weigh its columns."""
    if model.columns is None or (field_map.opaque and field_map.size == 1):
        return []
    shares = np.bincount(field_map.owners, model.columns.importance)
    fields = np.argsort(-shares, kind="stable")[:LISTED_FIELDS]
    return [Importance(field_map.name(f), float(shares[f])) for f in fields if shares[f] > 1e-4]


def drivers(fitted: Model, field_map: FieldMap, row: Rows, typical: np.ndarray) -> list[Driver]:
    """The values of a sample of one row that most change its value, or its class's lead."""
    model = fitted.landmark_model
    fields, values = field_map.telling(row, typical, TRIED_FIELDS, model.columns), flat(row)
    changed = [
        sparse.csr_array(np.where(field_map.owners == f, typical, values)[None]) for f in fields
    ]
    scores = model.scores(sparse.vstack([sparse.csr_array(row), *changed], "csr"))
    leads = scores[:, 0]
    if isinstance(fitted.head, ClassHead):
        scores = class_scores(scores)
        first, second = np.argsort(-scores[0], kind="stable")[:2]
        leads = scores[:, first] - scores[:, second]
    effects = leads[0] - leads[1:]
    strongest = np.argsort(-np.abs(effects), kind="stable")[:LISTED_FIELDS]
    shown = [fields[at] for at in strongest]
    cells = field_map.cells(row, shown), field_map.cells(typical, shown)
    return list(map(Driver, map(field_map.name, shown), *cells, effects[strongest].tolist()))
