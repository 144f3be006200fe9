"""The long-step simplex method on a dense tableau.

Residuals and coefficients are alike here: each is a variable whose cost has slope `LOW` below
zero and `HIGH` above it. A *held* variable sits at zero, and the *moving* ones follow from those:
`edges[q, p]` is the change in moving variable `p` per unit of held variable `q`.
"""

import math

import numpy as np

from dasf.solver.compiling import kernel, step

# The rows of the two tables that describe the held and the moving variables.
NAME, LOW, HIGH = 0, 1, 2
GRADIENT, LENGTH = 3, 4  # held: the slope that the moving variables give its edge; squared norm
VALUE, SIDE, SLOPE = 3, 4, 5  # moving: SIDE is the sign of VALUE, and picks SLOPE
SCRATCH = 6
FIELDS = 7

# Slopes are of order 1 after scaling; one flatter than this is round-off.
FLAT = 1e-13
# Dividing by a smaller tableau entry would leave a basis that is singular but for round-off.
SMALLEST_PIVOT = 1e-10
# Breakpoints are sought this many times as far as the last step went, then wider if need be.
LOOK_AHEAD = 4.0
# Margins are of order 1, so a search this wide may as well take in every breakpoint.
FAR = 1e3


@kernel
def descend(
    edges: np.ndarray,
    held: np.ndarray,
    moving: np.ndarray,
    limit: int,
    patience: float,
    noise: float,
    order: np.ndarray,
) -> int:
    """Pivot in place until no edge is `patience` times as steep as the first, or `limit` times.

    An edge less steep than `noise` is never taken. `order` is room for a list of the moving
    variables. Returns the number of pivots.
    """
    scratch, stop = moving[SCRATCH], np.intp(-1)
    enough, distance = noise, 1.0
    for pivots in range(limit):
        _update_edges(edges, held, moving, scratch, stop)
        q, direction, descent = _price(held)
        length = math.sqrt(held[LENGTH, q])
        if descent <= enough * length:
            return pivots
        if pivots == 0 and patience * descent > noise * length:
            enough = patience * descent / length

        _time_breakpoints(edges, q, direction, moving, scratch)
        horizon, passed = LOOK_AHEAD * distance / length, -1
        while passed < 0:
            count = _list_breakpoints(scratch, horizon, order)
            passed = _select_stop(edges, q, descent, moving, scratch, order, count)
            if passed < 0 and horizon == np.inf:  # no lowest point: the sample is too small
                return pivots
            horizon = horizon * LOOK_AHEAD**2 if 0 < horizon < FAR else np.inf

        stop = np.intp(order[passed])
        distance = scratch[stop] * length
        _move(edges, q, direction, scratch[stop], held, moving, order, passed)
        _take_pivot(edges, q, stop, scratch)
    return limit


@step
def _price(held: np.ndarray) -> tuple[int, float, float]:
    """Return the steepest edge, the way to go along it, and the rate of descent (0 if none)."""
    best, direction, descent, steepest = 0, 0.0, 0.0, 0.0
    for q in range(held.shape[1]):
        up, down = -held[GRADIENT, q] - held[HIGH, q], held[GRADIENT, q] + held[LOW, q]
        rate = up if up > down else down
        if rate * abs(rate) > steepest * held[LENGTH, q] and rate > FLAT:
            best, direction, descent = q, 1.0 if up > down else -1.0, rate
            steepest = rate * rate / held[LENGTH, q]
    return best, direction, descent


@step
def _time_breakpoints(
    edges: np.ndarray, q: int, direction: float, moving: np.ndarray, times: np.ndarray
) -> None:
    """Find how long a step takes each moving variable to zero; infinity if it heads away."""
    real = edges.dtype.type
    for p in range(edges.shape[1]):
        speed = real(-direction) * edges[q, p] * moving[SIDE, p]
        time = abs(moving[VALUE, p]) / speed
        times[p] = time if speed > real(SMALLEST_PIVOT) else real(np.inf)


@step
def _list_breakpoints(times: np.ndarray, horizon: float, order: np.ndarray) -> int:
    """List in `order` the breakpoints before `horizon`, and count them."""
    count = 0
    for p in range(len(times)):
        if times[p] < horizon:
            order[count] = p
            count += 1
    return count


@step
def _select_stop(
    edges: np.ndarray,
    q: int,
    descent: float,
    moving: np.ndarray,
    times: np.ndarray,
    order: np.ndarray,
    count: int,
) -> int:
    """Find by quickselect the place in `order` of the breakpoint where descent ends, or -1.

    The breakpoints that the step passes are left before that place.
    """
    start, end = 0, count
    while start < end:
        middle = (start + end) >> 1
        split = order[middle]
        order[middle] = order[end - 1]
        place, rise = start, 0.0
        for i in range(start, end - 1):
            p = order[i]
            sooner = times[p] < times[split]
            order[i], order[place] = order[place], p
            rise += sooner * abs(edges[q, p]) * (moving[HIGH, p] - moving[LOW, p])
            place += sooner
        order[end - 1] = order[place]
        order[place] = split
        if descent - rise <= FLAT / 2:
            end = place
            continue
        descent -= rise + abs(edges[q, split]) * (moving[HIGH, split] - moving[LOW, split])
        if descent <= FLAT / 2:
            return place
        start = place + 1
    return end if end < count else -1


@step
def _move(
    edges: np.ndarray,
    q: int,
    direction: float,
    time: float,
    held: np.ndarray,
    moving: np.ndarray,
    order: np.ndarray,
    passed: int,
) -> None:
    """Go along edge `q` to the stop, whose variable swaps places with the released one."""
    stop, amount = order[passed], edges.dtype.type(direction * time)
    for i in range(edges.shape[1]):
        moving[VALUE, i] += amount * edges[q, i]
    for field in range(VALUE):
        held[field, q], moving[field, stop] = moving[field, stop], held[field, q]
    # The released variable leaves zero as if it had crossed it, like those that were passed.
    moving[VALUE, stop], moving[SIDE, stop] = amount, -direction
    for i in range(passed + 1):
        p = order[i]
        moving[SIDE, p] = -moving[SIDE, p]
        moving[SLOPE, p] = moving[HIGH if moving[SIDE, p] > 0 else LOW, p]


@step
def _take_pivot(edges: np.ndarray, q: int, p: int, pivot: np.ndarray) -> None:
    """Write the new edge `q` to `pivot`, and leave what `_update_edges` will turn into a copy."""
    reciprocal = edges.dtype.type(1) / edges[q, p]
    for i in range(edges.shape[1]):
        pivot[i] = edges[q, i] * reciprocal
        edges[q, i] = 0.0
    pivot[p] = reciprocal
    edges[q, p] = -1.0


@step
def _update_edges(
    edges: np.ndarray, held: np.ndarray, moving: np.ndarray, pivot: np.ndarray, p: int
) -> None:
    """Eliminate place `p` (if not -1) from each edge, and measure the edge in the same pass."""
    real = edges.dtype.type
    for q in range(len(edges)):
        factor, gradient, length = real(0), real(0), real(1)
        if p >= 0:
            factor, edges[q, p] = edges[q, p], real(0)
        for i in range(edges.shape[1]):
            entry = edges[q, i] - factor * pivot[i]
            edges[q, i] = entry
            gradient += entry * moving[SLOPE, i]
            length += entry * entry
        held[GRADIENT, q], held[LENGTH, q] = gradient, length
