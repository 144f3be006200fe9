"""Users' rows, in whatever container they come."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing  # documented as public, despite its name


def take_rows(X: Any, rows: np.ndarray) -> Any:
    """Some rows of an array, sparse matrix, data frame or list, in the same kind of container."""
    return _safe_indexing(X.tocsr() if sparse.issparse(X) else X, rows)
