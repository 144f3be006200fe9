"""The default method from end to end."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dasf.auto.distil import Choices, distil, require_room, without_classes
from dasf.auto.labelling import Findings, label_target
from dasf.auto.learners.protocol import Source
from dasf.auto.settings import Settings
from dasf.auto.source_only import SourceModel, fit_source
from dasf.auto.sources import weigh_sources
from dasf.auto.subsamples import draw_subsamples, gather
from dasf.auto.training_set import make_training_set
from dasf.auto.vectors import as_vectors
from dasf.core.domains import UNKNOWN, Domains
from dasf.core.model import Calibrated


@dataclass(frozen=True, eq=False)
class AutoFit:
    """The model, each source row's weight, and the findings if there was a target."""

    learned: Calibrated
    source_weights: np.ndarray
    findings: Findings | None


@dataclass(frozen=True, eq=False)
class SharedSource:
    """The work on the source that serves every batch of a target."""

    source: Source
    model: SourceModel
    source_only: Calibrated


def share_source(
    domains: Domains,
    batches: Sequence[np.ndarray],
    choices: Choices,
    settings: Settings,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> tuple[Domains, SharedSource]:
    """The vectors of all rows, and all that can be learned with no `batches` in mind."""
    require_room(domains, choices, settings)
    vectors = as_vectors(domains, choices.similarity, settings, rng, batches)
    equal, alone = np.ones(domains.n_source), vectors.for_target(np.arange(0))
    [subsample] = draw_subsamples(alone, equal, settings, rng)
    source = Source(vectors.X_source, vectors.y_source, equal, subsample, int(rng.integers(2**31)))
    model, quicker = fit_source(source, settings, n_jobs), _for_source_only(settings)
    training = make_training_set(domains, vectors, source, model.tuned(1.0), None, quicker, rng)
    learned = distil(training, domains.class_weight, choices, quicker, n_jobs, rng)
    return vectors, SharedSource(source, model, learned)


def fit_auto(
    domains: Domains,
    proportions: np.ndarray,
    choices: Choices,
    settings: Settings,
    n_jobs: int | None,
    rng: np.random.Generator,
    *,
    vectors: Domains | None = None,
    shared: SharedSource | None = None,
) -> AutoFit:
    """Label the target well, then fit one sparse model to those beliefs and one to unadapted ones.

    `proportions` are those that the user knows of the target's classes, with NaN for the others.
    One batch of a target comes with its `vectors` and the `shared` work.
    """
    require_room(domains, choices, settings)
    vectors = vectors or as_vectors(domains, choices.similarity, settings, rng)
    weights = weigh_sources(vectors, settings, rng)
    subsamples = draw_subsamples(vectors, weights, settings, rng)
    seed = int(rng.integers(2**31))
    # A batch that is nearer some sources than others needs learners of its own.
    reused = shared if shared and np.array_equal(weights, shared.source.weights) else None
    if reused:
        rows = reused.source.subsample.source_rows, subsamples[0].target_rows
        subsamples[0] = gather(vectors, weights, *rows, settings)
    source = Source(vectors.X_source, vectors.y_source, weights, subsamples[0], seed)
    source_model = reused.model if reused else fit_source(source, settings, n_jobs)
    findings = None
    if domains.n_target:
        findings = label_target(
            vectors, proportions, subsamples, source, source_model, settings, n_jobs
        )
    tuned = source_model.tuned(1.0) if findings is None else findings.first.source_model

    def copy(domains: Domains, findings: Findings | None, settings: Settings) -> Calibrated:
        training = make_training_set(domains, vectors, source, tuned, findings, settings, rng)
        return distil(training, domains.class_weight, choices, settings, n_jobs, rng)

    if reused and findings and not (findings.adapted or findings.shift.beyond_chance):
        learned = reused.source_only
    else:
        learned = copy(domains, findings, settings)
    source_only = shared.source_only if shared else learned
    if findings is not None and findings.adapted:
        learned = without_classes(learned, proportions == 0)
        if not shared:
            unlabelled = replace(domains, y_target=np.full(domains.n_target, UNKNOWN))
            source_only = copy(unlabelled, findings.unadapted(), _for_source_only(settings))
    return AutoFit(replace(learned, source_only=source_only), weights, findings)


def _for_source_only(settings: Settings) -> Settings:
    """Fewer rows keep a large fit from taking twice as long."""
    return replace(settings, most_rows=settings.most_rows // 4)
