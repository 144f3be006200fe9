"""From a fit's findings to the account that users see."""

import numpy as np

from dasf.auto import graph
from dasf.auto.method import Findings
from dasf.core.adaptation import Adaptation, ShiftKind, Verdict
from dasf.core.domains import Domains
from dasf.core.metrics import class_f

# The share of rows that must change class, beyond chance, to be called a shift of proportions.
NOTABLE_MOVE = 0.05

# Labellings that score this F-measure against each other seldom differ by 2 points on the truth.
ALIKE = 0.96

# If source-only labels are this far from the source's proportions, either that model has broken
# down or classes are missing from the target, and without labels the two look the same.
LOPSIDED = 1 / 3

# The gain in agreement between neighbours that any self-trained labelling shows, and how much more
# is asked for each unit of doubt about the proportions. Both were set on the suite's seeds 0 and 1.
LEAST_GAIN, DOUBT_WEIGHT = 0.02, 0.5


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
    """Adapting likely helped if its labels follow the target's clusters clearly better."""
    both = np.unique(np.r_[predicted, findings.source_only], return_inverse=True)[1]
    if class_f(both[: len(predicted)], both[len(predicted) :]).mean() >= ALIKE:
        return "little changed"
    n_classes = len(findings.prior)
    unadapted = np.bincount(findings.source_only, minlength=n_classes) / len(predicted)
    if findings.trust < 0.5 or np.abs(unadapted - findings.prior).sum() / 2 > LOPSIDED:
        return "cannot tell"
    ours, theirs = (
        graph.agreement(findings.links, labels[findings.linked_rows], n_classes)
        for labels in (predicted, findings.source_only)
    )
    # Adapting fails mostly by forcing wrong proportions, so doubt about them raises the bar.
    doubt = np.abs(findings.proportions - findings.shift.mixture).sum() / 2
    return "likely helped" if ours - theirs > LEAST_GAIN + DOUBT_WEIGHT * doubt else "cannot tell"
