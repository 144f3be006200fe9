"""Correct the target's beliefs with the few labels that the user gave."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import sparse
from scipy.linalg import solve
from scipy.special import softmax

from dasf.auto import graph, ridge, self_training, views
from dasf.auto.batches import Batch
from dasf.auto.self_training import TargetRidge

# The grid that the labels' evidence is averaged over: how much of the beliefs to keep, how far a
# correction spreads along the graph, how large it is, and how noisy a label is.
KEPT = (1.0, 0.5, 0.0)
REACHES = (0.9, 0.998)
AMPLITUDES = (0.1, 0.6)
NOISES = (0.05, 0.3, 1.0)

# The part of a correction that all rows share, which can move the class proportions.
SHARED = 0.2

# Corrected scores are like probabilities but need not lie in [0, 1]; this makes them beliefs.
TEMPERATURE = 0.2

# Self-training resumes half-way, and pulls gently, since the labels have told it something.
SHARES, PULL = (0.5, 0.75, 1.0), 0.5

# The source's proportions count as this many labels for each class.
PRIOR_LABELS = 3

# Self-training and the graph err on different rows, so neither gets all of the weight.
RETRAINED = 0.7


@dataclass(frozen=True, eq=False)
class Anchored:
    """Corrected beliefs, and the probability that the uncorrected ones were of any use."""

    beliefs: np.ndarray
    reliance: float


def anchor(
    batch: Batch, beliefs: np.ndarray, spaces: list[tuple[str, float]], trust: float
) -> Anchored:
    """Spread the batch's labels over its graph, then self-train from there in `spaces`."""
    given = views.as_given(batch.X)
    spread = spread_labels(graph.target_links(batch, given), beliefs, batch)
    if not spaces:
        return spread
    kernels = (ridge.kernel(views.view(view, given, batch.groups), g) for view, g in spaces)
    retrained = [
        _retrain(TargetRidge.given_source(K, batch), spread.beliefs, batch) for K in kernels
    ]
    share = RETRAINED * trust * spread.reliance
    mixed = share * np.mean(retrained, axis=0) + (1 - share) * spread.beliefs
    return Anchored(mixed, spread.reliance)


def spread_labels(links: sparse.csr_array, beliefs: np.ndarray, batch: Batch) -> Anchored:
    """A Gaussian process on the graph, with `beliefs` as its mean, given the labels.

    The beliefs were not trained on these labels, so the evidence can tell when to discard them.
    """
    known, truth = batch.known, ridge.one_hot(batch.y_target[batch.known], batch.n_classes)
    neutral = np.sqrt(beliefs.mean(axis=0))
    neutral /= neutral.sum()
    means = [neutral + kept * (beliefs - neutral) for kept in KEPT]
    kernels = [_diffusion(links, reach)[:, known] + SHARED for reach in REACHES]
    # "All rows are of the common class" explains a few labels well, so it must not unseat beliefs
    # that are clearly better than guessing. This is their log-likelihood ratio against that.
    guess, hits = (
        1 / batch.n_classes,
        np.mean(truth.argmax(axis=1) == beliefs[known].argmax(axis=1)),
    )
    credit = len(known) * max(hits - guess, 0) ** 2 / (2 * guess * (1 - guess))
    evidence, fits = [], []
    for kernel, amplitude, noise in product(kernels, AMPLITUDES, NOISES):
        covariance = amplitude * kernel[known] + noise * np.eye(len(known))
        precision, volume = np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1]
        for kept, mean in zip(KEPT, means, strict=True):
            weights = precision @ (truth - mean[known])
            # A label is one observation however many classes there are, so its variance is scaled.
            surprise = np.sum((truth - mean[known]) * weights) / (1 - 1 / batch.n_classes)
            evidence.append(kept + credit * (kept > 0) - (surprise + volume) / 2)
            fits.append((kept, mean, kernel, amplitude * weights))
    scores, reliance = np.zeros_like(beliefs), 0.0
    for share, (kept, mean, kernel, weights) in zip(softmax(evidence), fits, strict=True):
        scores += share * (mean + kernel @ weights)
        reliance += share * (kept > 0)
    return Anchored(softmax(scores / TEMPERATURE, axis=1), min(float(reliance), 1.0))


def most_telling(links: sparse.csr_array, known: np.ndarray, count: int) -> np.ndarray:
    """`count` more rows, each the one that most lowers the variance left to `spread_labels`."""
    covariance = np.asarray(sum(_diffusion(links, reach) for reach in REACHES), dtype=np.float32)
    noise, rows = float(np.median(NOISES)), list(known)
    for step in range(len(known) + count):
        if step >= len(known):
            gains = np.einsum("ij,ij->j", covariance, covariance) / (covariance.diagonal() + noise)
            gains[rows] = -1
            rows.append(gains.argmax())
        link = covariance[rows[step]].copy()
        covariance -= np.outer(link, link / (link[rows[step]] + noise))
    return np.array(rows[len(known) :])


def _diffusion(links: sparse.csr_array, reach: float) -> np.ndarray:
    """The correlation of rows under a random walk that goes on with probability `reach`."""
    system = np.diag(links.sum(axis=1)) - reach * links.toarray()
    covariance = solve(system, np.eye(len(system)), assume_a="pos")
    scales = np.sqrt(covariance.diagonal())
    return covariance / scales / scales[:, None]


def _retrain(space: TargetRidge, beliefs: np.ndarray, batch: Batch) -> np.ndarray:
    known, labels = batch.known, batch.y_target[batch.known]
    counts = np.bincount(labels, minlength=batch.n_classes)
    prior = counts + PRIOR_LABELS * batch.n_classes * batch.prior
    for share in SHARES:
        guesses = beliefs.argmax(axis=1)
        guesses[known] = labels
        rows = np.union1d(self_training.most_confident(beliefs, share), known)
        beliefs = self_training.pull(space.beliefs(rows, guesses[rows]), prior / prior.sum(), PULL)
    return beliefs
