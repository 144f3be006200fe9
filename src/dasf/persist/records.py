"""A model as the schema's records and some arrays, and back."""

import json
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from dasf import __version__
from dasf.core.fitted import Model
from dasf.core.heads import ClassHead, output_classes
from dasf.core.inputs import ArrayInputs, Inputs
from dasf.core.model import ColumnSummary, LandmarkModel, Projection
from dasf.core.rows import Rows, as_objects
from dasf.core.similarity import Similarity, SimilarityFunction
from dasf.encode.category import Category
from dasf.encode.column import Column
from dasf.encode.encoding import Encoding, encoding_of
from dasf.encode.number import Number
from dasf.encode.sparse import SparseFeatures
from dasf.encode.text import Text
from dasf.persist import schema
from dasf.persist.migrations import Arrays

_RECORDS: dict[type[Column], Any] = {
    Number: schema.NumberRecord,
    Category: schema.CategoryRecord,
    Text: schema.TextRecord,
    SparseFeatures: schema.SparseRecord,
}
_COLUMNS: dict[Any, Any] = {record: column for column, record in _RECORDS.items()}

_CSR_PARTS = ("data", "indices", "indptr")
_BY_FEATURE = ("column_weights", "typical", "importance")


def to_record(model: Model) -> tuple[schema.ModelRecord, Arrays]:
    """All that prediction needs."""
    projection, encoding = model.projection, encoding_of(model)
    arrays = {
        "coef": model.coef_,
        "intercept": model.intercept_,
        "mean": projection.mean,
        "scale": projection.scale,
        "classes": _plain_classes(model.classes_),
    }
    weights, summary = projection.similarity.weights, model.landmark_model.columns
    if weights is not None and summary is not None:
        arrays |= dict(
            zip(_BY_FEATURE, (weights, summary.typical, summary.importance), strict=True)
        )
    record = schema.ModelRecord(
        written_by=__version__,
        method=model.method,
        similarity=schema.SimilarityRecord(
            projection.similarity.kind,  # type: ignore[arg-type]
            None if projection.similarity.gamma is None else float(projection.similarity.gamma),
            weighted="column_weights" in arrays,
        ),
        clip=float(projection.clip) if np.isfinite(projection.clip) else None,
        temperature=float(model.head.temperature),
        offsets=None if model.head.offsets is None else model.head.offsets.tolist(),
        landmarks=_store_landmarks(projection.landmarks, arrays),
        n_features=model.inputs.width,
        feature_names=model.inputs.names if encoding is None else None,
        encoder=None if encoding is None else _store_encoding(encoding, arrays),
    )
    return record, arrays


def from_record(
    record: schema.ModelRecord, arrays: Arrays, function: SimilarityFunction | None
) -> Model:
    """The model, or a `ValueError` that names the part which does not fit the others."""
    kind, gamma, classes = record.similarity.kind, record.similarity.gamma, arrays["classes"]
    _require((gamma is not None) == (kind == "gaussian"), "gamma")
    _require(classes.ndim == 1 and len(np.unique(classes)) == len(classes) > 1, "classes")
    landmarks = _read_landmarks(record.landmarks, arrays)
    _require(_landmarks_fit(landmarks, kind, record.n_features), "landmarks")
    outputs, size = len(output_classes(len(classes))), landmarks.shape[0]
    shapes: dict[str, tuple[int, ...]] = {
        "coef": (outputs, size),
        "intercept": (outputs,),
        "mean": (size,),
        "scale": (size,),
    }
    shapes |= dict.fromkeys(_BY_FEATURE * record.similarity.weighted, (record.n_features or 0,))
    for name, shape in shapes.items():
        _require(_finite(arrays[name]) and arrays[name].shape == shape, name)
    _require(arrays["scale"].all(), "scale")
    weights = summary = None
    if record.similarity.weighted:
        weights, summary = (
            arrays["column_weights"],
            ColumnSummary(arrays["typical"], arrays["importance"]),
        )
        _require(kind == "gaussian" and weights.min() >= 0, "column_weights")
    offsets = None if record.offsets is None else np.array(record.offsets)
    _require(offsets is None or len(offsets) == len(classes), "offsets")
    projection = Projection(
        Similarity(kind, gamma, function if kind == "callable" else None, weights),
        landmarks,
        arrays["mean"],
        arrays["scale"],
        record.clip or np.inf,
    )
    return Model(
        _read_inputs(record, arrays),
        LandmarkModel(projection, arrays["coef"], arrays["intercept"], summary),
        ClassHead(classes, record.temperature, offsets),
        record.method,
    )


def _plain_classes(classes: np.ndarray) -> np.ndarray:
    plain = np.array(classes.tolist()) if classes.dtype.hasobject else classes
    if plain.dtype.hasobject:
        raise TypeError(f"Labels of type {type(classes[0]).__name__} cannot be saved.")
    return plain


def _store_landmarks(landmarks: Rows, arrays: Arrays) -> schema.LandmarksRecord:
    shape = [int(size) for size in landmarks.shape]
    if sparse.issparse(landmarks):
        matrix = sparse.csr_array(landmarks)
        arrays |= {f"landmarks_{part}": getattr(matrix, part) for part in _CSR_PARTS}
        return schema.LandmarksRecord("csr", shape)
    if landmarks.dtype != object:
        arrays["landmarks"] = landmarks
        return schema.LandmarksRecord("dense")
    try:
        values = [_through_json(value) for value in landmarks.tolist()]
    except ValueError as error:
        raise TypeError(
            f"The landmarks cannot be saved: {error} is not a JSON value, and a model file holds "
            "no pickle. Fit on strings, finite numbers, lists, or dicts with string keys, and let "
            "the similarity convert them."
        ) from None
    return schema.LandmarksRecord("json", shape, values)


def _through_json(value: object) -> object:
    """`value`, if JSON gives it back: it would turn a tuple into a list, and a key into text."""
    try:
        if (copy := json.loads(json.dumps(value, allow_nan=False))) == value:
            return copy
    except (TypeError, ValueError):
        pass
    raise ValueError(repr(value)[:60])


def _read_landmarks(record: schema.LandmarksRecord, arrays: Arrays) -> Rows:
    if record.layout == "dense":
        return arrays["landmarks"]
    if record.layout == "json":
        rows = record.values
        cells = rows if len(record.shape) == 1 else [cell for row in rows for cell in row]
        return as_objects(cells).reshape(record.shape)
    parts = tuple(arrays[f"landmarks_{part}"] for part in _CSR_PARTS)
    matrix = sparse.csr_array(parts, shape=tuple(record.shape))
    matrix.check_format(full_check=True)
    return matrix


def _landmarks_fit(landmarks: Rows, kind: str, width: int | None) -> bool:
    if kind == "projected":
        whole = landmarks.ndim == 1 and landmarks.dtype.kind in "iu"
        return bool(whole and np.all((landmarks >= 0) & (landmarks < width)))
    if landmarks.shape[1:] != (() if width is None else (width,)):
        return False
    values = landmarks.data if sparse.issparse(landmarks) else landmarks
    return kind == "callable" or (width is not None and _finite(values))


def _store_encoding(encoding: Encoding, arrays: Arrays) -> schema.EncodingRecord:
    columns = []
    for position, column in enumerate(encoding.columns):
        record = _RECORDS[type(column)]
        arrays |= {f"{name}_{position}": getattr(column, name) for name in record.arrays}
        columns.append(record(*(getattr(column, name) for name in record.__struct_fields__)))
    return schema.EncodingRecord(
        columns=columns,
        layout=encoding.layout,
        header=encoding.header,
        label=encoding.label,
        id_column=encoding.id_column,
        missing=encoding.missing,
        sparse=encoding.sparse,
        decimal="," if encoding.decimal else None,
    )


def _read_inputs(record: schema.ModelRecord, arrays: Arrays) -> Inputs:
    width, names = record.n_features, record.feature_names
    _require(names is None or len(names) == width, "feature_names")
    if record.encoder is None:
        return ArrayInputs(width, names, record.similarity.kind != "callable", record.method)
    columns = []
    for position, stored in enumerate(record.encoder.columns):
        own = {name: arrays[f"{name}_{position}"] for name in stored.arrays}
        columns.append(_COLUMNS[type(stored)](**msgspec.structs.asdict(stored), **own))
        _require(
            all(_finite(a) and a.shape == (columns[-1].width,) for a in own.values()), "columns"
        )
    encoding = replace(Encoding(**msgspec.structs.asdict(record.encoder)), columns=columns)
    _require(encoding.width == width, "columns")
    return encoding


def _finite(array: np.ndarray) -> bool:
    return array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"invalid {part}")
