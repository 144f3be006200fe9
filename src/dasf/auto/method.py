"""The default method from end to end."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from dasf.auto import anchors, candidates, graph, labelling, shift, source_only, sources, views
from dasf.auto.batches import Batch, combine, draw_batches
from dasf.auto.distil import distil, require_room
from dasf.auto.projection import Choices
from dasf.auto.shift import ShiftTest
from dasf.auto.source_only import SourceModel
from dasf.auto.training_set import make_training_set
from dasf.auto.vectors import as_vectors
from dasf.core.domains import Domains
from dasf.core.model import Calibrated
from dasf.utils.parallel import parallel_map
from dasf.utils.progress import stage


@dataclass(frozen=True, eq=False)
class Findings:
    """What the labelling steps learned about the target. Classes are codes."""

    shift: ShiftTest
    trust: float
    prior: np.ndarray
    proportions: np.ndarray
    source_only: np.ndarray
    beliefs: np.ndarray
    links: sparse.csr_array  # the neighbour graph of some target rows
    linked_rows: np.ndarray


@dataclass(frozen=True, eq=False)
class AutoFit:
    """The model, each source row's weight, and the findings if there was a target."""

    learned: Calibrated
    source_weights: np.ndarray
    findings: Findings | None


def fit_auto(
    domains: Domains, choices: Choices, n_jobs: int | None, rng: np.random.Generator
) -> AutoFit:
    """Label the target well, then fit the sparse model to those labels."""
    require_room(domains, choices)
    vectors = as_vectors(domains, choices.similarity, rng)
    weights = sources.weigh_sources(vectors, rng)
    batches = draw_batches(vectors, weights, rng)
    with stage("Learning from the source"):
        source_model = source_only.fit_source(vectors, weights, batches[0])
    findings, beliefs, trust = None, np.zeros((0, domains.n_classes)), 0.0
    proportions = prior = batches[0].prior
    if domains.n_target:
        findings = label_target(vectors, batches, source_model, n_jobs)
        beliefs, trust, proportions = findings.beliefs, findings.trust, findings.proportions

    def source_beliefs(rows: np.ndarray) -> np.ndarray:
        unadapted = source_model.probabilities(vectors.X_source[rows])
        return source_only.beliefs(unadapted, prior, proportions)

    training = make_training_set(domains, beliefs, weights, trust, source_beliefs)
    # Adapted labels hold no finer detail than the sharpest kernel that made them.
    adapted = min(source_model.sharpness, max(candidates.SHARPNESSES))
    sharpness = trust * adapted + (1 - trust) * source_model.sharpness
    model = distil(domains, vectors, training, trust, sharpness, choices, n_jobs, rng)
    return AutoFit(model, weights, findings)


def label_target(
    vectors: Domains, batches: list[Batch], source_model: SourceModel, n_jobs: int | None
) -> Findings:
    """Blend source-only and adapted beliefs, by how surely the domains differ."""
    first, prior = batches[0], batches[0].prior
    with stage("Testing for shift"):
        given = views.as_given(first.X)
        found = shift.measure_shift(first, given)
        unadapted = source_model.probabilities(vectors.X_target)
    proportions = source_only.estimate_proportions(unadapted, prior)
    beliefs = source_only.beliefs(unadapted, prior, proportions)
    trust, spaces = found.trust, []
    if trust > 0:
        adapted = labelling.adapt(batches, given, found.mixture, vectors.n_target, n_jobs)
        beliefs, spaces = (1 - trust) * beliefs + trust * adapted.beliefs, adapted.best_spaces
        proportions = (1 - trust) * proportions + trust * adapted.beliefs.mean(axis=0)
    if len(vectors.labelled):
        anchor = partial(_anchor, spaces, trust)
        jobs = [(batch, beliefs[batch.target_rows]) for batch in batches]
        parts = parallel_map(anchor, jobs, n_jobs, "Using the target's labels")
        beliefs = combine(batches, [part.beliefs for part in parts], vectors.n_target)
        # Labels can show a shift that the rows alone do not: the same rows with other meanings.
        trust = 1 - (1 - trust) * float(np.mean([part.reliance for part in parts]))
        proportions = (1 - trust) * proportions + trust * beliefs.mean(axis=0)
    plain = (source_only.beliefs(unadapted, prior, prior) * vectors.class_weight).argmax(axis=1)
    links = graph.target_links(first, given)
    return Findings(found, trust, prior, proportions, plain, beliefs, links, first.target_rows)


def _anchor(
    spaces: list[tuple[str, float]], trust: float, job: tuple[Batch, np.ndarray]
) -> anchors.Anchored:
    return anchors.anchor(*job, spaces, trust)
