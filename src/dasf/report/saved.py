"""The landmarks of a model file, which has no data to compare them with."""

import numpy as np

from dasf.io.saved import SavedModel
from dasf.report.columns import Layout, holds_vectors, mean_row
from dasf.report.landmarks import Landmark, list_landmarks


def layout_of(model: SavedModel) -> Layout:
    """The fields of the rows that `model` takes."""
    if model._encoder is not None:
        return Layout.of_encoder(model._encoder)
    projected = model._model.projection.similarity.kind == "projected"
    rows = np.zeros((0, model._width or 0)) if projected else model.landmarks_
    return Layout.of_rows(rows, model._names, first=1, vectors=holds_vectors(rows))


def landmarks_of(model: SavedModel, layout: Layout) -> list[Landmark]:
    """Each landmark, described by how it differs from the mean of them all."""
    rows = model.landmarks_
    typical = mean_row(rows) if holds_vectors(rows) and model.n_landmarks_ else None
    classes = [str(label) for label in model.classes_]
    return list_landmarks(model._model, classes, layout, typical)
