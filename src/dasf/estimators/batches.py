"""The default method in two halves, so that many batches can share one source-only model."""

from typing import Any

import numpy as np

from dasf.auto.method import AutoFit, fit_auto
from dasf.core.domains import Domains
from dasf.core.model import Calibrated
from dasf.estimators.auto import AutoDASFClassifier


class SourceOnlyHalf(AutoDASFClassifier):
    """Makes only the source-only model."""

    def _run(self, *given: Any) -> AutoFit:
        return fit_auto(*given, adapt=False)


class AdaptedHalf(AutoDASFClassifier):
    """Makes the very model that the whole method would, and compares it with `source_only`."""

    source_only: np.ndarray  # a label for each target row

    def _run(self, *given: Any) -> AutoFit:
        return fit_auto(*given, baseline=False)

    def _source_only_codes(
        self, learned: Calibrated, domains: Domains, labels: np.ndarray
    ) -> np.ndarray:
        return np.argmax(self.source_only[:, None] == labels, axis=1)
