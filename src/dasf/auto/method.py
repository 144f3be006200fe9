"""The default method from end to end."""

from dataclasses import dataclass, replace

import numpy as np

from dasf.auto.distil import Choices, distil, require_room, without_classes
from dasf.auto.labelling import Findings, label_target
from dasf.auto.learners.protocol import Source
from dasf.auto.settings import Settings
from dasf.auto.source_only import fit_source
from dasf.auto.sources import weigh_sources
from dasf.auto.subsamples import draw_subsamples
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


def fit_auto(
    domains: Domains,
    proportions: np.ndarray,
    choices: Choices,
    settings: Settings,
    n_jobs: int | None,
    rng: np.random.Generator,
    *,
    adapt: bool = True,
    baseline: bool = True,
) -> AutoFit:
    """Label the target well, then fit one sparse model to those beliefs and one to unadapted ones.

    `proportions` are those that the user knows of the target's classes, with NaN for the others.
    Without `adapt` only the second model is made, and without `baseline` only the first.
    """
    require_room(domains, choices, settings)
    vectors = as_vectors(domains, choices.similarity, settings, rng)
    weights = weigh_sources(vectors, settings, rng)
    subsamples = draw_subsamples(vectors, weights, settings, rng)
    seed = int(rng.integers(2**31))
    source = Source(vectors.X_source, vectors.y_source, weights, subsamples[0], seed)
    source_model = fit_source(source, settings, n_jobs)
    findings = None
    if domains.n_target:
        findings = label_target(
            vectors, proportions, subsamples, source, source_model, settings, n_jobs, adapt=adapt
        )
    tuned = source_model.tuned(1.0) if findings is None else findings.first.source_model

    def copy(domains: Domains, findings: Findings | None, settings: Settings) -> Calibrated:
        training = make_training_set(domains, vectors, source, tuned, findings, settings, rng)
        return distil(training, domains.class_weight, choices, settings, n_jobs, rng)

    learned = source_only = copy(domains, findings, settings)
    if findings is not None and findings.adapted:
        learned = without_classes(learned, proportions == 0)
    if findings is not None and findings.adapted and baseline:
        unlabelled = replace(domains, y_target=np.full(domains.n_target, UNKNOWN))
        # Fewer rows keep a large fit from taking twice as long.
        quicker = replace(settings, most_rows=settings.most_rows // 4)
        source_only = copy(unlabelled, findings.unadapted(), quicker)
    return AutoFit(
        replace(learned, source_only=source_only if baseline else None), weights, findings
    )
