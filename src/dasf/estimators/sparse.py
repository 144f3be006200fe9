"""What the classifiers that choose among candidate landmarks share."""

from typing import Any, ClassVar

import numpy as np

from dasf.core.rows import Rows
from dasf.core.similarity import NAMES
from dasf.estimators.classifier import LandmarkClassifier
from dasf.estimators.parameters import check_count, check_similarity


class SparseClassifier(LandmarkClassifier):
    """A classifier whose similarity and candidate landmarks the user may set."""

    _similarities: ClassVar[tuple[str, ...]] = NAMES

    similarity: Any
    gamma: float | None
    landmarks: Any
    max_landmarks: int | None

    def _check_parameters(self) -> None:
        check_similarity(self.similarity, self.gamma, self._similarities)
        check_count("max_landmarks", self.max_landmarks, optional=True)

    def _landmarks(self) -> Rows | None:
        if self.landmarks is None:
            return None
        if self.similarity == "projected":
            columns, width = np.asarray(self.landmarks), self.n_features_in_
            whole = columns.ndim == 1 and columns.size > 0 and columns.dtype.kind in "iu"
            if not whole or columns.min() < 0 or columns.max() >= width:
                raise ValueError(
                    'With similarity="projected", landmarks must list column numbers from 0 to '
                    f"{width - 1}."
                )
            return np.unique(columns)
        try:
            rows = self._inputs.rows(self.landmarks)
        except (TypeError, ValueError) as error:
            raise ValueError(f"landmarks must be rows like those of X: {error}") from error
        if rows.shape[0] == 0:
            raise ValueError("landmarks must have at least one row.")
        return rows
