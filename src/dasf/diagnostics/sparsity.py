"""Lemma 1: far domains force sparse models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dasf.diagnostics.inputs import check_spaces
from dasf.estimators.parameters import check_number
from dasf.paper.pairs import check_pairs


@dataclass(frozen=True)
class SparsityBound:
    """Lemma 1.

    Attributes
    ----------
    deviation : float
        B_R: the least, over landmarks, of the largest gap between the two rows of a pair.
    norm_limit : float
        ``1 / (beta * B_R + lambda)``, which the 1-norm of an optimal alpha cannot exceed.
    """

    deviation: float
    norm_limit: float


def sparsity_bound(
    source: Any, target: Any, pairs: Any, *, penalty: float, pair_penalty: float
) -> SparsityBound:
    """Compute B_R and the limit that Lemma 1 puts on a solution of Problem (3).

    Parameters
    ----------
    source, target : array-like of shape (n_rows, n_landmarks)
        Both domains in the projection space.
    pairs : array-like of int of shape (n_pairs, 2)
        A source row and a target row.
    penalty, pair_penalty : float
        Lambda and beta.

    Returns
    -------
    SparsityBound
    """
    check_number("penalty", penalty)
    check_number("pair_penalty", pair_penalty, zero=True)
    source, target = check_spaces(source, target)
    if source.shape[1] == 0:
        raise ValueError("The space has no landmarks.")
    rows, partners = check_pairs(pairs, len(source), len(target)).T
    deviation = float(np.abs(source[rows] - target[partners]).max(axis=0).min())
    return SparsityBound(deviation, 1 / (pair_penalty * deviation + penalty))
