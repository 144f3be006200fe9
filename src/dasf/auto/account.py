"""From a fit's findings to the account that users see."""

import numpy as np

from dasf.auto import graph
from dasf.auto.labelling import Findings
from dasf.auto.method import AutoFit
from dasf.auto.settings import Settings
from dasf.core.adaptation import Adaptation, ShiftKind, Verdict
from dasf.core.domains import Domains
from dasf.core.heads import best_class
from dasf.core.metrics import class_f

# The share of rows that must change class, beyond chance, to be called a shift of proportions.
NOTABLE_MOVE = 0.05

# Labellings that score this F-measure against each other seldom differ by 2 points on the truth.
ALIKE = 0.98

# If source-only labels are this far from the source's proportions, either that model has broken
# down or classes are missing from the target, and without labels the two look the same.
LOPSIDED = 1 / 3

# "Likely helped" needs this trust, and this gain in agreement between neighbours, with more for
# each unit of doubt about the proportions. Its record is measured on other families than set these.
LEAST_TRUST, LEAST_GAIN, DOUBT_WEIGHT = 0.8, 0.1, 0.5


def give_account(
    fit: AutoFit,
    findings: Findings,
    domains: Domains,
    labels: np.ndarray,
    source_only: np.ndarray,
    settings: Settings,
) -> Adaptation:
    """The account of a fit that had a target. The code c stands for `labels[c]`."""
    ids, source = np.unique(domains.source_ids, return_inverse=True)
    shares = np.bincount(source, fit.source_weights) / fit.source_weights.sum()
    predicted = best_class(fit.learned.model.scores(domains.X_target))
    return Adaptation(
        shift=findings.shift.size,
        kind=_kind(findings, domains),
        class_proportions=findings.beliefs.mean(axis=0)[np.argsort(labels)],
        trust=findings.trust,
        source_only_labels=labels[source_only],
        disagreements=np.flatnonzero(predicted != source_only),
        verdict=_verdict(findings, predicted, source_only, settings),
        source_weights=dict(zip(ids.tolist(), shares.tolist(), strict=True)),
    )


def _kind(findings: Findings, domains: Domains) -> ShiftKind:
    prior = findings.first.subsample.prior
    moved = np.abs(findings.beliefs.mean(axis=0) - prior).sum() / 2
    chance = np.sqrt(prior * (1 - prior) * (1 / domains.n_source + 1 / domains.n_target)).sum() / 2
    if moved > NOTABLE_MOVE + 1.5 * chance:
        return "both" if findings.shift.beyond_chance else "proportions"
    return "features" if findings.shift.beyond_chance else "none"


def _verdict(
    findings: Findings, predicted: np.ndarray, source_only: np.ndarray, settings: Settings
) -> Verdict:
    """Adapting likely helped if its labels follow the target's clusters clearly better."""
    both = np.unique(np.r_[predicted, source_only], return_inverse=True)[1]
    if class_f(both[: len(predicted)], both[len(predicted) :]).mean() >= ALIKE:
        return "little changed"
    n_classes = len(findings.first.subsample.prior)
    unadapted = np.bincount(source_only, minlength=n_classes) / len(predicted)
    lopsided = np.abs(unadapted - findings.first.subsample.prior).sum() / 2 > LOPSIDED
    if findings.trust < LEAST_TRUST or lopsided:
        return "cannot tell"
    subsample = findings.first.subsample
    links = graph.target_links(subsample, findings.first.distances, settings)
    ours, theirs = (
        graph.agreement(links, labels[subsample.target_rows], n_classes)
        for labels in (predicted, source_only)
    )
    # Adapting fails mostly by forcing wrong proportions, so doubt about them raises the bar.
    doubt = np.abs(findings.beliefs.mean(axis=0) - findings.shift.mixture).sum() / 2
    return "likely helped" if ours - theirs > LEAST_GAIN + DOUBT_WEIGHT * doubt else "cannot tell"
