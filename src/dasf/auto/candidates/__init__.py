"""Candidate labellings of the target. To add one, write a `Candidate` and list it here."""

from dasf.auto.candidates.offset import Offset
from dasf.auto.candidates.protocol import Candidate, Hypothesis
from dasf.auto.candidates.self_trained import SelfTrained
from dasf.auto.candidates.unadapted import Unadapted
from dasf.auto.settings import Settings


def all_candidates(settings: Settings) -> list[Candidate]:
    """At least one for each explanation of a shift."""
    return [
        Unadapted(),
        Offset(),
        *(SelfTrained(Hypothesis.MOVED, *space) for space in settings.spaces),
        *(SelfTrained(Hypothesis.CLUSTERS, *space) for space in settings.unaligned_spaces),
    ]
