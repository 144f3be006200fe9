"""Self-training in one view of the rows."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dasf.auto import ridge, views
from dasf.auto.beliefs import completed
from dasf.auto.candidates.protocol import Evidence, Hypothesis, Proposal, validated
from dasf.auto.self_training import TargetRidge, self_train
from dasf.auto.settings import Settings


@dataclass(frozen=True)
class SelfTrained:
    """Unless known, its prior is the source's if the measurements moved, else the predicted one."""

    hypothesis: Hypothesis
    view: str
    gamma: float

    def propose(self, evidence: Evidence, settings: Settings) -> Proposal | None:
        subsample = evidence.subsample
        if self.view == "weighted" and sparse.issparse(subsample.X):
            return None
        K = self.kernel(evidence, settings)
        prior = subsample.prior if self.hypothesis is Hypothesis.MOVED else evidence.predicted_prior
        prior = completed(evidence.proportions, prior)
        if not np.isnan(evidence.proportions).any():
            settings = replace(settings, pull=1.0)
        beliefs = self_train(TargetRidge.given_source(K, subsample, settings), prior, settings)
        return validated(beliefs, K, subsample, settings)

    def kernel(self, evidence: Evidence, settings: Settings) -> np.ndarray:
        subsample = evidence.subsample
        if self.view == "weighted":
            distances = views.weighted(subsample.X, evidence.source_model.importances)
        else:
            distances = views.view(self.view, evidence.distances, subsample.groups, settings.ridge)
        return ridge.kernel(distances, self.gamma)
