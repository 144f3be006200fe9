"""From a fit's findings to the account that users see."""

import numpy as np

from dasf.auto.labelling import Findings
from dasf.auto.method import AutoFit
from dasf.core.adaptation import Adaptation, ShiftKind, Verdict
from dasf.core.domains import Domains
from dasf.core.heads import best_class
from dasf.core.metrics import class_f

# The share of rows that must change class, beyond chance, to be called a shift of proportions.
NOTABLE_MOVE = 0.05

# Labellings that score this F-measure against each other seldom differ by 2 points on the truth.
ALIKE = 0.98


def give_account(
    fit: AutoFit,
    findings: Findings,
    domains: Domains,
    labels: np.ndarray,
    source_only: np.ndarray,
) -> Adaptation:
    """The account of a fit that had a target, whose rows have these `source_only` labels.

    The code c stands for `labels[c]`.
    """
    predicted = labels[best_class(fit.learned.model.scores(domains.X_target))]
    return Adaptation(
        shift=findings.shift.size,
        kind=_kind(findings, domains),
        class_proportions=findings.beliefs.mean(axis=0)[np.argsort(labels)],
        trust=findings.trust,
        source_only_labels=source_only,
        disagreements=np.flatnonzero(predicted != source_only),
        verdict=_verdict(predicted, source_only),
        source_weights=source_shares(domains, fit.source_weights),
    )


def source_shares(domains: Domains, weights: np.ndarray) -> dict[int, float]:
    """Each source's share of its rows' `weights`, by its id."""
    ids, source = np.unique(domains.source_ids, return_inverse=True)
    shares = np.bincount(source, weights) / weights.sum()
    return dict(zip(ids.tolist(), shares.tolist(), strict=True))


def _kind(findings: Findings, domains: Domains) -> ShiftKind:
    prior = findings.first.subsample.prior
    moved = np.abs(findings.beliefs.mean(axis=0) - prior).sum() / 2
    chance = np.sqrt(prior * (1 - prior) * (1 / domains.n_source + 1 / domains.n_target)).sum() / 2
    if moved > NOTABLE_MOVE + 1.5 * chance:
        return "both" if findings.shift.beyond_chance else "proportions"
    return "features" if findings.shift.beyond_chance else "none"


def _verdict(predicted: np.ndarray, source_only: np.ndarray) -> Verdict:
    """Never "likely helped": no rule for it has been right 85% of the time on held-out data."""
    both = np.unique(np.r_[predicted, source_only], return_inverse=True)[1]
    alike = class_f(both[: len(predicted)], both[len(predicted) :]).mean() >= ALIKE
    return "little changed" if alike else "cannot tell"
