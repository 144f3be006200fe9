"""The projection space that the sparse model chooses its landmarks from."""

from dataclasses import dataclass, replace

import numpy as np

from dasf.auto.landmarks import centres, find_clusters, medoids
from dasf.auto.lessons import Lessons
from dasf.auto.views import median_distance
from dasf.domains import Domains
from dasf.model import Projection
from dasf.rows import Rows, sample
from dasf.similarity import Similarity, squared_distances

# Standard deviations at which a similarity is cut off, so that no one row can own a landmark.
CLIP = 3.0

# The Gaussian's gamma, times the median squared distance between the rows that are learned from.
SHARPNESS = 1.0


@dataclass(frozen=True, eq=False)
class Choices:
    """What the user settled about the final model. A Gaussian's scale is ours unless `gamma`."""

    similarity: Similarity
    gamma: float | None
    landmarks: Rows | None
    max_landmarks: int | None


def candidate_projection(
    domains: Domains, vectors: Domains, lessons: Lessons, choices: Choices, rng: np.random.Generator
) -> Projection:
    """Landmarks from the `lessons`' clusters, with similarities standardised on their rows."""
    X, points, similarity = lessons.gather(domains), lessons.gather(vectors), choices.similarity
    distances = squared_distances(points, points)
    unit = median_distance(distances)
    distances /= unit
    if similarity.kind == "gaussian" and choices.gamma is None:
        similarity = replace(similarity, gamma=SHARPNESS / unit)
    if choices.landmarks is not None:
        landmarks = choices.landmarks
    elif similarity.kind == "projected":
        landmarks = sample(X.shape[1], choices.max_landmarks or X.shape[1], rng)
    else:
        clusters = find_clusters(distances, lessons.labels)[: choices.max_landmarks]
        # A user's own function may be defined only on real rows.
        averaged = similarity.function is None
        landmarks = centres(X, clusters) if averaged else X[medoids(distances, clusters)]
    values = Projection.plain(similarity, landmarks)(X)
    return Projection.standardised(similarity, landmarks, values, CLIP)
