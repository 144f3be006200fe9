"""Self-training in one space, in which no row confirms its own label."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from dasf.auto import ridge
from dasf.auto.batches import Batch

# Each round trains on a sixth more of each class; the last repeats the whole.
SHARES = (1 / 6, 2 / 6, 3 / 6, 4 / 6, 5 / 6, 1, 1)

# A lead of this much in ridge score, on labels of 0 and 1, is a factor e in belief.
TEMPERATURE = 0.1

# Scores across a shift are faint, so the first are judged against their own spread instead.
FIRST_TEMPERATURE = 0.3


@dataclass(frozen=True, eq=False)
class TargetRidge:
    """Ridge regression on the source, ready to take in target rows.

    Seen as a Gaussian process, it has a `mean` and a `covariance` on the target. Training on some
    target rows as well then needs only their block of the covariance.
    """

    mean: np.ndarray
    covariance: np.ndarray
    noise: float
    root: np.ndarray  # `inverse_root` of the whole covariance
    centre: np.ndarray  # subtracted from one-hot labels

    @classmethod
    def given_source(cls, K: np.ndarray, batch: Batch) -> "TargetRidge":
        """Condition the kernel `K` on the batch's source rows."""
        n, noise = batch.n_source, ridge.RIDGE * ridge.variance(K)
        source_root = ridge.inverse_root(K[:n, :n], noise / batch.weights)
        targets = ridge.one_hot(batch.y_source, batch.n_classes) - batch.prior
        link = source_root @ K[:n, n:]
        mean = link.T @ (source_root @ targets.astype(np.float32))
        covariance = K[n:, n:] - link.T @ link
        return cls(mean, covariance, noise, ridge.inverse_root(covariance, noise), batch.prior)

    def scores(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Score the target after training on some `rows` too, each left out of its own score."""
        targets = ridge.one_hot(labels, len(self.centre)) - self.centre
        if len(rows) == len(self.mean):
            return targets - ridge.solve(self.root, targets - self.mean)[1]
        links = self.covariance[rows]
        root = ridge.inverse_root(links[:, rows], self.noise)
        weights, errors = ridge.solve(root, targets - self.mean[rows])
        scores = self.mean + (weights.T @ links).T
        scores[rows] = targets - errors
        return scores

    def beliefs(self, rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """`scores` as class beliefs."""
        # Centred scores favour rare classes and plain ones neglect them; the F-measure wants both.
        return softmax((self.scores(rows, labels) + self.centre / 2) / TEMPERATURE, axis=1)


def self_train(
    space: TargetRidge, prior: np.ndarray, first_pull: float, last_pull: float
) -> np.ndarray:
    """Class beliefs for the target, pulled towards the proportions `prior` in every round."""
    beliefs = first_beliefs(space.mean, prior, first_pull)
    for share in SHARES:
        rows = most_confident(beliefs, share)
        beliefs = space.beliefs(rows, beliefs[rows].argmax(axis=1))
        beliefs = pull(beliefs, prior, first_pull + share * (last_pull - first_pull))
    return beliefs


def first_beliefs(scores: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    """Beliefs from the `scores` that a model of one domain gives the other."""
    spread = FIRST_TEMPERATURE * scores.std() + 1e-12
    return pull(softmax(scores.astype(float) / spread, axis=1), prior, strength)


def pull(beliefs: np.ndarray, prior: np.ndarray, strength: float) -> np.ndarray:
    """Rescale the classes towards the proportions `prior`: not at all at 0, and exactly at 1."""
    beliefs, factors = beliefs + 1e-12, np.ones(len(prior))
    for _ in range(30):
        proportions = factors * ((1 / (beliefs @ factors)) @ beliefs) / len(beliefs)
        factors = (factors * prior / proportions) ** strength
    beliefs *= factors
    return beliefs / beliefs.sum(axis=1, keepdims=True)


def most_confident(beliefs: np.ndarray, share: float) -> np.ndarray:
    """The sorted rows in the surest `share` of each class, by the ratio of the top two beliefs."""
    labels, ranked = beliefs.argmax(axis=1), np.sort(beliefs, axis=1)
    order = np.argsort(ranked[:, -2] / ranked[:, -1], kind="stable")
    classes = [order[labels[order] == code] for code in np.unique(labels)]
    return np.sort(np.concatenate([rows[: int(np.ceil(share * len(rows)))] for rows in classes]))
