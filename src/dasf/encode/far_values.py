"""Find a minority of numbers that lie far from the rest, such as codes for no value.

Values are sorted by their distance from the source's median. Those beyond a jump in that distance
are far, if the long tail of a real measurement would seldom jump so much. No value is erased: a 99
may be a code or a reading, and only the user knows which.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dasf.core.rows import FEWEST_ROWS

# Fewer values than this do not show which are usual.
FEWEST_VALUES = 20

# The least jump in distance. The source's must be larger, since its rows have labels to learn from.
LEAST_JUMP, LEAST_SOURCE_JUMP = 2.5, 5.0

# In a Pareto tail of index 2, k values lie beyond a jump of r with the chance r ** (-2 * k). So one
# value must jump 20 times, two values 4.5 times, and five or more only the least.
CHANCE = 1 / 400

# A side is a long tail if it reaches this many times as far as the other. Its index is then taken
# to be 1, so it must jump by the square.
LONG_TAIL = 3.0

# A jump also spans over this share of the range, and this many of the usual steps between values.
# A logarithm magnifies the steps between small counts, so needs more of them.
LEAST_RANGE, LEAST_STEPS, LEAST_LOG_STEPS = 0.1, 2, 5


@dataclass(frozen=True, eq=False)
class FarValues:
    """The far values of one column in the sources and the target, which is last."""

    masks: list[np.ndarray]  # the far cells of each table
    codes: np.ndarray  # the far values that several source rows repeat, which a model can learn
    unfamiliar: np.ndarray  # the target's far cells that are not among those codes
    limits: tuple[float, float]  # a later value outside these is unfamiliar


def find_far_values(
    parts: list[np.ndarray], least_jump: float = LEAST_JUMP, source_jump: float = LEAST_SOURCE_JUMP
) -> FarValues:
    """Check the values of each table, in which NaN is an empty cell. The target is last."""
    source, target = np.concatenate(parts[:-1]), parts[-1]
    in_source = _beyond_jump(source, None, max(source_jump, least_jump))
    values, counts = np.unique(source[in_source], return_counts=True)
    codes = values[counts >= FEWEST_ROWS]
    # Both domains may have a second cluster of real values, as a hormone has in pregnancy.
    scattered = source[in_source & ~np.isin(source, codes)]
    if len(scattered) >= max(FEWEST_ROWS, np.sum(in_source) / 2):
        among = (scattered.min() <= target) & (target <= scattered.max())
        if among.any() or len(target) < FEWEST_VALUES:
            in_source, codes = np.zeros_like(in_source), codes[:0]
    is_code = np.isin(target, codes)
    in_target = _beyond_jump(np.where(is_code, np.nan, target), source[~in_source], least_jump)

    low, high = _limits(np.r_[source[~in_source], target[~in_target & ~is_code]], least_jump)
    strange, middle = target[in_target], np.nanmedian(source[~in_source]) if in_target.any() else 0
    # The limits stop just short of the target's own far values, and take in the codes.
    low = max(low, strange[strange < middle].max(initial=-np.inf) * 0.999 + middle * 0.001)
    high = min(high, strange[strange > middle].min(initial=np.inf) * 0.999 + middle * 0.001)
    limits = -np.inf if (codes < low).any() else low, np.inf if (codes > high).any() else high
    masks = np.split(in_source, np.cumsum([len(part) for part in parts[:-2]], dtype=int))
    return FarValues([*masks, in_target | is_code], codes, in_target, limits)


def _beyond_jump(values: np.ndarray, usual: np.ndarray | None, least_jump: float) -> np.ndarray:
    """Mark the minority of `values` that lie far from the others, and from any `usual` ones."""
    is_far, rows = np.zeros(len(values), dtype=bool), np.flatnonzero(~np.isnan(values))
    reference = values[rows] if usual is None else usual[~np.isnan(usual)]
    if len(reference) < FEWEST_VALUES or (step := _usual_step(reference)) == 0:
        return is_far
    pooled = values[rows] if usual is None else np.r_[values[rows], reference]
    median, n_beyond = _centre(reference), np.arange(len(pooled) - 1, 0, -1)
    # Beside many different values, a single one may be a code even if most rows have it. Its jump
    # is squared too.
    is_varied = len(np.unique(reference)) >= FEWEST_VALUES
    needed = np.maximum(least_jump, CHANCE ** (-0.5 / n_beyond))
    for knee in _knees(reference, allow_negative=usual is None):
        distances = np.abs(_scaled(pooled, knee) - _scaled(median, knee))
        order = np.argsort(distances)
        distances, ordered = distances[order], pooled[order]
        low, high = np.minimum.accumulate(ordered)[:-1], np.maximum.accumulate(ordered)[:-1]
        gaps = np.maximum(low - ordered[1:], ordered[1:] - high)
        in_tail = (knee is None) & _is_long_tail(ordered[1:], median, low, high)
        is_majority = n_beyond >= len(rows) / 2
        jumps = distances[1:] / np.where(in_tail | is_majority, needed**2, needed) >= distances[:-1]
        jumps &= (high > low) & (gaps > _least_gap(step, high - low, knee))
        is_one_value = np.cumsum(np.r_[np.diff(ordered[1:]) != 0, False][::-1])[::-1] == 0
        jumps &= ~is_majority | (is_one_value & is_varied)
        jumps[: np.flatnonzero(order >= len(rows)).max(initial=0)] = False  # no usual value is far
        if jumps.any():
            is_far[rows[order[jumps.argmax() + 1 :]]] = True
    return is_far


def _limits(usual: np.ndarray, jump: float) -> tuple[float, float]:
    """Return the lowest and highest values that are within a `jump` of the `usual` ones."""
    usual, lows, highs = usual[~np.isnan(usual)], [], []
    if len(usual) < FEWEST_VALUES or len(np.unique(usual)) < 2:
        return -np.inf, np.inf
    median, least, greatest, step = _centre(usual), usual.min(), usual.max(), _usual_step(usual)
    sides = np.array([-np.inf, np.inf])
    for knee in _knees(usual, allow_negative=False):
        centre = _scaled(median, knee)
        radius = np.abs(_scaled(usual, knee) - centre).max()
        in_tail = (knee is None) & _is_long_tail(sides, median, least, greatest)
        ends = centre + np.sign(sides) * radius * np.where(in_tail, jump**2, jump)
        low, high = ends if knee is None else knee * np.sinh(ends.clip(-300, 300))
        # A little more, so that a value at exactly the least gap is still within the limits.
        gap = 1.01 * _least_gap(step, greatest - least, knee)
        lows.append(min(low, least - gap))
        highs.append(max(high, greatest + gap))
    return max(lows), min(highs)


def _centre(values: np.ndarray) -> float:
    """Return the median, but of the distinct values if most rows have one of many."""
    distinct, counts = np.unique(values, return_counts=True)
    is_swamped = counts.max() >= len(values) / 2 and len(distinct) >= FEWEST_VALUES
    return float(np.median(distinct if is_swamped else values))


def _is_long_tail(values: np.ndarray, median: Any, low: Any, high: Any) -> np.ndarray:
    """Return whether each value is on the side where the range from `low` to `high` is long."""
    above, below = high - median, median - low
    return np.where(values > median, above > LONG_TAIL * below, below > LONG_TAIL * above)


def _least_gap(step: float, spread: Any, knee: float | None) -> Any:
    steps = LEAST_STEPS if knee is None else LEAST_LOG_STEPS
    return np.maximum(steps * step, LEAST_RANGE * spread)


def _knees(values: np.ndarray, *, allow_negative: bool) -> list[float | None]:
    """List the scales to measure on: the linear one, and a log-like one for positive values.

    An age of -9, or a dose in grams among milligrams, is far only on the second.
    """
    is_positive = _centre(values) > 0 if allow_negative else values.min() >= 0
    return [None, values[values > 0].min() / 10] if is_positive else [None]


def _scaled(values: np.ndarray | float, knee: float | None) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.asarray(values if knee is None else np.arcsinh(values / knee))


def _usual_step(values: np.ndarray) -> float:
    """Return the median gap between neighbouring distinct values, or 0 for a constant."""
    steps = np.diff(np.unique(values))
    return float(np.quantile(steps, 0.5, method="lower")) if len(steps) else 0.0
