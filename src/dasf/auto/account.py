"""From a fit's findings to the account that users see."""

import numpy as np

from dasf.adaptation import Adaptation, ShiftKind, Verdict
from dasf.auto.method import Findings
from dasf.domains import Domains

# The share of rows that must change class, beyond chance, to be called a shift of proportions.
NOTABLE_MOVE = 0.05

# Under this share of changed labels, scores seldom differ by 2 points.
FEW_CHANGES = 0.04


def give_account(
    findings: Findings,
    domains: Domains,
    source_weights: np.ndarray,
    predicted: np.ndarray,
    labels: np.ndarray,
) -> Adaptation:
    """The account of a model that gives the target the codes `predicted`; c is `labels[c]`."""
    ids, source = np.unique(domains.source_ids, return_inverse=True)
    shares = np.bincount(source, source_weights) / source_weights.sum()
    return Adaptation(
        shift=findings.shift.size,
        kind=_kind(findings, domains),
        class_proportions=findings.proportions[np.argsort(labels)],
        trust=findings.trust,
        source_only_labels=labels[findings.source_only],
        disagreements=np.flatnonzero(predicted != findings.source_only),
        verdict=_verdict(findings, predicted),
        source_weights=dict(zip(ids.tolist(), shares.tolist(), strict=True)),
    )


def _kind(findings: Findings, domains: Domains) -> ShiftKind:
    prior = findings.prior
    moved = np.abs(findings.proportions - prior).sum() / 2
    chance = np.sqrt(prior * (1 - prior) * (1 / domains.n_source + 1 / domains.n_target)).sum() / 2
    if moved > NOTABLE_MOVE + 1.5 * chance:
        return "both" if findings.shift.significant else "proportions"
    return "features" if findings.shift.significant else "none"


def _verdict(findings: Findings, predicted: np.ndarray) -> Verdict:
    changed = np.mean(predicted != findings.source_only)
    return "little changed" if changed < FEW_CHANGES else "cannot tell"
