"""Many fits of the default to one task, without repeating the steps that they share."""

from contextlib import contextmanager
from unittest.mock import patch

from dasf.auto import candidates, self_training, source_only


def remembered(function, key):
    """`function`, computed once for each `key` of its arguments."""
    results = {}

    def recall(*given):
        if (name := key(*given)) not in results:
            results[name] = function(*given)
        return results[name]

    return recall


@contextmanager
def sharing_slow_steps():
    """Compute the candidates and the source-only model once: neither sees a target label.

    It holds only for one task that fits in one batch.
    """
    propose = remembered(
        candidates.propose, lambda *given: (given[2], candidates.PRIORS, self_training.SHARES)
    )
    fit_source = remembered(source_only.fit_source, lambda *_: None)
    with (
        patch.object(candidates, "propose", propose),
        patch.object(source_only, "fit_source", fit_source),
    ):
        yield
