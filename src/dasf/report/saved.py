"""The landmarks of a model file, which has no data to compare them with."""

import numpy as np

from dasf.core.fitted import Model
from dasf.encode.encoding import encoding_of
from dasf.report.fields import FieldMap, holds_vectors, mean_row
from dasf.report.landmarks import Landmark, list_landmarks


def fields_of(model: Model) -> FieldMap:
    """The fields of the rows that `model` takes."""
    if (encoding := encoding_of(model)) is not None:
        return FieldMap.of_encoding(encoding).knowing(model.profile)
    projected = model.projection.similarity.kind == "projected"
    rows = np.zeros((0, model.inputs.width or 0)) if projected else model.landmarks_
    plain = FieldMap.of_rows(rows, model.inputs.names, first=1, vectors=holds_vectors(rows))
    return plain.knowing(model.profile)


def typical_row(model: Model) -> np.ndarray | None:
    """Of the rows that the model was fitted on if it knows that, and else of its landmarks."""
    if (summary := model.landmark_model.columns) is not None:
        return summary.typical
    rows = model.landmarks_
    return mean_row(rows) if holds_vectors(rows) and model.n_landmarks_ else None


def landmarks_of(model: Model, field_map: FieldMap) -> list[Landmark]:
    """Each landmark, described by how it differs from a typical row."""
    classes = [str(label) for label in getattr(model, "classes_", [])]
    return list_landmarks(model.landmark_model, classes, field_map, typical_row(model))
