"""Whether the target's mean moved because the instrument changed, or because the rows did.

Other people or samples move along the directions in which the source already varies. Another
instrument also moves in those in which it hardly does, as when each wavelength of a spectrum gets
an offset of its own. Only then are the means aligned.
"""

from dataclasses import dataclass

import numpy as np

from dasf.auto.settings import Settings
from dasf.core.rows import Rows, sample


@dataclass(frozen=True, eq=False)
class Alignment:
    """The target's mean less the source's, and the weight of the case for taking it away."""

    offset: np.ndarray
    trust: float


def weigh_alignment(
    source: Rows,
    target: Rows,
    columns: np.ndarray,
    slopes: np.ndarray,
    settings: Settings,
    rng: np.random.Generator,
) -> Alignment | None:
    """Judge the continuous `columns`, given a linear model's `slopes`. None if none can be."""
    if len(columns) == 0 or min(source.shape[0], target.shape[0]) < 2 * settings.group_rows:
        return None
    offset = np.zeros(len(slopes))
    offset[columns] = (target.mean(axis=0, dtype=float) - source.mean(axis=0, dtype=float))[columns]
    some = [X[sample(len(X), settings.subsample_rows, rng)][:, columns] for X in (source, target)]
    within = np.vstack([X - X.mean(axis=0, dtype=float) for X in some])
    spread = within.std(axis=0) + 1e-6
    _, sizes, axes = np.linalg.svd(within / spread, full_matrices=False)
    moves = offset[columns] / spread
    # In standard deviations, with a floor for directions that only round-off moves.
    deviations = sizes / np.sqrt(len(within)) + 1e-4
    along = axes @ moves / deviations
    # The same for each column, from where the others predict it. One that has moved as far by
    # itself may only continue a trend.
    given_others = axes.T @ (along / deviations) / np.sqrt(deviations**-2 @ axes**2 + 1)
    both = np.abs(along), np.abs(given_others) / np.maximum(np.abs(moves), 1)
    ratio = min(np.quantile(each, 0.5, method="lower") for each in both)
    trust = np.interp(ratio, settings.instrument_ratio, (0, 1))
    # Aligning also erases any real change in the outcome, which a change in its spread gives away.
    narrow, wide = sorted(np.std(X @ slopes) + 1e-12 for X in (source, target))
    trust *= np.interp(wide / narrow, settings.spread_ratio, (1, 0))
    return Alignment(offset, float(trust))
