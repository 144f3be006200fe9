"""The source-only model, after moving the target's mean onto the source's."""

import numpy as np
from scipy import sparse

from dasf.auto.candidates.protocol import Evidence, Hypothesis, Proposal
from dasf.auto.settings import Settings


class Offset:
    hypothesis = Hypothesis.OFFSET

    def propose(self, evidence: Evidence, settings: Settings) -> Proposal | None:
        batch = evidence.batch
        if sparse.issparse(batch.X):
            return None
        source, target = np.split(batch.X, [batch.n_source])
        offset = np.average(source, axis=0, weights=batch.weights) - target.mean(axis=0)
        return Proposal(evidence.source_model.probabilities(target + offset.astype(np.float32)))
