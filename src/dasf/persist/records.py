"""A model as the schema's records and some arrays, and back."""

from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from dasf import __version__
from dasf.core.fitted import Baseline, Model, is_source_only
from dasf.core.heads import ClassHead, output_classes
from dasf.core.inputs import ArrayInputs, Inputs
from dasf.core.model import ColumnSummary, LandmarkModel, Projection
from dasf.core.profile import Profile
from dasf.core.similarity import Similarity, SimilarityFunction
from dasf.encode.category import Category
from dasf.encode.column import Column
from dasf.encode.date import Date, Time
from dasf.encode.embedding import Images, Sentences
from dasf.encode.encoding import Encoding, encoding_of
from dasf.encode.genes import Genes
from dasf.encode.number import Number
from dasf.encode.sparse import SparseFeatures
from dasf.encode.text import Text
from dasf.encode.vector import Vector
from dasf.persist import schema
from dasf.persist.arrays import is_finite, read_rows, require, rows_fit, store_rows
from dasf.persist.migrations import Arrays

_RECORDS: dict[type[Column], Any] = {
    Number: schema.NumberRecord,
    Date: schema.DateRecord,
    Time: schema.TimeRecord,
    Vector: schema.VectorRecord,
    Sentences: schema.SentencesRecord,
    Images: schema.ImagesRecord,
    Category: schema.CategoryRecord,
    Text: schema.TextRecord,
    SparseFeatures: schema.SparseRecord,
    Genes: schema.GenesRecord,
}
_COLUMNS: dict[Any, Any] = {record: column for column, record in _RECORDS.items()}

_BY_FEATURE = ("column_weights", "typical", "importance")
_OF_PROFILE = ("features", "cuts", "shares", "low", "high", "two_valued", "new")

# These start the names of a part's arrays.
SOURCE_ONLY, PROFILE = "source_only_", "profile_"


def to_record(model: Model) -> tuple[schema.ModelRecord, Arrays]:
    """All that prediction needs."""
    encoding, arrays = encoding_of(model), {"classes": _plain_classes(model.classes_)}
    record = schema.ModelRecord(
        **msgspec.structs.asdict(_store_scorer(model, "", arrays)),
        written_by=__version__,
        n_features=model.inputs.width,
        feature_names=model.inputs.names if encoding is None else None,
        encoder=None if encoding is None else _store_encoding(encoding, arrays),
    )
    if is_source_only(model):
        record.source_only = "same"
    elif model.baseline is not None:
        record.source_only = _store_scorer(model.baseline, SOURCE_ONLY, arrays)
    if (profile := model.profile) is not None:
        arrays |= {PROFILE + name: getattr(profile, name) for name in _OF_PROFILE}
        centres = store_rows(profile.centres, f"{PROFILE}centres", arrays)
        record.profile = schema.ProfileRecord(profile.n_rows, centres, profile.radius)
    return record, arrays


def from_record(
    record: schema.ModelRecord, arrays: Arrays, function: SimilarityFunction | None
) -> Model:
    """The model, or a `ValueError` that names the part which does not fit the others."""
    classes, width = arrays["classes"], record.n_features
    require(classes.ndim == 1 and len(np.unique(classes)) == len(classes) > 1, "classes")
    own = _read_scorer(record, arrays, classes, width, function)
    model = Model(_read_inputs(record, arrays), own.landmark_model, own.head, own.method)
    if isinstance(record.source_only, schema.ScorerRecord):
        theirs = _part(arrays, SOURCE_ONLY)
        model.baseline = _read_scorer(record.source_only, theirs, classes, width, function)
    elif record.source_only == "same":
        model.baseline = own
    if record.profile is not None:
        model.profile = _read_profile(record.profile, _part(arrays, PROFILE), width or 0)
    return model


def _part(arrays: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): a for name, a in arrays.items() if name.startswith(prefix)}


def _store_scorer(model: Model | Baseline, prefix: str, arrays: Arrays) -> schema.ScorerRecord:
    scorer, head = model.landmark_model, model.head
    projection, similarity = scorer.projection, scorer.projection.similarity
    own = {
        "coef": scorer.coef,
        "intercept": scorer.intercept,
        "mean": projection.mean,
        "scale": projection.scale,
    }
    if similarity.weights is not None and (summary := scorer.columns) is not None:
        by_feature = similarity.weights, summary.typical, summary.importance
        own |= dict(zip(_BY_FEATURE, by_feature, strict=True))
    arrays |= {prefix + name: array for name, array in own.items()}
    return schema.ScorerRecord(
        method=model.method,
        similarity=schema.SimilarityRecord(
            similarity.kind,  # type: ignore[arg-type]
            None if similarity.gamma is None else float(similarity.gamma),
            weighted="column_weights" in own,
        ),
        clip=float(projection.clip) if np.isfinite(projection.clip) else None,
        temperature=float(head.temperature),
        offsets=None if head.offsets is None else head.offsets.tolist(),
        landmarks=store_rows(projection.landmarks, f"{prefix}landmarks", arrays),
        captions=list(scorer.captions),
    )


def _read_scorer(
    record: schema.ScorerRecord,
    arrays: Arrays,
    classes: np.ndarray,
    width: int | None,
    function: SimilarityFunction | None,
) -> Baseline:
    kind, gamma = record.similarity.kind, record.similarity.gamma
    require((gamma is not None) == (kind == "gaussian"), "gamma")
    landmarks = read_rows(record.landmarks, "landmarks", arrays)
    require(rows_fit(landmarks, kind, width), "landmarks")
    outputs, size = len(output_classes(len(classes))), landmarks.shape[0]
    shapes: dict[str, tuple[int, ...]] = {
        "coef": (outputs, size),
        "intercept": (outputs,),
        "mean": (size,),
        "scale": (size,),
    }
    shapes |= dict.fromkeys(_BY_FEATURE * record.similarity.weighted, (width or 0,))
    for name, shape in shapes.items():
        require(is_finite(arrays[name]) and arrays[name].shape == shape, name)
    require(arrays["scale"].all(), "scale")
    require(len(record.captions) in (0, size), "captions")
    weights = summary = None
    if record.similarity.weighted:
        weights = arrays["column_weights"]
        summary = ColumnSummary(arrays["typical"], arrays["importance"])
        require(kind == "gaussian" and weights.min() >= 0, "column_weights")
    offsets = None if record.offsets is None else np.array(record.offsets)
    require(offsets is None or len(offsets) == len(classes), "offsets")
    similarity = Similarity(kind, gamma, function if kind == "callable" else None, weights)
    clip = record.clip or np.inf
    projection = Projection(similarity, landmarks, arrays["mean"], arrays["scale"], clip)
    return Baseline(
        LandmarkModel(projection, arrays["coef"], arrays["intercept"], summary, record.captions),
        ClassHead(classes, record.temperature, offsets),
        record.method,
    )


def _read_profile(record: schema.ProfileRecord, arrays: Arrays, width: int) -> Profile:
    centres, features = read_rows(record.centres, "centres", arrays), arrays["features"]
    require(rows_fit(centres, "gaussian", width) and centres.shape[0], "profile")
    require(rows_fit(features, "projected", width) and len(features), "profile")
    table, row = (max(len(arrays["cuts"]), 1), len(features)), features.shape
    for name, shape in (("cuts", table), ("shares", table), ("low", row), ("high", row)):
        require(is_finite(arrays[name]) and arrays[name].shape == shape, "profile")
    for name, shape in (("two_valued", row), ("new", centres.shape[:1])):
        require(arrays[name].dtype == bool and arrays[name].shape == shape, "profile")
    parts = {name: arrays[name] for name in _OF_PROFILE}
    return Profile(n_rows=record.n_rows, centres=centres, radius=record.radius, **parts)


def _plain_classes(classes: np.ndarray) -> np.ndarray:
    plain = np.array(classes.tolist()) if classes.dtype.hasobject else classes
    if plain.dtype.hasobject:
        raise TypeError(f"Labels of type {type(classes[0]).__name__} cannot be saved.")
    return plain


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
        date_order=encoding.date_order,  # type: ignore[arg-type]
        column_missing=encoding.column_missing,
    )


def _read_inputs(record: schema.ModelRecord, arrays: Arrays) -> Inputs:
    width, names = record.n_features, record.feature_names
    require(names is None or len(names) == width, "feature_names")
    if record.encoder is None:
        return ArrayInputs(width, names, record.similarity.kind != "callable", record.method)
    columns = []
    for position, stored in enumerate(record.encoder.columns):
        own = {name: arrays[f"{name}_{position}"] for name in stored.arrays}
        columns.append(_COLUMNS[type(stored)](**msgspec.structs.asdict(stored), **own))
        require(
            all(is_finite(a) and a.shape == (columns[-1].width,) for a in own.values()), "columns"
        )
    encoding = replace(Encoding(**msgspec.structs.asdict(record.encoder)), columns=columns)
    require(encoding.width == width, "columns")
    return encoding
