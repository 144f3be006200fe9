"""Check that the parts of an opened model fit together, so that it fails now or not at all."""

from typing import Any

import numpy as np
from scipy import sparse

from dasf.io.columns import Category, Column, Number, Text
from dasf.io.encoder import Encoder
from dasf.io.saved import SavedModel
from dasf.model import Projection, output_classes


def check_model(saved: SavedModel) -> None:
    """Raise `ValueError`, naming the part of `saved` that makes no sense."""
    model, projection, classes = saved._model, saved._model.projection, saved.classes_
    _require(classes.ndim == 1 and len(np.unique(classes)) == len(classes) > 1, "classes")
    outputs, size = len(output_classes(len(classes))), projection.landmarks.shape[0]
    _require(_finite(model.coef, (outputs, size)), "coef")
    _require(_finite(model.intercept, (outputs,)), "intercept")
    _require(_finite(projection.mean, (size,)), "mean")
    _require(_finite(projection.scale, (size,)) and projection.scale.all(), "scale")
    _require(projection.clip > 0, "clip")
    _require(_positive(model.temperature), "temperature")
    _require(saved._width is None or (type(saved._width) is int and saved._width > 0), "n_features")
    _check_landmarks(projection, saved._width)
    if saved._names is not None:
        _require(_texts(saved._names) and len(saved._names) == saved._width, "feature_names")
    if saved._encoder is not None:
        _check_encoder(saved._encoder, saved._width)


def _check_landmarks(projection: Projection, width: int | None) -> None:
    landmarks, kind, gamma = (
        projection.landmarks,
        projection.similarity.kind,
        projection.similarity.gamma,
    )
    _require(kind in ("gaussian", "linear", "cosine", "projected", "callable"), "similarity")
    _require(_positive(gamma) if kind == "gaussian" else gamma is None, "gamma")
    if kind == "projected":
        whole = landmarks.ndim == 1 and landmarks.dtype.kind in "iu"
        _require(whole and np.all((landmarks >= 0) & (landmarks < width)), "landmarks")
        return
    _require(landmarks.shape[1:] == (() if width is None else (width,)), "landmarks")
    if kind != "callable":
        values = landmarks.data if sparse.issparse(landmarks) else landmarks
        _require(width is not None and _finite(values, values.shape), "landmarks")


def _check_encoder(encoder: Encoder, width: int | None) -> None:
    named = [name for name in (encoder.label, encoder.id_column) if name is not None]
    _require(all(map(_texts, (encoder.layout, encoder.missing, named))), "encoder")
    _require(all(map(_sound, encoder.columns)) and encoder.width == width, "columns")


def _sound(column: Column) -> bool:
    if not isinstance(column.name, str) or column.width == 0:
        return False
    if isinstance(column, Number):
        numbers = np.array([column.centre, 0.0 if column.fill is None else column.fill])
        bent = column.knee is None or _positive(column.knee)
        return _finite(numbers, (2,)) and _positive(column.scale) and bent
    if isinstance(column, Category):
        return _texts(column.categories)
    worded = not isinstance(column, Text) or _texts(column.words)
    return worded and _finite(column.weights, (column.width,))


def _finite(array: np.ndarray, shape: tuple[int, ...]) -> bool:
    return array.shape == shape and array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def _positive(value: Any) -> bool:
    return isinstance(value, int | float) and 0 < value < np.inf


def _texts(values: Any) -> bool:
    return isinstance(values, list) and all(isinstance(value, str) for value in values)


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"invalid {part}")
