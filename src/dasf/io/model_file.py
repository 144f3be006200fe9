"""`save` and `load`. docs/model-file.md specifies the format."""

import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from dasf import __version__
from dasf.io.archive import damaged, pack, unpack
from dasf.io.columns import KINDS
from dasf.io.encoder import Encoder
from dasf.io.errors import InputError
from dasf.io.output import write_files
from dasf.io.saved import SavedModel
from dasf.io.soundness import check_model
from dasf.model import LandmarkModel, Projection
from dasf.predictor import Predictor
from dasf.rows import Rows, as_objects
from dasf.similarity import Similarity, SimilarityFunction

Arrays = dict[str, np.ndarray]


def save(model: Predictor, path: str | os.PathLike[str]) -> None:
    """Write a model to one file, which holds no pickle and which every later release opens.

    The file holds what prediction needs. It holds neither the estimator's account of its fit nor
    the code of a callable similarity. An existing file is replaced only by a complete one.

    Parameters
    ----------
    model : fitted dasf estimator, or the result of `load`
    path : str or path-like

    Raises
    ------
    TypeError
        If `model` is not one of dasf's, or its landmarks are objects other than JSON values.
    ValueError
        If `model` is not fitted.
    """
    if not isinstance(model, Predictor):
        raise TypeError(
            f"save(model, path) takes a fitted dasf estimator or a loaded model, not a "
            f"{type(model).__name__}."
        )
    if not hasattr(model, "_model"):
        raise ValueError(f"This {type(model).__name__} is not fitted, so there is nothing to save.")
    saved = model if isinstance(model, SavedModel) else SavedModel.of(model)
    write_files({Path(path): model_bytes(saved)})


def load(
    path: str | os.PathLike[str], *, similarity: SimilarityFunction | None = None
) -> SavedModel:
    """Open a model file. This runs no code from the file, and imports no fitting code.

    Parameters
    ----------
    path : str or path-like
        A file written by `save` or by ``dasf fit``.
    similarity : callable, optional
        The function that the model was fitted with, if it was fitted with one.

    Returns
    -------
    model
        It has an estimator's ``predict``, ``predict_proba``, ``decision_function``, ``project``,
        ``explain``, ``classes_`` and ``n_landmarks_``. A model from ``dasf fit`` takes raw tables,
        as pandas or Polars frames, and encodes them itself.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, foreign, too large or from a newer release, or if
        `similarity` is needed and not given, or given and not needed.
    """
    model = open_model(Path(path), similarity)
    needed = model._model.projection.similarity.kind == "callable"
    if needed and not callable(similarity):
        raise InputError(
            path,
            "it was fitted with a similarity function, and a file holds no code. In Python, pass "
            "the same function: dasf.load(path, similarity=function).",
        )
    if similarity is not None and not needed:
        raise InputError(path, "its similarity is built in, so it takes no similarity=.")
    return model


def open_model(path: Path, function: SimilarityFunction | None = None) -> SavedModel:
    """Like `load`, but a model that lacks its similarity function opens too, to be looked at."""
    description, arrays = unpack(path)
    try:
        model = _rebuild(description, arrays, function)
        check_model(model)
    except KeyError as error:
        raise damaged(path, f"{error} is missing") from error
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise damaged(path, error) from error
    return model


def model_bytes(saved: SavedModel) -> bytes:
    """The content of the model file."""
    model, projection = saved._model, saved._model.projection
    arrays = {
        "coef": model.coef,
        "intercept": model.intercept,
        "mean": projection.mean,
        "scale": projection.scale,
        "classes": _plain_classes(saved.classes_),
    }
    description = {
        "written_by": __version__,
        "method": saved._method,
        "similarity": {"kind": projection.similarity.kind, "gamma": projection.similarity.gamma},
        "clip": float(projection.clip) if np.isfinite(projection.clip) else None,
        "temperature": float(model.temperature),
        "landmarks": _store_landmarks(projection.landmarks, arrays),
        "n_features": saved._width,
        "feature_names": saved._names,
        "encoder": None if saved._encoder is None else _store_encoder(saved._encoder, arrays),
    }
    return pack(description, arrays)


def _rebuild(stored: dict[str, Any], arrays: Arrays, function: Any) -> SavedModel:
    kind, gamma = stored["similarity"]["kind"], stored["similarity"]["gamma"]
    projection = Projection(
        Similarity(kind, gamma, function if kind == "callable" else None),
        _read_landmarks(stored["landmarks"], arrays),
        arrays["mean"],
        arrays["scale"],
        np.inf if stored["clip"] is None else stored["clip"],
    )
    return SavedModel(
        LandmarkModel(projection, arrays["coef"], arrays["intercept"], stored["temperature"]),
        arrays["classes"],
        method=str(stored["method"]),
        width=stored["n_features"],
        names=stored["feature_names"],
        encoder=None if stored["encoder"] is None else _read_encoder(stored["encoder"], arrays),
    )


def _plain_classes(classes: np.ndarray) -> np.ndarray:
    plain = np.array(classes.tolist()) if classes.dtype.hasobject else classes
    if plain.dtype.hasobject:
        raise TypeError(f"Labels of type {type(classes[0]).__name__} cannot be saved.")
    return plain


def _store_landmarks(landmarks: Rows, arrays: Arrays) -> dict[str, Any]:
    if sparse.issparse(landmarks):
        matrix = sparse.csr_array(landmarks)
        arrays |= {f"landmarks_{p}": getattr(matrix, p) for p in ("data", "indices", "indptr")}
        return {"layout": "csr", "shape": [int(size) for size in matrix.shape]}
    if landmarks.dtype != object:
        arrays["landmarks"] = landmarks
        return {"layout": "dense"}
    values = landmarks.tolist()
    for value in values:
        if not _survives_json(value):
            raise TypeError(
                f"The landmarks cannot be saved: {repr(value)[:60]} is not a JSON value, and a "
                "model file holds no pickle. Fit on strings, finite numbers, lists, or dicts with "
                "string keys, and let the similarity convert them."
            )
    return {"layout": "json", "shape": list(landmarks.shape), "values": values}


def _survives_json(value: object) -> bool:
    """Whether JSON gives `value` back: it would turn a tuple into a list, and a key into text."""
    try:
        return bool(json.loads(json.dumps(value, allow_nan=False)) == value)
    except (TypeError, ValueError):
        return False


def _read_landmarks(stored: dict[str, Any], arrays: Arrays) -> Rows:
    if stored["layout"] == "dense":
        return arrays["landmarks"]
    shape = tuple(stored["shape"])
    if stored["layout"] == "json":
        values = stored["values"]
        cells = values if len(shape) == 1 else [cell for row in values for cell in row]
        return as_objects(cells).reshape(shape)
    parts = tuple(arrays[f"landmarks_{part}"] for part in ("data", "indices", "indptr"))
    matrix = sparse.csr_array(parts, shape=shape)
    matrix.check_format(full_check=True)
    return matrix


def _store_encoder(encoder: Encoder, arrays: Arrays) -> dict[str, Any]:
    columns = []
    for position, column in enumerate(encoder.columns):
        stored = {"kind": column.kind, **_fields(column)}
        if "weights" in stored:
            arrays[f"weights_{position}"] = stored.pop("weights")
        columns.append(stored)
    return _fields(encoder) | {"columns": columns}


def _read_encoder(stored: dict[str, Any], arrays: Arrays) -> Encoder:
    columns = []
    for position, column in enumerate(stored["columns"]):
        if f"weights_{position}" in arrays:
            column["weights"] = arrays[f"weights_{position}"]
        columns.append(KINDS[column.pop("kind")](**column))
    stored["columns"] = columns
    return Encoder(**stored)


def _fields(instance: Any) -> dict[str, Any]:
    return {field.name: getattr(instance, field.name) for field in fields(instance)}
