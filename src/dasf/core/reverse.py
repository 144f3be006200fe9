"""The estimate of nu that reverse validation gives, whichever classifiers make the round trip."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ReverseValidation:
    """The errors of a reverse classifier, which learned from the self-labelled target.

    Attributes
    ----------
    nu : float
        The estimate of nu, `source_error + target_error`: from 0 to 2, and lower is better. It
        measures consistency, so a classifier that is consistently wrong also scores well.
    source_error : float
        Its error on the source's labels.
    target_error : float
        Its error on the self-labels of target rows that it did not learn from.
    degenerate : bool
        The target was labelled all alike, so there is no reverse classifier and both errors are 1.
    """

    nu: float
    source_error: float
    target_error: float
    degenerate: bool


# One label for the whole target is too easy to imitate, so it gets the worst estimate.
DEGENERATE = ReverseValidation(2.0, 1.0, 1.0, degenerate=True)


def estimate_nu(source_error: float, target_error: float) -> ReverseValidation:
    """Sum the reverse classifier's errors on the two domains."""
    return ReverseValidation(source_error + target_error, source_error, target_error, False)
