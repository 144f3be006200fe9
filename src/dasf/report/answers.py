"""What the report says of one model and its target."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from dasf.core.fitted import Model
from dasf.encode.column import Cell
from dasf.encode.encoding import encoding_of
from dasf.report.fields import FieldMap, holds_vectors, mean_row
from dasf.report.importance import Importance, important_columns
from dasf.report.landmarks import Landmark, list_landmarks, numbers
from dasf.report.neighbours import Neighbour, neighbours
from dasf.report.result import Result, from_forecast, from_scores, from_values
from dasf.report.scores import Scores, score
from dasf.report.shift import DomainComparison, compare_domains
from dasf.report.study import Study
from dasf.report.value_scores import Scatter, ValueScores, score_values
from dasf.report.verdict import Forecast, make_forecast
from dasf.report.wording import about_intervals


@dataclass(frozen=True, eq=False)
class Answers:
    study: Study
    field_map: FieldMap
    forecast: Forecast
    scores: Scores | ValueScores | None
    scatter: Scatter | None
    result: Result
    shift: DomainComparison
    weights: list[tuple[str, float]]  # of the sources, if there are several
    important: list[Importance]
    landmarks: list[tuple[Landmark, list[Neighbour], list[Cell]]]  # and a typical row's values
    detailed: int  # the landmarks that get a table of their own; the rest get a line
    first_row: int

    def summary(self) -> dict[str, Any]:
        return {
            "n_landmarks": len(self.landmarks),
            "adaptation": asdict(self.forecast),
            "source_weights": [{"name": name, "weight": weight} for name, weight in self.weights],
            "scores": None if self.scores is None else asdict(self.scores),
            "shift": asdict(self.shift),
            "important_columns": list(map(asdict, self.important)),
            "landmarks": [
                _entry(landmark, nearest, self.first_row) for landmark, nearest, _ in self.landmarks
            ],
        }


def answer(
    model: Model, study: Study, first_row: int, detailed: int, forecast: Forecast | None = None
) -> Answers:
    """Unnamed columns are numbered from `first_row`. A `forecast` replaces the model's own."""
    field_map = _fields(model, study, first_row)
    typical = mean_row(study.some_target.X) if field_map.vectors else None
    landmarks = list_landmarks(
        study.model, [] if study.outcomes else study.classes, field_map, typical
    )
    averages = [
        field_map.cells(typical, one.fields) if typical is not None and at < detailed else []
        for at, one in enumerate(landmarks)
    ]
    nearest = neighbours(study, field_map, landmarks, detailed)
    forecast = forecast or make_forecast(model, study)
    scores, scatter, result = _measure(model, study, forecast)
    if study.given.all():  # no row is left to audit
        result = replace(result, step="use")
    return Answers(
        study,
        field_map,
        forecast,
        scores,
        scatter,
        result,
        compare_domains(study, field_map, numbers(study.model)),
        _source_weights(study),
        important_columns(study.model, field_map),
        list(zip(landmarks, nearest, averages, strict=True)),
        detailed,
        first_row,
    )


def _measure(
    model: Model, study: Study, forecast: Forecast
) -> tuple[Scores | ValueScores | None, Scatter | None, Result]:
    """Any true scores, a regression's plot of them, and the answer."""
    if study.outcomes is not None:
        scored = score_values(study, study.outcomes, adapted=forecast.adapted)
        result = from_values(forecast, scored, about_intervals(model), told=bool(study.given.any()))
        return (scored.scores, scored.scatter, result) if scored else (None, None, result)
    if (scores := score(study, model.classes_)) is not None and scores.strangers < scores.rows:
        return scores, None, from_scores(scores, forecast)
    return scores, None, from_forecast(forecast, study.target.size)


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
    names = [
        f"{batch or '(no batch)'} in {source.name}" if len(source.batches) > 1 else source.name
        for source in study.sources
        for batch in source.batches or [""]
    ]
    if len(names) != len(ids):
        names = [f"source {i}" for i in ids]
    return [(name, float(weights[i])) for name, i in zip(names, ids, strict=True)]


def _entry(landmark: Landmark, nearest: list[Neighbour], first_row: int) -> dict[str, Any]:
    return {
        "number": landmark.number,
        "description": landmark.description,
        "weights": {pull.label: pull.weight for pull in landmark.pulls},
        "values": dict(zip(landmark.columns, landmark.values, strict=True)),
        "nearest": [
            {
                "domain": near.domain,
                "file": near.file,
                "row": str(near.position + first_row),
                "label": near.label,
            }
            for near in nearest
        ],
    }
