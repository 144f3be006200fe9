"""The default method from end to end."""

from dataclasses import dataclass

import numpy as np

from dasf.auto.batches import draw_batches
from dasf.auto.distil import Choices, distil, require_room
from dasf.auto.labelling import Findings, label_target
from dasf.auto.learners.protocol import Source
from dasf.auto.settings import Settings
from dasf.auto.source_only import fit_source
from dasf.auto.sources import weigh_sources
from dasf.auto.training_set import make_training_set
from dasf.auto.vectors import as_vectors
from dasf.core.domains import Domains
from dasf.core.model import Calibrated


@dataclass(frozen=True, eq=False)
class AutoFit:
    """The model, each source row's weight, and the findings if there was a target."""

    learned: Calibrated
    source_weights: np.ndarray
    findings: Findings | None


def fit_auto(
    domains: Domains,
    choices: Choices,
    settings: Settings,
    n_jobs: int | None,
    rng: np.random.Generator,
) -> AutoFit:
    """Label the target well, then fit the sparse model to those beliefs."""
    require_room(domains, choices, settings)
    vectors = as_vectors(domains, choices.similarity, settings, rng)
    weights = weigh_sources(vectors, settings, rng)
    batches = draw_batches(vectors, weights, settings, rng)
    seed = int(rng.integers(2**31))
    source = Source(vectors.X_source, vectors.y_source, weights, batches[0], seed)
    source_model = fit_source(source, settings, n_jobs)
    findings = None
    if domains.n_target:
        findings = label_target(vectors, batches, source_model, settings, n_jobs)
    tuned = source_model.tuned(1.0) if findings is None else findings.first.source_model
    training = make_training_set(domains, vectors, source, tuned, findings, settings, rng)
    learned = distil(training, domains.class_weight, choices, settings, n_jobs, rng)
    return AutoFit(learned, weights, findings)
