"""Gather the four answers, and give them as a page, a summary and a result."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from dasf import __version__
from dasf.core.fitted import Model
from dasf.encode.column import Cell
from dasf.encode.encoding import encoding_of
from dasf.report.checks import choose_checks
from dasf.report.fields import FieldMap, holds_vectors, mean_row
from dasf.report.importance import important_columns
from dasf.report.landmarks import Landmark, list_landmarks, numbers
from dasf.report.neighbours import Neighbour, neighbours, with_captions
from dasf.report.page import render
from dasf.report.picture import draw
from dasf.report.result import Result, from_forecast, from_scores
from dasf.report.sample import Sample
from dasf.report.scores import score
from dasf.report.shift import compare_domains
from dasf.report.study import Study, make_study
from dasf.report.verdict import make_forecast
from dasf.utils.errors import Option, Spelling, as_keyword

# Landmarks that get a table of their own; the rest get a line. 600 then make a page of 0.6 MB.
DETAILED_LANDMARKS = 40


@dataclass(frozen=True)
class Report:
    """One account of a fit, three ways."""

    html: str
    summary: dict[str, Any]
    result: Result


def build_report(
    model: Model,
    sources: Sequence[Sample],
    target: Sample,
    *,
    given: Any = None,
    source_only: Any = None,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
    first_row: int = 1,
    spelling: Spelling | None = None,
) -> Report:
    """Report on `model`, given rows as it takes them.

    `sources` are in the order of their domain ids. `given` marks the target rows whose labels went
    into the fit, `source_only` holds a source-only model's labels for the target, and `notes` and
    `warnings` say how the files were read.
    Rows and unnamed columns are numbered from `first_row`. `spelling`
    words the options of a whole run; without it, the page speaks of an estimator's arguments.
    """
    *sources, target = _without_folders([*sources, target])
    if (encoding := encoding_of(model)) is not None:
        *sources, target = (sample.read_with(encoding) for sample in (*sources, target))
    model = with_captions(model, [*sources, target])
    study = make_study(model, sources, target, given, source_only)
    field_map = _fields(model, study, first_row)
    typical = mean_row(study.some_target.X) if field_map.vectors else None
    landmarks = list_landmarks(study.model, study.classes, field_map, typical)
    nearest = neighbours(study, field_map, landmarks, DETAILED_LANDMARKS)
    forecast = make_forecast(model, study)
    scores = score(study, model.classes_)
    shift = compare_domains(study, field_map, numbers(study.model))
    checks = choose_checks(study)
    weights = _source_weights(study)
    important = important_columns(study.model, field_map)
    result = from_forecast(forecast, target.size)
    if scores is not None and scores.strangers < scores.rows:
        result = from_scores(scores, forecast)

    html = render(
        study=study,
        method=model.method,
        forecast=forecast,
        weights=weights,
        scores=scores,
        result=result,
        spelling=spelling,
        shift=shift,
        picture=draw(study, field_map, landmarks),
        field_map=field_map,
        landmarks=[
            (landmark, near, _averages(landmark, field_map, typical))
            for landmark, near in zip(landmarks, nearest, strict=True)
        ],
        detailed=DETAILED_LANDMARKS,
        important=important,
        checks=checks,
        unfamiliar=0 if study.familiarity is None else np.count_nonzero(study.familiarity),
        notes=notes,
        warnings=warnings,
        first_row=first_row,
        option=spelling and (lambda *given: spelling(Option(*given))),
        command_line=spelling not in (None, as_keyword),
        version=__version__,
    )
    summary = {
        "dasf_version": __version__,
        "estimator": model.method,
        "sources": [{"name": source.name, "rows": source.size} for source in sources],
        "target": {"name": target.name, "rows": target.size, "given": int(study.given.sum())},
        "classes": study.classes,
        "n_landmarks": len(landmarks),
        "adaptation": asdict(forecast),
        "source_weights": [{"name": name, "weight": weight} for name, weight in weights],
        "scores": None if scores is None else asdict(scores),
        "shift": asdict(shift),
        "important_columns": list(map(asdict, important)),
        "landmarks": list(map(_entry, landmarks, nearest)),
        "checks": asdict(checks),
    }
    return Report(html, summary, result)


def _without_folders(samples: list[Sample]) -> list[Sample]:
    """Call files by their names alone, unless only their folders tell them apart."""
    short = [replace(sample, name=PurePath(sample.name).name) for sample in samples]
    return short if len({sample.name for sample in short}) == len(samples) else samples


def _fields(model: Model, study: Study, first: int) -> FieldMap:
    if (encoding := encoding_of(model)) is not None:
        return FieldMap.of_encoding(encoding).knowing(model.profile)
    vectors = all(holds_vectors(sample.X) for sample in (*study.sources, study.target))
    plain = FieldMap.of_rows(study.some_source.X, model.inputs.names, first=first, vectors=vectors)
    return plain.knowing(model.profile)


def _source_weights(study: Study) -> list[tuple[str, float]]:
    """Each source's name and share of the fit, if there were several."""
    weights = {} if study.adaptation is None else study.adaptation.source_weights
    if len(weights) < 2:
        return []
    ids = sorted(weights)
    one_each = len(ids) == len(study.sources)
    names = [source.name for source in study.sources] if one_each else [f"source {i}" for i in ids]
    return [(name, float(weights[i])) for name, i in zip(names, ids, strict=True)]


def _averages(landmark: Landmark, field_map: FieldMap, typical: np.ndarray | None) -> list[Cell]:
    if typical is None or landmark.number > DETAILED_LANDMARKS:
        return []
    return field_map.cells(typical, landmark.fields)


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
