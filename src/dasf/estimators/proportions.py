"""Class proportions that the user knows, checked against the classes."""

from numbers import Real
from typing import Any

import numpy as np

from dasf.core.domains import UNKNOWN
from dasf.utils.errors import InputError, Option, listed, quoted

# Shares that were rounded to whole per cent may miss 1 by this much.
ROUNDING = 0.011


def check_proportions(
    given: Any, labels: np.ndarray, y_target: np.ndarray, origin: Option
) -> np.ndarray:
    """The share of each of `labels` in the target, or NaN where `given` leaves it open."""
    names, shares = labels.tolist(), np.full(len(labels), np.nan)
    if given is None:
        return shares
    if not hasattr(given, "items"):
        raise InputError(origin, "it must map classes to their shares, as in {'ill': 0.08}.")
    for label, share in given.items():
        if label not in names:
            cause = f"there is no class {quoted(label)}. The classes are {listed(sorted(names))}."
            raise InputError(origin, cause)
        if not (isinstance(share, Real) and 0 <= float(share) <= 1):
            cause = f"the share of {quoted(label)} is {share!r}, but must be a number from 0 to 1."
            raise InputError(origin, cause)
        shares[names.index(label)] = share
    total, n_open = np.nansum(shares), np.isnan(shares).sum()
    if total > 1 + ROUNDING or (n_open == 0 and total < 1 - ROUNDING):
        raise InputError(origin, f"the shares sum to {total:.4g}, but must sum to 1.")
    if n_open == 0 or total > 1 - 1e-9:
        shares = np.nan_to_num(shares) / total
    elif n_open == 1:
        shares = np.nan_to_num(shares, nan=1 - total)
    for code in np.unique(y_target[y_target != UNKNOWN]):
        if shares[code] == 0:
            cause = (
                f"it leaves no share for {quoted(names[code])}, which is among the labels given."
            )
            raise InputError(origin, cause)
    return shares
