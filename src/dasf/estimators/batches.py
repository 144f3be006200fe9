"""The default method in two halves, so that many batches can share one source-only model."""

from typing import Any, ClassVar

import numpy as np

from dasf.estimators.auto import AutoDASFClassifier
from dasf.estimators.regressor import AutoDASFRegressor


class _SourceOnlyHalf:
    """Makes only the source-only model."""

    _halves: ClassVar[dict[str, bool]] = {"adapt": False}


class _AdaptedHalf:
    """Makes the very model that the whole method would, and compares it with `source_only`."""

    _halves: ClassVar[dict[str, bool]] = {"baseline": False}

    source_only: np.ndarray  # a prediction for each target row

    def _source_only_labels(self, own: np.ndarray) -> np.ndarray:
        return self.source_only


class SourceOnlyClassifier(_SourceOnlyHalf, AutoDASFClassifier):
    pass


class AdaptedClassifier(_AdaptedHalf, AutoDASFClassifier):
    pass


class SourceOnlyRegressor(_SourceOnlyHalf, AutoDASFRegressor):
    pass


class AdaptedRegressor(_AdaptedHalf, AutoDASFRegressor):
    pass


HALVES: dict[type, tuple[Any, Any]] = {
    AutoDASFClassifier: (SourceOnlyClassifier, AdaptedClassifier),
    AutoDASFRegressor: (SourceOnlyRegressor, AdaptedRegressor),
}
