"""Checks of constructor arguments, made when `fit` is called."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state, check_scalar

from dasf.core.similarity import NAMES


def check_number(
    name: str, value: Any, *, zero: bool = False, most: float = np.inf, optional: bool = False
) -> None:
    """Require a finite number above 0; `zero` also admits 0, and `optional` None."""
    if value is None and optional:
        return
    _check(name, value, Real, 0, most, "both" if zero else "right")
    if not np.isfinite(value):
        raise ValueError(f"{name} == {value}, must be finite.")


def check_count(name: str, value: Any, *, least: int = 1, optional: bool = False) -> None:
    """Require a whole number of at least `least`; `optional` also admits None."""
    if not (value is None and optional):
        _check(name, value, Integral, least, np.inf, "both")


def _check(name: str, value: Any, kind: type, least: float, most: float, closed: str) -> None:
    try:
        check_scalar(value, name, kind, min_val=least, max_val=most, include_boundaries=closed)
    except TypeError as error:  # a bad parameter is always a ValueError, as in scikit-learn
        raise ValueError(str(error)) from None


def check_similarity(similarity: Any, gamma: Any, names: tuple[str, ...] = NAMES) -> None:
    """Require a known name or a callable, and a usable scale."""
    if not (callable(similarity) or (isinstance(similarity, str) and similarity in names)):
        raise ValueError(
            f"similarity must be a callable or one of {', '.join(names)}; got {similarity!r}."
        )
    check_number("gamma", gamma, optional=True)


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator from any of scikit-learn's forms of `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
