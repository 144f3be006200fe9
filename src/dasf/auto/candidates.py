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
    K = ridge.kernel(distances, name[1])
    space, judge = Space.given_source(K, batch), Judge(K, batch)
    labellings = [
        self_training.self_train(space, (1 - mixed) * batch.prior + mixed * mixture, first, last)
        for mixed, first, last in BETS
    ]
    return [Candidate(name, beliefs, judge.merit(beliefs.argmax(axis=1))) for beliefs in labellings]


def weigh(candidates: list[Candidate], batch: Batch) -> np.ndarray:
    """The share of each candidate in the average."""
    return ridge.shares([candidate.merit for candidate in candidates], MERIT_STEP)


class Judge:
    """The paper's reverse validation in one space, with ridge as the reverse classifier."""

    def __init__(self, K: np.ndarray, batch: Batch) -> None:
        n = batch.n_source
        self.batch, self.links, target = batch, K[:n, n:], K[n:, n:]
        self.root = ridge.inverse_root(target, ridge.RIDGE * ridge.variance(target))

    def merit(self, labels: np.ndarray) -> float:
        """Learn from the target's `labels`, and score that on the source and on the target."""
        on_source, on_target = self.predictions(labels)
        n_classes = self.batch.n_classes
        source_score = ridge.macro_f(self.batch.y_source, on_source, n_classes)
        return source_score + ridge.macro_f(labels, on_target, n_classes)

    def predictions(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The reverse classifier's labels for the source, and leave-one-out for the target."""
        targets = ridge.one_hot(labels, self.batch.n_classes)
        centre = targets.mean(axis=0)
        weights, errors = ridge.solve(self.root, targets - centre)
        scores = (self.links @ weights).astype(float)
        spread = self_training.FIRST_TEMPERATURE * scores.std() + 1e-12
        # The source's proportions are known, so an offset between the domains costs nothing here.
        on_source = self_training.pull(softmax(scores / spread, axis=1), self.batch.prior, 0.9)
        return on_source.argmax(axis=1), (targets - centre / 2 - errors).argmax(axis=1)
