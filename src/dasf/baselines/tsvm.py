"""The transductive SVM of Joachims (1999)."""

from collections.abc import Iterator

import numpy as np

from dasf.baselines.machine import TOLERANCE, KernelProblem, Machine, supervised, train

# The target's first cost, as a share of its last: too small to move the boundary.
FIRST_COST = 1e-5

# Joachims doubles the cost. Quadrupling it needs half as many machines.
GROWTH = 4.0

# Each sweep lowers the objective, so this only guards against cycling on round-off.
MAX_SWEEPS = 50


def transductive_svm(problem: KernelProblem, C: float, target_C: float) -> Machine:
    """Minimise the SVM's objective over the pool's labels too, in the labelled rows' proportion."""
    machine, pool = supervised(problem, C), problem.pool
    if len(pool) == 0:
        return machine
    share = float(np.mean(problem.y[problem.labelled] > 0))
    signs, costs = problem.y.copy(), C * problem.weights
    signs[pool] = -1
    signs[pool[np.argsort(-machine.scores[pool], kind="stable")[: round(share * len(pool))]]] = 1

    side_costs = target_C * np.array([problem.side_weight(-1), problem.side_weight(1)])
    for fractions in cost_schedule(share):
        for _ in range(MAX_SWEEPS):
            costs[pool] = (fractions * side_costs)[1 * (signs[pool] > 0)]
            machine = train(problem.kernel, signs, costs)
            swapped = pool[swaps(machine.scores[pool], signs[pool])]
            if len(swapped) == 0:
                break
            signs[swapped] *= -1
    return machine


def cost_schedule(share: float) -> Iterator[np.ndarray]:
    """The negative and positive target rows' costs, as fractions that rise to 1."""
    fractions = np.minimum(FIRST_COST * np.array([1, share / (1 - share)]), 1)
    yield fractions
    while fractions.min() < 1:
        fractions = np.minimum(GROWTH * fractions, 1)
        yield fractions


def swaps(scores: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """The rows of all disjoint pairs of opposite sign whose slacks are positive and sum to over 2.

    Exchanging the labels of any such pair lowers the objective, so they can all go at once.
    """
    slack = 1 - signs * scores
    worst = np.argsort(-slack, kind="stable")[: np.count_nonzero(slack > 0)]
    positive, negative = worst[signs[worst] > 0], worst[signs[worst] < 0]
    n_pairs = min(len(positive), len(negative))
    pairs = np.column_stack([positive[:n_pairs], negative[:n_pairs]])
    return pairs[slack[pairs].sum(axis=1) > 2 + 2 * TOLERANCE].ravel()
