"""Candidate labellings of the target, weighed by reverse validation."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from dasf.auto import ridge, self_training
from dasf.auto.batches import Batch
from dasf.auto.self_training import Space

VIEWS = ("given", "centred", "whitened")

# A nearly linear kernel, and one that follows clusters.
SHARPNESSES = (0.5, 2.0)

# Class proportions cannot be read off a shifted target, so candidates make three bets. Each is the
# weight of the nearest mixture in the prior, and the pull to that prior at first and at last.
BETS = ((0.0, 0.7, 0.7), (0.0, 0.9, 0.3), (0.5, 0.7, 0.7))

# A candidate's weight grows by e with each 5 points of F-measure: validation is too noisy to pick.
MERIT_STEP = 0.05

# The source's proportions are known, so the reverse classifier is held close to them.
REVERSE_PULL = 0.9

# Beliefs are overconfident, so a target label counts as half an observation, which any candidate
# might miss one time in five.
LABEL_WEIGHT, SLIP = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class Candidate:
    """One labelling. `merit` is the sum of two F-measures, so it mirrors the estimate of nu."""

    space: tuple[str, float]
    beliefs: np.ndarray
    merit: float


def all_spaces() -> list[tuple[str, float]]:
    """Each view with each sharpness."""
    return list(product(VIEWS, SHARPNESSES))


def propose(
    batch: Batch, distances: np.ndarray, name: tuple[str, float], mixture: np.ndarray
) -> list[Candidate]:
    """Self-train under each bet in the space `name`, whose view has these `distances`."""
    K, n = ridge.kernel(distances, name[1]), batch.n_source
    space = Space.given_source(K, batch)
    reverse = ridge.inverse_root(K[n:, n:], ridge.RIDGE * ridge.variance(K[n:, n:]))
    found = []
    for mixed, first, last in BETS:
        prior = (1 - mixed) * batch.prior + mixed * mixture
        beliefs = self_training.self_train(space, prior, first, last)
        merit = _merit(K[:n, n:], reverse, batch, beliefs.argmax(axis=1))
        found.append(Candidate(name, beliefs, merit))
    return found


def weigh(candidates: list[Candidate], batch: Batch) -> np.ndarray:
    """The share of each candidate in the average, by its merit and by any target labels."""
    known, labels = batch.known, batch.y_target[batch.known]
    logs = []
    for candidate in candidates:
        chances = (1 - SLIP) * candidate.beliefs[known, labels] + SLIP / batch.n_classes
        logs.append(candidate.merit / MERIT_STEP + LABEL_WEIGHT * np.log(chances).sum())
    return softmax(logs)


def _merit(links: np.ndarray, root: np.ndarray, batch: Batch, labels: np.ndarray) -> float:
    """The paper's reverse validation. The reverse classifier is ridge on the target's `labels`.

    It is scored on the source, and by leave-one-out on the target.
    """
    targets = ridge.one_hot(labels, batch.n_classes)
    centre = targets.mean(axis=0)
    weights, errors = ridge.solve(root, targets - centre)
    on_source = self_training.first_beliefs(links @ weights, batch.prior, REVERSE_PULL)
    source_score = ridge.macro_f(batch.y_source, on_source.argmax(axis=1), batch.n_classes)
    on_target = targets - centre / 2 - errors
    return source_score + ridge.macro_f(labels, on_target.argmax(axis=1), batch.n_classes)
