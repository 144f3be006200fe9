"""The real rows nearest to each landmark, found a block of rows at a time."""

from dataclasses import dataclass

import numpy as np

from dasf.core.model import Projection
from dasf.core.rows import Rows, blocks
from dasf.encode.column import Cell
from dasf.report.fields import FieldMap
from dasf.report.landmarks import Landmark
from dasf.report.study import Study

# Rows named beside each landmark, from each domain.
NEAREST = 2


@dataclass(frozen=True)
class Neighbour:
    """A real row near a landmark. A target row's label is the predicted one."""

    domain: str
    file: str
    row: str
    label: str
    values: list[Cell]
    texts: list[str]


@dataclass(frozen=True, eq=False)
class Search:
    """Where one sample's rows lie among the landmarks."""

    rows: np.ndarray  # (NEAREST or fewer, landmarks): the nearest first
    distances: np.ndarray  # of those rows


def _has_distances(projection: Projection) -> bool:
    """Whether near means close in the columns, rather than high in similarity."""
    return projection.similarity.kind in ("gaussian", "linear")


def search(projection: Projection, X: Rows) -> Search:
    """Find the rows of `X` that are nearest to each landmark."""
    rows, distances = [], []
    every = np.arange(projection.size)
    for block in blocks(X, projection.size):
        if _has_distances(projection) and projection.size:
            # Not the Gaussian itself, which is 0 alike for all rows far enough away.
            far = projection.similarity.squared_distances(X[block], projection.landmarks)
        else:
            far = -projection.similarity(X[block], projection.landmarks)
        for _ in range(min(NEAREST, len(far))):
            best = far.argmin(axis=0)
            rows.append(best + block.start)
            distances.append(far[best, every])
            far[best, every] = np.inf
    order = np.argsort(distances, axis=0, kind="stable")[:NEAREST]
    return Search(np.array(rows)[order, every], np.array(distances)[order, every])


def neighbours(
    study: Study, field_map: FieldMap, landmarks: list[Landmark], detailed: int
) -> list[list[Neighbour]]:
    """Each landmark's nearest rows, with their values for the first `detailed` landmarks."""
    in_sources = [search(study.model.projection, source.X) for source in study.sources]
    domains = {
        "target": [(study.target, study.predicted, search(study.model.projection, study.target.X))],
        "source": list(zip(study.sources, study.source_codes, in_sources, strict=True)),
    }

    def near(landmark: Landmark, domain: str) -> list[Neighbour]:
        at, full = landmark.index, landmark.number <= detailed
        candidates = [
            (distance, row, sample, codes)
            for sample, codes, found in domains[domain]
            for distance, row in zip(found.distances[:, at], found.rows[:, at], strict=True)
        ]
        return [
            Neighbour(
                domain,
                sample.name,
                sample.row_name(row),
                study.classes[codes[row]],
                field_map.cells(sample.as_given(slice(row, row + 1)), landmark.fields)
                if full
                else [],
                sample.texts(row) if full else [],
            )
            for _, row, sample, codes in sorted(candidates, key=lambda c: c[0])[:NEAREST]
        ]

    return [near(landmark, "target") + near(landmark, "source") for landmark in landmarks]
