"""Candidate labellings of the target, weighed by reverse validation."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

from dasf.auto import ridge, self_training
from dasf.auto.batches import Batch
from dasf.auto.self_training import TargetRidge
from dasf.core.metrics import class_f

VIEWS = ("given", "centred", "whitened")

# A nearly linear kernel, and one that follows clusters.
SHARPNESSES = (0.5, 2.0)

# Class proportions cannot be read off a shifted target, so three priors are tried. Each has the
# weight of the nearest mixture in the prior, and the pull to that prior at first and at last.
PRIORS = ((0.0, 0.7, 0.7), (0.0, 0.9, 0.3), (0.5, 0.7, 0.7))

# A candidate's weight grows by e with each 5 points of F-measure: validation is too noisy to pick.
SCORE_STEP = 0.05

# The source's proportions are known, so the reverse classifier is held close to them.
REVERSE_PULL = 0.9

# Beliefs are overconfident, so a target label counts as half an observation, which any candidate
# might miss one time in five.
LABEL_WEIGHT, SLIP = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class Candidate:
    """One labelling. `score` is the sum of two F-measures, so it mirrors the estimate of nu."""

    space: tuple[str, float]
    beliefs: np.ndarray
    score: float


def all_spaces() -> list[tuple[str, float]]:
    """Each view with each sharpness."""
    return list(product(VIEWS, SHARPNESSES))


def propose(
    batch: Batch, distances: np.ndarray, name: tuple[str, float], mixture: np.ndarray
) -> list[Candidate]:
    """Self-train with each class prior in the space `name`, whose view has these `distances`."""
    K, n = ridge.kernel(distances, name[1]), batch.n_source
    space = TargetRidge.given_source(K, batch)
    reverse = ridge.classifier_root(K[n:, n:])
    found = []
    for mixed, first, last in PRIORS:
        prior = (1 - mixed) * batch.prior + mixed * mixture
        beliefs = self_training.self_train(space, prior, first, last)
        score = _validation_score(K[:n, n:], reverse, batch, beliefs.argmax(axis=1))
        found.append(Candidate(name, beliefs, score))
    return found


def weigh(candidates: list[Candidate], batch: Batch) -> np.ndarray:
    """The share of each candidate in the average, by its score and by any target labels."""
    known, labels = batch.known, batch.y_target[batch.known]
    logs = []
    for candidate in candidates:
        chances = (1 - SLIP) * candidate.beliefs[known, labels] + SLIP / batch.n_classes
        logs.append(candidate.score / SCORE_STEP + LABEL_WEIGHT * np.log(chances).sum())
    return softmax(logs)


def _validation_score(
    links: np.ndarray, root: np.ndarray, batch: Batch, labels: np.ndarray
) -> float:
    """The paper's reverse validation. The reverse classifier is ridge on the target's `labels`.

    It is scored on the source, and by leave-one-out on the target.
    """
    n_classes = batch.n_classes
    weights, held_out = ridge.fit_labels(root, labels, n_classes)
    on_source = self_training.first_beliefs(links @ weights, batch.prior, REVERSE_PULL)
    on_target = held_out + np.bincount(labels, minlength=n_classes) / (2 * len(labels))
    # The means are over all classes, so that a labelling pays for each one that it loses.
    pairs = (batch.y_source, on_source), (labels, on_target)
    return sum(class_f(y, scores.argmax(axis=1), n_classes).mean() for y, scores in pairs)
