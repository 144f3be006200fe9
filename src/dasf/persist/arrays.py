"""Rows as a model file's arrays, and the checks of arrays that are read back."""

import json

import numpy as np
from scipy import sparse

from dasf.core.rows import Rows, as_objects
from dasf.persist import schema
from dasf.persist.migrations import Arrays

_CSR_PARTS = ("data", "indices", "indptr")


def store_rows(landmarks: Rows, name: str, arrays: Arrays) -> schema.LandmarksRecord:
    shape = [int(size) for size in landmarks.shape]
    if sparse.issparse(landmarks):
        matrix = sparse.csr_array(landmarks)
        arrays |= {f"{name}_{part}": getattr(matrix, part) for part in _CSR_PARTS}
        return schema.LandmarksRecord("csr", shape)
    if landmarks.dtype != object:
        arrays[name] = landmarks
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


def read_rows(record: schema.LandmarksRecord, name: str, arrays: Arrays) -> Rows:
    if record.layout == "dense":
        return arrays[name]
    if record.layout == "json":
        rows = record.values
        cells = rows if len(record.shape) == 1 else [cell for row in rows for cell in row]
        return as_objects(cells).reshape(record.shape)
    parts = tuple(arrays[f"{name}_{part}"] for part in _CSR_PARTS)
    matrix = sparse.csr_array(parts, shape=tuple(record.shape))
    matrix.check_format(full_check=True)
    return matrix


def rows_fit(landmarks: Rows, kind: str, width: int | None) -> bool:
    if kind == "projected":
        whole = landmarks.ndim == 1 and landmarks.dtype.kind in "iu"
        return bool(whole and np.all((landmarks >= 0) & (landmarks < width)))
    if landmarks.shape[1:] != (() if width is None else (width,)):
        return False
    values = landmarks.data if sparse.issparse(landmarks) else landmarks
    return kind == "callable" or (width is not None and is_finite(values))


def is_finite(array: np.ndarray) -> bool:
    return array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"invalid {part}")
