"""Correct the target's beliefs with the few labels that the user gave."""

from collections.abc import Mapping
from itertools import product

import numpy as np
from scipy import sparse
from scipy.linalg import solve
from scipy.special import softmax

from dasf.auto import graph
from dasf.auto.beliefs import match_priors
from dasf.auto.candidates import Candidate, Evidence, SelfTrained
from dasf.auto.self_training import TargetRidge, most_confident
from dasf.auto.settings import Settings
from dasf.auto.subsamples import Subsample
from dasf.core.metrics import one_hot


def anchor(
    evidence: Evidence,
    beliefs: np.ndarray,
    trust: float,
    shares: Mapping[Candidate, float],
    settings: Settings,
) -> tuple[np.ndarray, float]:
    """Spread the labels over the graph, and self-train on from there. Returns beliefs and trust."""
    subsample = evidence.subsample
    links = graph.target_links(subsample, evidence.distances, settings)
    beliefs, reliance = spread_labels(links, beliefs, subsample, settings)
    trained = [candidate for candidate in shares if isinstance(candidate, SelfTrained)]
    if best := sorted(trained, key=lambda candidate: -shares[candidate])[:2]:
        kernels = (candidate.kernel(evidence, settings) for candidate in best)
        retrained = np.mean([_retrain(K, beliefs, subsample, settings) for K in kernels], axis=0)
        # Self-training and the graph err on different rows, so neither gets all of the weight.
        beliefs += 0.7 * trust * reliance * (retrained - beliefs)
    # Labels can show a shift that the rows alone do not: the same rows with other meanings.
    return beliefs, 1 - (1 - trust) * reliance


def spread_labels(
    links: sparse.csr_array, beliefs: np.ndarray, subsample: Subsample, settings: Settings
) -> tuple[np.ndarray, float]:
    """A Gaussian process on the graph, with `beliefs` as its mean, given the labels.

    The beliefs were not trained on these labels, so the evidence can tell when to discard them.
    Returns the new beliefs, and the probability that the old ones were of any use.
    """
    known, truth = (
        subsample.known,
        one_hot(subsample.y_target[subsample.known], subsample.n_classes),
    )
    neutral = np.sqrt(beliefs.mean(axis=0))
    neutral /= neutral.sum()
    means = {kept: neutral + kept * (beliefs - neutral) for kept in (1.0, 0.5, 0.0)}
    # The constant is a correction that all rows share, which can move the class proportions.
    kernels = [_diffusion(links, reach)[:, known] + 0.2 for reach in settings.reaches]
    # "All rows are of the common class" explains a few labels well, so it must not unseat beliefs
    # that are clearly better than guessing. This is their log-likelihood ratio against that.
    guess, hits = (
        1 / subsample.n_classes,
        np.mean(truth.argmax(axis=1) == beliefs[known].argmax(axis=1)),
    )
    credit = len(known) * max(hits - guess, 0) ** 2 / (2 * guess * (1 - guess))
    evidence, fits = [], []
    for kernel, amplitude, noise in product(kernels, settings.amplitudes, settings.noises):
        covariance = amplitude * kernel[known] + noise * np.eye(len(known))
        precision, volume = np.linalg.inv(covariance), np.linalg.slogdet(covariance)[1]
        for kept, mean in means.items():
            weights = precision @ (truth - mean[known])
            # A label is one observation however many classes there are, so its variance is scaled.
            surprise = np.sum((truth - mean[known]) * weights) / (1 - 1 / subsample.n_classes)
            evidence.append(kept + credit * (kept > 0) - (surprise + volume) / 2)
            fits.append((kept, mean, kernel, amplitude * weights))
    scores, reliance = np.zeros_like(beliefs), 0.0
    for share, (kept, mean, kernel, weights) in zip(softmax(evidence), fits, strict=True):
        scores += share * (mean + kernel @ weights)
        reliance += share * (kept > 0)
    return softmax(scores / (2 * settings.temperature), axis=1), min(float(reliance), 1.0)


def most_telling(
    links: sparse.csr_array, known: np.ndarray, count: int, settings: Settings
) -> np.ndarray:
    """`count` more rows, each the one that most lowers the variance left to `spread_labels`."""
    covariance = np.asarray(
        sum(_diffusion(links, reach) for reach in settings.reaches), dtype=np.float32
    )
    noise, rows = float(np.median(settings.noises)), list(known)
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


def _retrain(
    K: np.ndarray, beliefs: np.ndarray, subsample: Subsample, settings: Settings
) -> np.ndarray:
    """Self-training resumes half-way with weak priors, since the labels have told it something."""
    model = TargetRidge.given_source(K, subsample, settings)
    known, labels = subsample.known, subsample.y_target[subsample.known]
    # The source's proportions count as three labels for each class.
    prior = (
        np.bincount(labels, minlength=subsample.n_classes)
        + 3 * subsample.n_classes * subsample.prior
    )
    for share in 0.5, 0.75, 1.0:
        guesses = beliefs.argmax(axis=1)
        guesses[known] = labels
        rows = np.union1d(most_confident(beliefs, share), known)
        beliefs = model.beliefs(rows, guesses[rows], settings.temperature)
        beliefs = match_priors(beliefs, prior / prior.sum(), 0.5)
    return beliefs
