"""Candidate pair sets C_ST, by minimum-cost bipartite matching in the current space."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from dasf.domains import UNKNOWN
from dasf.model import class_scores
from dasf.paper.space import Space
from dasf.rows import sample
from dasf.similarity import squared_distances

# Rows a side in the two small pair sets.
MARGIN_ROWS = 30

# Rows a side in the full matching, whose time is cubic in them.
MATCHED_ROWS = 500


def pair_sets(
    space: Space, source_scores: np.ndarray, target_scores: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Match the rows of highest margin under the last classifier, those of lowest, and all."""
    source, target = np.argsort(_margins(source_scores)), np.argsort(_margins(target_scores))
    sides = {
        "all": (sample(len(source), MATCHED_ROWS, rng), sample(len(target), MATCHED_ROWS, rng)),
        "high margin": (source[-MARGIN_ROWS:], target[-MARGIN_ROWS:]),
        "low margin": (source[:MARGIN_ROWS], target[:MARGIN_ROWS]),
    }
    anchors = _labelled_pairs(space, rng)
    return {
        name: np.vstack([anchors, match(space, rows, others[space.y_target[others] == UNKNOWN])])
        for name, (rows, others) in sides.items()
    }


def match(space: Space, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Pair off rows of the two domains, as many as the fewer, at the least squared distance."""
    if len(source) == 0 or len(target) == 0:
        return np.empty((0, 2), dtype=int)
    size = space.projection.size
    stretch = np.linalg.norm(1 / space.costs[:, :size], axis=0)
    left, right = space.source[source, :size] * stretch, space.target[target, :size] * stretch
    rows, columns = linear_sum_assignment(squared_distances(left, right))
    return np.column_stack([source[rows], target[columns]])


def _labelled_pairs(space: Space, rng: np.random.Generator) -> np.ndarray:
    """Match each target row that has a label within its class."""
    pairs = []
    for code in range(len(space.class_weight)):
        sides = [np.flatnonzero(labels == code) for labels in (space.y_source, space.y_target)]
        pairs.append(match(space, *(rows[sample(len(rows), MATCHED_ROWS, rng)] for rows in sides)))
    return np.vstack(pairs)


def _margins(scores: np.ndarray) -> np.ndarray:
    """How far each row's best class leads the next: |g| for two classes."""
    ranked = np.sort(class_scores(scores), axis=1)
    return ranked[:, -1] - ranked[:, -2]
