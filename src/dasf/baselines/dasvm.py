"""The domain adaptation SVM of Bruzzone and Marconcini (2010), and its circular validation."""

from dataclasses import replace
from math import ceil

import numpy as np

from dasf.baselines.machine import (
    KernelProblem,
    Machine,
    Method,
    accuracy,
    one_against_rest,
    scores_of,
    supervised,
    train,
)
from dasf.core.model import best_class

# C* / C: a new self-label is a guess, so it starts cheap to violate. Much lower, and the machine
# underfits as the source's cost falls to it, and gives every row one label.
FIRST_COST = 0.1

# tau: a self-label that has never flipped ends up worth half a true one.
LAST_COST = 0.5

# beta: the share of the target that may still be changing when the rounds stop.
SETTLED = 0.03

# Labels can flip for ever, so stop at this multiple of the rounds that the hand-over should take.
PATIENCE = 3


def domain_adaptation_svm(problem: KernelProblem, C: float, step: float) -> Machine:
    """Replace the source by self-labelled pool rows, a share `step` of each side a round."""
    machine = first = supervised(problem, C)
    signs, source, pool = problem.y.copy(), problem.source, problem.pool
    if len(pool) == 0 or not machine.coef.any():
        return machine
    rounds = ceil(1 / step)
    quota = {s: ceil(step * len(pool) * np.mean(signs[source] == s)) for s in (-1, 1)}
    exchange_rate = len(source) / len(pool)
    side_weights = np.array([problem.side_weight(-1), problem.side_weight(1)])
    age = np.zeros(len(signs), dtype=int)  # the rounds for which a row has kept its self-label

    for done in range(1, PATIENCE * rounds + 1):
        scores = machine.scores
        flipped = (age > 0) & (signs * scores < 0)
        waiting = pool[(age[pool] == 0) & (np.abs(scores[pool]) < 1)]
        if len(source) == 0 and max(len(waiting), flipped.sum()) <= SETTLED * len(pool):
            break
        age = np.where(flipped, 0, age + (age > 0))
        for side in (-1, 1):
            added = farthest(waiting[side * scores[waiting] > 0], side * scores, quota[side])
            age[added], signs[added] = 1, side
            count = ceil(exchange_rate * (len(added) or quota[side]))
            dropped = farthest(source[signs[source] == side], side * scores, count)
            source = np.setdiff1d(source, dropped, assume_unique=True)

        costs = (age > 0) * ramp(FIRST_COST, LAST_COST, (age - 1) / rounds)
        costs *= side_weights[1 * (signs > 0)]
        costs[source] = ramp(1, FIRST_COST, done / rounds) * problem.weights[source]
        costs[problem.anchors] = problem.weights[problem.anchors]
        if len(np.unique(signs[costs > 0])) < 2:  # no target row took one side over
            return first
        machine = train(problem.kernel, signs, C * costs)
    return machine


def farthest(rows: np.ndarray, margins: np.ndarray, count: int) -> np.ndarray:
    """The `count` of `rows` that lie farthest from the boundary."""
    return rows[np.argsort(-margins[rows], kind="stable")[:count]]


def ramp(first: float, last: float, progress: np.ndarray | float) -> np.ndarray:
    """A cost that moves quadratically from `first` to `last` as `progress` goes from 0 to 1."""
    return first + (last - first) * np.minimum(progress, 1) ** 2


def circular_accuracy(
    method: Method, problem: KernelProblem, machines: list[Machine], n_jobs: int | None = None
) -> float:
    """Adapt back from the target as `machines` label it, and score the result on the source."""
    y, class_weight = problem.y.copy(), np.zeros(problem.n_classes)
    class_weight[y[problem.source]] = problem.weights[problem.source]
    y[problem.pool] = best_class(scores_of(machines))[problem.pool]
    truth, y[problem.source] = y[problem.source], 0
    weights = class_weight[y]
    weights[problem.source] = 0
    target = np.concatenate([problem.anchors, problem.pool])
    reverse = replace(
        problem, y=y, weights=weights, source=target, anchors=target[:0], pool=problem.source
    )
    back = one_against_rest(method, reverse, n_jobs, "Circular validation")
    return accuracy(scores_of(back)[problem.source], truth, problem.weights[problem.source])
