"""Checks of constructor arguments, made when `fit` is called."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from dasf.similarity import NAMES


def check_number(name: str, value: Any, *, zero: bool = False, optional: bool = False) -> None:
    """Require a finite number above 0; `zero` also admits 0, and `optional` None."""
    if value is None and optional:
        return
    number = float(value) if isinstance(value, Real) else np.nan
    if not (0 < number < np.inf or (zero and number == 0)):
        wanted = "0 or more" if zero else "above 0"
        raise ValueError(f"{name} must be a finite number, {wanted}; got {value!r}.")


def check_count(name: str, value: Any, *, least: int = 1, optional: bool = False) -> None:
    """Require a whole number of at least `least`; `optional` also admits None."""
    if value is None and optional:
        return
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, {least} or more; got {value!r}.")


def check_similarity(similarity: Any, gamma: Any) -> None:
    """Require a known name or a callable, and a usable scale."""
    if not (callable(similarity) or (isinstance(similarity, str) and similarity in NAMES)):
        raise ValueError(
            f"similarity must be a callable or one of {', '.join(NAMES)}; got {similarity!r}."
        )
    check_number("gamma", gamma, optional=True)


def make_rng(random_state: Any) -> np.random.Generator:
    """A generator from any of scikit-learn's forms of `random_state`."""
    return np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
