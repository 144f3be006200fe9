"""The source-only model, after moving the target's mean onto the source's."""

import numpy as np
from scipy import sparse

from dasf.auto.beliefs import completed, with_proportions
from dasf.auto.candidates.protocol import Evidence, Hypothesis, Proposal
from dasf.auto.settings import Settings


class Offset:
    hypothesis = Hypothesis.OFFSET

    def propose(self, evidence: Evidence, settings: Settings) -> Proposal | None:
        subsample = evidence.subsample
        if sparse.issparse(subsample.X):
            return None
        source, target = np.split(subsample.X, [subsample.n_source])
        mix = completed(evidence.proportions, subsample.prior) / subsample.prior
        centre = np.average(source, axis=0, weights=subsample.weights * mix[subsample.y_source])
        moved = target + (centre - target.mean(axis=0)).astype(np.float32)
        beliefs = evidence.source_model.probabilities(moved)
        return Proposal(with_proportions(beliefs, evidence.proportions))
