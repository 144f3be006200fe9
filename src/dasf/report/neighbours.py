"""The real rows nearest to each landmark, found a block of rows at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dasf.core.fitted import Model, is_source_only
from dasf.core.model import LandmarkModel, Projection
from dasf.core.rows import blocks
from dasf.encode.batches import BatchModel, routes
from dasf.encode.column import Cell, Column
from dasf.encode.encoding import encoding_of
from dasf.report.fields import FieldMap
from dasf.report.landmarks import Landmark
from dasf.report.sample import Sample
from dasf.report.study import Study
from dasf.report.wording import short

# Rows named beside each landmark, from each domain.
NEAREST = 2

CAPTION_LENGTH = 120


@dataclass(frozen=True)
class Neighbour:
    """A real row near a landmark. A target row's label is the predicted one."""

    domain: str
    file: str
    row: str
    position: int  # from 0
    label: str
    values: list[Cell]
    texts: list[str]
    thumbnail: str | None


@dataclass(frozen=True, eq=False)
class Search:
    """Where one sample's rows lie among the landmarks."""

    rows: np.ndarray  # (NEAREST or fewer, landmarks): the nearest first
    distances: np.ndarray  # of those rows


def _has_distances(projection: Projection) -> bool:
    """Whether near means close in the columns, rather than high in similarity."""
    return projection.similarity.kind in ("gaussian", "linear")


def search(projection: Projection, sample: Sample) -> Search:
    """Find the rows that are nearest to each landmark."""
    X, rows, distances = sample.X, [], []
    every = np.arange(projection.size)
    for block in blocks(X, projection.size):
        if _has_distances(projection) and projection.size:
            # Not the Gaussian itself, which is 0 alike for all rows far enough away.
            far = projection.similarity.squared_distances(X[block], projection.landmarks)
        else:
            far = -projection.similarity(X[block], projection.landmarks)
        if sample.blank is not None:  # the mean vector is near everything, and shows nothing
            far[sample.blank[block]] = np.finfo(float).max
        for _ in range(min(NEAREST, len(far))):
            best = far.argmin(axis=0)
            rows.append(best + block.start)
            distances.append(far[best, every])
            far[best, every] = np.inf
    order = np.argsort(distances, axis=0, kind="stable")[:NEAREST]
    return Search(np.array(rows)[order, every], np.array(distances)[order, every])


def with_captions(model: Model, sources: Sequence[Sample], target: Sample) -> Model:
    """If an encoder made the rows, name each landmark after the real row that is nearest to it."""
    encoding = encoding_of(model)
    opaque = [column for column in encoding.columns if column.opaque] if encoding else []
    if encoding is None or not opaque or model.landmark_model.captions:
        return model
    if isinstance(model, BatchModel):
        batches = dict(model.batches)
        for way in (way for way in routes(model, target.table, target.X) if way.fitted):
            *own, rows = (one.encoded_for(way.model) for one in (*sources, target.take(way.rows)))
            batches[way.batch] = with_captions(way.model, own, rows)
        return BatchModel.of(with_captions(model.source_only_, sources, target), batches)
    samples = [sample.read_with(encoding) for sample in (*sources, target)]
    scorer, baseline = _captioned(model.landmark_model, opaque, samples), model.baseline
    if baseline is not None:
        same = is_source_only(model)
        theirs = scorer if same else _captioned(baseline.landmark_model, opaque, samples)
        baseline = replace(baseline, landmark_model=theirs)
    return replace(model, landmark_model=scorer, baseline=baseline)


def _captioned(model: LandmarkModel, columns: list[Column], samples: list[Sample]) -> LandmarkModel:
    found = [(s.table, search(model.projection, s)) for s in samples if s.table is not None]
    captions = []
    for at in range(model.projection.size):
        table, nearest = min(found, key=lambda pair: pair[1].distances[0, at])
        text = " | ".join(column.shown(table, nearest.rows[0, at]) for column in columns)
        captions.append(short(text, CAPTION_LENGTH))
    return replace(model, captions=captions)


def neighbours(
    study: Study, field_map: FieldMap, landmarks: list[Landmark], detailed: int
) -> list[list[Neighbour]]:
    """Each landmark's nearest rows, with their values for the first `detailed` landmarks."""
    in_sources = [search(study.model.projection, source) for source in study.sources]
    domains: dict[str, list[tuple[Sample, int | None, Search]]] = {
        "target": [(study.target, None, search(study.model.projection, study.target))],
        "source": list(zip(study.sources, range(len(in_sources)), in_sources, strict=True)),
    }

    def near(landmark: Landmark, domain: str) -> list[Neighbour]:
        at, full = landmark.index, landmark.number <= detailed
        candidates = [
            (distance, row, sample, source)
            for sample, source, found in domains[domain]
            for distance, row in zip(found.distances[:, at], found.rows[:, at], strict=True)
        ]
        nearest = sorted(candidates, key=lambda candidate: candidate[0])[:NEAREST]
        return [
            Neighbour(
                domain,
                sample.name,
                sample.row_name(row),
                sample.position(row),
                study.label(source, row),
                field_map.cells(sample.as_given(slice(row, row + 1)), landmark.fields)
                if full
                else [],
                sample.texts(row) if full else [],
                sample.thumbnail(row) if full or (domain, rank) == ("target", 0) else None,
            )
            for rank, (_, row, sample, source) in enumerate(nearest)
        ]

    return [[] if one.trend else near(one, "target") + near(one, "source") for one in landmarks]
