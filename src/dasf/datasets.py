"""Shifts to try methods on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.datasets import make_moons
from sklearn.utils import check_random_state

__all__ = ["Shift", "make_rotated_moons"]

# The middle of scikit-learn's two moons, about which they are symmetric.
MOONS_CENTRE = (0.5, 0.25)


@dataclass(frozen=True, eq=False)
class Shift:
    """A labelled source, and a target whose labels are for scoring.

    Attributes
    ----------
    X_source, y_source, X_target, y_target : ndarray
    """

    X_source: np.ndarray
    y_source: np.ndarray
    X_target: np.ndarray
    y_target: np.ndarray


def make_rotated_moons(
    degrees: float,
    *,
    n_source: int = 300,
    n_target: int = 300,
    noise: float = 0.1,
    random_state: Any = None,
) -> Shift:
    """Draw two interleaved moons, and a second sample of them turned about their centre.

    Parameters
    ----------
    degrees : float
        How far the target is turned, anticlockwise.
    n_source, n_target : int, default=300
        Rows in each domain, half from each class.
    noise : float, default=0.1
        The standard deviation of the Gaussian noise on each point.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    Shift
    """
    state = check_random_state(random_state)
    X_source, y_source = make_moons(n_source, noise=noise, random_state=state)
    X_target, y_target = make_moons(n_target, noise=noise, random_state=state)
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turned = (X_target - MOONS_CENTRE) @ np.array([[cos, sin], [-sin, cos]])
    return Shift(X_source - MOONS_CENTRE, y_source, turned, y_target)
