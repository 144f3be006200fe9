"""A model apart from the estimator that fitted it."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from dasf.io.cells import is_plain_number, name_key
from dasf.io.columns import sparse_features
from dasf.io.encoder import Encoder
from dasf.io.errors import InputError, counted, listed
from dasf.io.table import Table, from_arrays, from_frame, positions
from dasf.model import LandmarkModel
from dasf.predictor import Predictor
from dasf.rows import Rows, check_objects


class SavedModel(Predictor):
    """What `load` returns: it predicts, projects and explains, and cannot be fitted.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_landmarks_, landmarks_, coef_, intercept_
        As on the estimator. The landmarks of a model from ``dasf fit`` are encoded rows.
    """

    def __init__(
        self,
        model: LandmarkModel,
        classes: np.ndarray,
        *,
        method: str,
        width: int | None,
        names: list[str] | None = None,
        encoder: Encoder | None = None,
    ) -> None:
        self._model = model
        self.classes_ = classes
        self._method = method  # the class name of the estimator
        self._width = width  # None if rows are objects
        self._names = names  # of the data frame that was fitted in Python
        self._encoder = encoder  # of the files that `dasf fit` read

    @classmethod
    def of(cls, estimator: Any, encoder: Encoder | None = None) -> "SavedModel":
        """The part of a fitted estimator that prediction needs."""
        names = getattr(estimator, "feature_names_in_", None)
        return cls(
            estimator._model,
            estimator.classes_,
            method=type(estimator).__name__,
            width=None if estimator._objects else int(estimator.n_features_in_),
            names=None if names is None else [str(name) for name in names],
            encoder=encoder,
        )

    def __repr__(self) -> str:
        size = counted(self.n_landmarks_, "landmark")
        return f"<saved {self._method}: {len(self.classes_)} classes, {size}>"

    def _rows(self, X: Any) -> Rows:
        if self._width is None:
            return check_objects(X)
        if isinstance(X, Table):
            return self._from_table(X, self._width)
        if self._encoder is not None:
            table = from_frame("X", X) if hasattr(X, "columns") else from_arrays("X", X)
            return self._encoder.encode(table)
        return self._from_python(X, self._width)

    def _from_python(self, X: Any, width: int) -> Rows:
        """Check `X` as the estimator would have, without importing scikit-learn."""
        given = list(getattr(X, "columns", ()))
        if self._names is not None and any(isinstance(name, str) for name in given):
            if absent := sorted(set(self._names) - set(given)):
                raise ValueError(f"X lacks feature names seen at fit time: {listed(absent)}.")
            X = X[self._names]
        X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
        if X.ndim != 2 or X.shape[1] != width:
            raise ValueError(f"X has the shape {X.shape}, but the model takes {width} features.")
        if self._model.projection.similarity.kind == "callable":
            return X
        if X.dtype.kind == "c":
            raise ValueError("X holds complex numbers.")
        X = X if X.dtype == np.float32 else X.astype(float, copy=False)
        if not np.isfinite(X.data if sparse.issparse(X) else X).all():
            raise ValueError("X contains NaN or infinity.")
        return X

    def _from_table(self, table: Table, width: int) -> Rows:
        if self._encoder is not None:
            return self._encoder.encode(table)
        if table.matrix is not None:
            if table.matrix.shape[1] > width:
                cause = f"it has {table.matrix.shape[1]:,} features, but the model takes {width:,}."
                raise InputError(table.origin, cause)
            return sparse_features(table, width)
        if self._names is None and table.header:
            table = _numbered(table, width)
        elif self._names is not None and len(set(map(name_key, self._names))) < width:
            raise InputError(table.origin, "the model has columns that differ only by letter case.")
        return Encoder.plain(self._names, width).encode(table)


def _numbered(table: Table, width: int) -> Table:
    """The columns of `table` by position, for a model that never saw names."""
    names = [name for name in table.names if name not in table.unnamed]
    counting = [str(number) for number in range(len(names) + 1)]
    if all(map(is_plain_number, names)) and names not in (counting[:-1], counting[1:]):
        raise InputError(table.origin, "its first line is numbers, not names. Give --no-header.")
    columns = tuple(table[name] for name in names)
    if len(columns) != width:
        raise InputError(
            table.origin,
            f"it has {counted(len(columns), 'column')}, but the model takes {width:,} and was "
            "fitted without their names. Set others aside with --id or --ignore.",
        )
    return replace(table, names=positions(width), columns=columns, unnamed=())
