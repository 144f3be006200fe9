"""Gather the four answers, and give them as a page, a summary and a few lines."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from dasf import __version__
from dasf.io.encoder import Encoder
from dasf.io.saved import SavedModel
from dasf.predictor import Predictor
from dasf.report.checks import choose_checks
from dasf.report.columns import Cell, Layout, holds_vectors, mean_row
from dasf.report.landmarks import Landmark, list_landmarks, numbers
from dasf.report.neighbours import Neighbour, neighbours, search
from dasf.report.page import render
from dasf.report.picture import draw
from dasf.report.sample import Sample
from dasf.report.scores import score
from dasf.report.shift import measure_shift
from dasf.report.study import Study, make_study
from dasf.report.verdict import find
from dasf.report.wording import shares

# Landmarks that get a table of their own; the rest get a line. 600 then make a page of 0.6 MB.
DETAILED_LANDMARKS = 40


@dataclass(frozen=True)
class Report:
    """One account of a fit, three ways. `lines` are plain text with users' labels in them."""

    html: str
    summary: dict[str, Any]
    lines: list[str]


def build_report(
    model: Predictor,
    sources: Sequence[Sample],
    target: Sample,
    *,
    encoder: Encoder | None = None,
    given: Any = None,
    source_only: Any = None,
    notes: Sequence[str] = (),
    first_row: int = 1,
) -> Report:
    """Report on `model`, given rows as it takes them.

    `sources` are in the order of their domain ids. `encoder` turns rows back into the user's
    columns. `given` marks the target rows whose labels went into the fit, `source_only` holds a
    source-only model's labels for the target, and `notes` say how the files were read. Rows and
    unnamed columns are numbered from `first_row`.
    """
    *sources, target = _without_folders([*sources, target])
    if encoder is not None:
        *sources, target = (sample.read_with(encoder) for sample in (*sources, target))
    study = make_study(model, sources, target, given, source_only)
    layout = _layout(model, study, encoder, first_row)
    typical = mean_row(study.some_target.X) if layout.vectors else None
    landmarks = list_landmarks(study.model, study.classes, layout, typical)
    in_target = search(study.model.projection, target.X)
    nearest = neighbours(study, layout, landmarks, in_target, DETAILED_LANDMARKS)
    finding = find(model, study)
    scores = score(study, model.classes_)
    shift = measure_shift(study, layout, numbers(study.model))
    checks = choose_checks(study, in_target)
    weights = _source_weights(study)
    method = model._method if isinstance(model, SavedModel) else type(model).__name__

    outcome = None if scores is None else scores.outcome(finding.verdict)

    html = render(
        study=study,
        method=method,
        finding=finding,
        weights=weights,
        scores=scores,
        outcome=outcome,
        shift=shift,
        picture=draw(study, layout, landmarks),
        layout=layout,
        landmarks=[
            (landmark, near, _averages(landmark, layout, typical))
            for landmark, near in zip(landmarks, nearest, strict=True)
        ],
        detailed=DETAILED_LANDMARKS,
        checks=checks,
        notes=notes,
        first_row=first_row,
        version=__version__,
    )
    summary = {
        "dasf_version": __version__,
        "estimator": method,
        "sources": [{"name": source.name, "rows": source.size} for source in sources],
        "target": {"name": target.name, "rows": target.size, "given": int(study.given.sum())},
        "classes": study.classes,
        "n_landmarks": len(landmarks),
        "adaptation": asdict(finding),
        "source_weights": [{"name": name, "weight": weight} for name, weight in weights],
        "scores": None if scores is None else asdict(scores),
        "shift": asdict(shift),
        "landmarks": list(map(_entry, landmarks, nearest)),
        "checks": asdict(checks),
    }
    lines = finding.lines
    if weights:
        names, values = zip(*weights, strict=True)
        lines.insert(
            len(finding.evidence), f"Weight of each source: {shares(names, np.array(values))}."
        )
    if scores is not None:
        lines += filter(None, [scores.line, outcome])
    return Report(html, summary, lines)


def _without_folders(samples: list[Sample]) -> list[Sample]:
    """Call files by their names alone, unless only their folders tell them apart."""
    short = [replace(sample, name=PurePath(sample.name).name) for sample in samples]
    return short if len({sample.name for sample in short}) == len(samples) else samples


def _layout(model: Predictor, study: Study, encoder: Encoder | None, first: int) -> Layout:
    if encoder is not None:
        return Layout.of_encoder(encoder)
    names = (
        model._names if isinstance(model, SavedModel) else getattr(model, "feature_names_in_", None)
    )
    vectors = all(holds_vectors(sample.X) for sample in (*study.sources, study.target))
    return Layout.of_rows(study.some_source.X, names, first=first, vectors=vectors)


def _source_weights(study: Study) -> list[tuple[str, float]]:
    """Each source's name and share of the fit, if there were several."""
    weights = {} if study.adaptation is None else study.adaptation.source_weights
    if len(weights) < 2:
        return []
    ids = sorted(weights)
    one_each = len(ids) == len(study.sources)
    names = [source.name for source in study.sources] if one_each else [f"source {i}" for i in ids]
    return [(name, float(weights[i])) for name, i in zip(names, ids, strict=True)]


def _averages(landmark: Landmark, layout: Layout, typical: np.ndarray | None) -> list[Cell]:
    if typical is None or landmark.number > DETAILED_LANDMARKS:
        return []
    return layout.cells(typical, landmark.fields)


def _entry(landmark: Landmark, nearest: list[Neighbour]) -> dict[str, Any]:
    return {
        "number": landmark.number,
        "description": landmark.headline,
        "weights": {pull.label: pull.weight for pull in landmark.pulls},
        "values": dict(zip(landmark.columns, landmark.values, strict=True)),
        "nearest": [
            {"domain": near.domain, "file": near.file, "row": near.row, "label": near.label}
            for near in nearest
        ],
    }
