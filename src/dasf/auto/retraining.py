"""Ordinary classifiers of the source and the few target labels together."""

from dataclasses import replace

import numpy as np
from scipy.stats import binom

from dasf.auto.beliefs import match_priors
from dasf.auto.learners import Source
from dasf.auto.settings import Settings
from dasf.auto.source_only import fit_source
from dasf.core.domain import Domains
from dasf.core.rows import sample, stack


def retrained_beliefs(
    source: Source, vectors: Domains, settings: Settings, n_jobs: int | None
) -> np.ndarray:
    """Beliefs about the whole target, from learners that count each target label many times.

    They can change what a column means, which a correction along the neighbour graph cannot.
    """
    rng, subsample = np.random.default_rng(source.seed), source.subsample
    rows = np.union1d(sample(len(source.y), settings.most_rows // 2, rng), subsample.source_rows)
    known = vectors.labelled[sample(len(vectors.labelled), settings.most_rows // 4, rng)]
    labels, total = vectors.target.y[known], source.weights[rows].sum()
    weight = max(total * min(settings.label_share, 1 / len(known)), 1)
    pooled = Source(
        stack([source.X[rows], vectors.target.X[known]]),
        np.r_[source.y[rows], labels],
        np.r_[source.weights[rows], np.full(len(known), weight)],
        replace(subsample, source_rows=np.searchsorted(rows, subsample.source_rows)),
        source.seed,
    )
    # Kernel ridge learns from the subsample's source rows, and would not see the labels.
    learners = tuple(name for name in settings.learners if name != "kernel ridge")
    model = fit_source(pooled, replace(settings, learners=learners), n_jobs)
    beliefs = model.probabilities(vectors.target.X)
    counts = np.bincount(labels, minlength=subsample.n_classes)
    counts = counts + settings.prior_labels * beliefs.mean(axis=0)
    return match_priors(beliefs, counts / counts.sum(), 1.0)


def retrained_share(
    source_only: np.ndarray, trust: float, vectors: Domains, settings: Settings
) -> float:
    """Their share of the beliefs, which falls if the labels show the source's rule to mislead.

    They take the source as it is, so they also count for less as `trust` in adapting grows.
    """
    labels, called = (
        vectors.target.y[vectors.labelled],
        source_only[vectors.labelled].argmax(axis=1),
    )
    by_chance = np.mean(np.bincount(called, minlength=vectors.n_classes)[labels]) / len(labels)
    so_few = binom.cdf(np.sum(called == labels), len(labels), by_chance)
    return settings.retrained_share * (1 - trust / 2) * min(2 * float(so_few), 1)
