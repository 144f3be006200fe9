"""The projection space that the sparse model chooses its landmarks from."""

from dataclasses import dataclass, replace

import numpy as np

from dasf.auto.landmarks import centres, find_clusters, medoids
from dasf.auto.training_set import TrainingSet
from dasf.auto.views import median_distance
from dasf.core.domains import Domains
from dasf.core.model import Projection
from dasf.core.rows import Rows, sample
from dasf.core.similarity import Similarity, squared_distances

# Standard deviations at which a similarity is cut off, so that no one row can own a landmark. A
# tighter cut would flatten the peak of a landmark that stands for a small cluster.
CLIP = 10.0

# A few landmarks cannot cancel each other's tails as all rows can, so their Gaussian is this much
# sharper than the kernel that suits the source, up to a limit that still leaves no gaps.
NARROWING, SHARPEST = 2.0, 8.0

# Rows behind the median distance, and behind each landmark's mean and spread.
SAMPLE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Choices:
    """What the user settled about the final model. A Gaussian's scale is ours unless `gamma`."""

    similarity: Similarity
    gamma: float | None
    landmarks: Rows | None
    max_landmarks: int | None


def candidate_projection(
    domains: Domains,
    vectors: Domains,
    training: TrainingSet,
    choices: Choices,
    sharpness: float,
    rng: np.random.Generator,
) -> Projection:
    """Landmarks from the training set's clusters, with similarities standardised on their rows.

    `sharpness` is that of the kernel that validated best on the source.
    """
    X, similarity = training.gather(domains), choices.similarity
    points = X if vectors is domains else training.gather(vectors)
    some = sample(X.shape[0], SAMPLE_ROWS, rng)
    unit = median_distance(squared_distances(points[some], points[some]))
    if similarity.kind == "gaussian" and choices.gamma is None:
        similarity = replace(similarity, gamma=min(NARROWING * sharpness, SHARPEST) / unit)
    if choices.landmarks is not None:
        landmarks = choices.landmarks
    elif similarity.kind == "projected":
        landmarks = sample(X.shape[1], choices.max_landmarks or X.shape[1], rng)
    else:
        clusters = find_clusters(points, training.labels, unit, rng)[: choices.max_landmarks]
        # A user's own function may be defined only on real rows.
        averaged = similarity.function is None
        landmarks = centres(X, clusters) if averaged else X[medoids(points, clusters, unit)]
    values = Projection.plain(similarity, landmarks)(X[some])
    return Projection.standardised(similarity, landmarks, values, CLIP)
