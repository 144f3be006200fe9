"""The candidate landmarks R, and the similarity K to them."""

import numpy as np

from dasf.core.domains import Domains
from dasf.core.model import Projection
from dasf.core.rows import Rows, sample, sample_by_class, stack
from dasf.core.similarity import SimilarityFunction, make_similarity
from dasf.utils.errors import Message, Option, Phrase
from dasf.utils.memory import require_memory

# Rows of each domain behind a landmark's mean and spread, which they settle to about 2%.
NORMALISING_ROWS = 1000

# Matrices of rows by landmarks alive at once: the space, and the solver's or the folds' copy.
COPIES = 2


def candidate_projection(
    domains: Domains,
    similarity: str | SimilarityFunction,
    gamma: float | None,
    landmarks: Rows | None,
    max_landmarks: int | None,
    rng: np.random.Generator,
) -> Projection:
    """phi^R for the user's `landmarks`, or else for at most `max_landmarks` labelled rows."""
    remedy: Phrase = "Give fewer landmarks."
    if landmarks is None:
        remedy = Message("Lower {}.", Option("max_landmarks"))
        landmarks = _draw(domains, similarity == "projected", max_landmarks, rng)
    n_rows, size = domains.n_source + domains.n_target, landmarks.shape[0]
    require_memory(
        COPIES * n_rows * size, f"Projecting {n_rows:,} rows on {size:,} landmarks", remedy
    )

    both = [domains.X_source, domains.X_target]
    function = make_similarity(similarity, gamma, both, rng)
    if similarity != "normalized":
        return Projection.plain(function, landmarks)
    rows = stack([X[sample(X.shape[0], NORMALISING_ROWS, rng)] for X in both])
    values = Projection.plain(function, landmarks)(rows)
    return Projection.standardised(function, landmarks, values, clip=1.0)


def _draw(domains: Domains, columns: bool, limit: int | None, rng: np.random.Generator) -> Rows:
    if columns:
        width = domains.X_source.shape[1]
        return sample(width, limit or width, rng)
    # Target rows with a label are groups of their own, so that the cap spares them.
    known = domains.labelled
    groups = np.r_[domains.y_source, domains.n_classes + domains.y_target[known]]
    rows, _ = sample_by_class(groups, limit or len(groups), rng)
    source, target = np.split(rows, [np.searchsorted(rows, domains.n_source)])
    return stack([domains.X_source[source], domains.X_target[known[target - domains.n_source]]])
