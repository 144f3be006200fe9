"""The report's row for each batch, and the verdict on them all."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dasf.core.fitted import Model
from dasf.encode.batches import BatchModel, routes
from dasf.encode.column import FEWEST_ROWS
from dasf.report.answers import Answers, answer
from dasf.report.study import Study, make_study
from dasf.report.verdict import Forecast, make_forecast
from dasf.utils.errors import counted

# Fewer than for one model, so that fifty batches make a page of a few MB.
DETAILED_LANDMARKS = 8


@dataclass(frozen=True, eq=False)
class BatchRow:
    name: str
    fitted: bool  # False if it has no model of its own
    answers: Answers

    @property
    def verdict(self) -> str:
        """The forecast, in a few words."""
        return self.answers.forecast.headline if self.fitted else "Source-only model used"


def batch_rows(model: Model, whole: Study, first_row: int) -> list[BatchRow]:
    """Study each batch of the target under its own model."""
    if not isinstance(model, BatchModel):
        return []
    rows, theirs = [], _source_only_labels(model, whole)
    for way in routes(model, whole.target.table, whole.target.X):
        samples = [*whole.sources, whole.target.take(way.rows)]
        *sources, target = (one.encoded_for(way.model) if way.fitted else one for one in samples)
        compared = way.model.training is not None and way.model.training.adaptation is not None
        labels = None if compared else theirs[way.rows]
        study = make_study(way.model, sources, target, whole.given[way.rows], labels)
        forecast = make_forecast(way.model, study)
        if not way.fitted:
            meaning = "This batch has no model of its own, so the source-only model labels it."
            forecast = replace(forecast, meaning=meaning)
        answers = answer(way.model, study, first_row, DETAILED_LANDMARKS, forecast)
        rows.append(BatchRow(way.batch, way.fitted, answers))
    return rows


def _source_only_labels(model: Model, study: Study) -> np.ndarray:
    if (own := study.outcomes) is not None:
        return own.predicted if own.source_only is None else own.source_only
    return model.classes_[study.predicted if study.source_only is None else study.source_only]


def overall_forecast(pooled: Forecast, rows: list[BatchRow]) -> Forecast:
    """A verdict holds for the whole target only if every adapted batch has it."""
    verdicts = {row.answers.forecast.verdict for row in rows if row.answers.forecast.adapted}
    verdicts = verdicts or {row.answers.forecast.verdict for row in rows}
    counts = Counter(row.verdict.lower() for row in rows).most_common()
    meaning = f"The verdicts on {counted(len(rows), 'batch', 'batches')}: " + "; ".join(
        f"{verdict} ({count:,})" for verdict, count in counts
    )
    verdict = verdicts.pop() if len(verdicts) == 1 else "cannot tell"
    return replace(pooled, verdict=verdict, meaning=f"{meaning}.")


def batch_summary(whole: Answers, rows: list[BatchRow]) -> dict[str, Any]:
    """An entry for each batch, and all models' landmarks. The source-only one's have no batch."""
    landmarks, entries = [{"batch": None, **one} for one in whole.summary()["landmarks"]], []
    for row in rows:
        size, own = row.answers.study.target.size, row.answers.summary()
        listed = [{"batch": row.name, **one} for one in own.pop("landmarks")]
        landmarks += listed if row.fitted else []
        name = row.name if size >= FEWEST_ROWS or not row.name else None  # it may be a person's
        entries.append({"name": name, "rows": size, **own})
    return {"n_landmarks": len(landmarks), "landmarks": landmarks, "batches": entries}
