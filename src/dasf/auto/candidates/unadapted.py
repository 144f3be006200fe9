"""The source-only model, as it is."""

from dasf.auto.candidates.protocol import Evidence, Hypothesis, Proposal
from dasf.auto.settings import Settings


class Unadapted:
    hypothesis = Hypothesis.SAME_RULE

    def propose(self, evidence: Evidence, settings: Settings) -> Proposal:
        return Proposal(evidence.unadapted)
