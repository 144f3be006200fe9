"""The type of `AutoDASFClassifier.adaptation_`."""

from dasf.core.adaptation import Adaptation

__all__ = ["Adaptation"]
