"""The long-step simplex method on a dense tableau.

Residuals and coefficients are alike here: each is a variable whose cost has slope `low` below
zero and `high` above it. A *held* variable sits at zero, and the *moving* ones follow from those:
`edges[q, p]` is the change in moving variable `p` per unit of held variable `q`.
"""

import numpy as np

from dasf.solver.compiling import kernel

# The rows of the tables that describe the held and the moving variables.
NAME, LOW, HIGH, METRIC = 0, 1, 2, 3
VALUE, SIDE, SLOPE = 4, 5, 6  # moving only
GRADIENT, LENGTH = 4, 5  # held only
FIELDS = 7

# Slopes are of order 1 after scaling; one flatter than this is round-off.
FLAT = 1e-11
# Dividing by a smaller tableau entry would leave a basis that is singular but for round-off.
SMALLEST_PIVOT = 1e-10


@kernel
def descend(
    edges: np.ndarray,
    held: np.ndarray,
    moving: np.ndarray,
    limit: int,
    patience: float,
    rates: np.ndarray,
    order: np.ndarray,
) -> tuple[int, bool]:
    """Pivot in place until no edge is `patience` times as steep as the first, or `limit` times.

    Returns the number of pivots, and whether every edge taken had a lowest point.
    """
    for q in range(len(edges)):
        _update_edge(edges, q, 0.0, held, moving, rates)
    enough = 0.0
    for pivots in range(limit):
        q, direction, descent = _price(held)
        if q < 0 or descent * descent < enough * held[LENGTH, q]:
            return pivots, True
        if pivots == 0:
            enough = (patience * descent) ** 2 / held[LENGTH, q]
        count = _find_breakpoints(edges, q, direction, moving, rates, order)
        passed = _select_stop(edges, q, descent, moving, rates, order, count)
        if passed < 0:
            return pivots, False
        _step(edges, q, direction, held, moving, order, passed)
        _exchange(edges, q, order[passed], held, moving, rates)
    return limit, True


@kernel
def _price(held: np.ndarray) -> tuple[int, float, float]:
    """Return the steepest edge (or -1), the way to go along it, and the rate of descent."""
    best, direction, descent, steepest = -1, 0.0, 0.0, 0.0
    for q in range(held.shape[1]):
        up, down = -held[GRADIENT, q] - held[HIGH, q], held[GRADIENT, q] + held[LOW, q]
        rate = up if up > down else down
        if rate > FLAT and rate * rate > steepest * held[LENGTH, q]:
            best, direction, descent = q, 1.0 if up > down else -1.0, rate
            steepest = rate * rate / held[LENGTH, q]
    return best, direction, descent


@kernel
def _find_breakpoints(
    edges: np.ndarray,
    q: int,
    direction: float,
    moving: np.ndarray,
    rates: np.ndarray,
    order: np.ndarray,
) -> int:
    """List in `order` the variables that head for zero; `rates` gets 1 / the step to reach it."""
    for p in range(edges.shape[1]):
        speed = -direction * edges[q, p] * moving[SIDE, p]
        rates[p] = speed / (abs(moving[VALUE, p]) + 1e-30) if speed > SMALLEST_PIVOT else 0.0
    count = 0
    for p in range(edges.shape[1]):
        order[np.uint64(count)] = p
        count += rates[p] > 0
    return count


@kernel
def _select_stop(
    edges: np.ndarray,
    q: int,
    descent: float,
    moving: np.ndarray,
    rates: np.ndarray,
    order: np.ndarray,
    count: int,
) -> int:
    """Find by quickselect the place in `order` of the breakpoint where descent ends, or -1.

    The breakpoints that the step passes are left before that place.
    """
    start, stop = 0, count
    while start < stop:
        middle = (start + stop) >> 1
        split = order[middle]
        order[middle] = order[stop - 1]
        place, rise = start, 0.0
        for i in range(start, stop - 1):
            p = order[i]
            if rates[p] > rates[split]:
                rise += abs(edges[q, p]) * (moving[HIGH, p] - moving[LOW, p])
                order[i], order[place] = order[place], p
                place += 1
        order[stop - 1] = order[place]
        order[place] = split
        if descent - rise <= FLAT / 2:
            stop = place
            continue
        descent -= rise + abs(edges[q, split]) * (moving[HIGH, split] - moving[LOW, split])
        if descent <= FLAT / 2:
            return place
        start = place + 1
    return start - 1 if start < count and start > 0 else (0 if start < count else -1)


@kernel
def _step(
    edges: np.ndarray,
    q: int,
    direction: float,
    held: np.ndarray,
    moving: np.ndarray,
    order: np.ndarray,
    passed: int,
) -> None:
    """Move along edge `q` to the stop, whose variable swaps places with the released one."""
    stop = order[passed]
    step = direction * abs(moving[VALUE, stop] / edges[q, stop])
    for p in range(edges.shape[1]):
        moving[VALUE, p] += step * edges[q, p]
    for field in range(VALUE):
        held[field, q], moving[field, stop] = moving[field, stop], held[field, q]
    moving[VALUE, stop], moving[SIDE, stop] = step, -direction
    for i in range(passed + 1):
        p = order[i]
        moving[SIDE, p] = -moving[SIDE, p]
        moving[SLOPE, p] = moving[HIGH, p] if moving[SIDE, p] > 0 else moving[LOW, p]


@kernel
def _exchange(
    edges: np.ndarray, q: int, p: int, held: np.ndarray, moving: np.ndarray, pivot: np.ndarray
) -> None:
    """Rewrite the tableau now that places `q` and `p` have swapped variables."""
    reciprocal = 1 / edges[q, p]
    for i in range(edges.shape[1]):
        pivot[i] = edges[q, i] * reciprocal
        edges[q, i] = 0.0
    pivot[p] = reciprocal
    edges[q, p] = -1.0
    for j in range(len(edges)):
        factor = edges[j, p]
        edges[j, p] = 0.0
        _update_edge(edges, j, factor, held, moving, pivot)


@kernel
def _update_edge(
    edges: np.ndarray, q: int, factor: float, held: np.ndarray, moving: np.ndarray, by: np.ndarray
) -> None:
    """Subtract `factor * by` from edge `q`, and measure it in the same pass."""
    gradient, length = 0.0, held[METRIC, q]
    for p in range(edges.shape[1]):
        entry = edges[q, p] - factor * by[p]
        edges[q, p] = entry
        gradient += entry * moving[SLOPE, p]
        length += entry * entry * moving[METRIC, p]
    held[GRADIENT, q], held[LENGTH, q] = gradient, length + 1e-30
