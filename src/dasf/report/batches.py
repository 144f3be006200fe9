"""The report's row for each batch, and the verdict on them all."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

from dasf.core.fitted import Model
from dasf.encode.batches import BatchModel, routes
from dasf.report.answers import Answers, answer
from dasf.report.study import Study, make_study
from dasf.report.verdict import Forecast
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
    rows = []
    for way in routes(model, whole.target.table) if isinstance(model, BatchModel) else []:
        target, given = whole.target.take(way.rows), whole.given[way.rows]
        study = make_study(way.model, whole.sources, target, given, None)
        answers = answer(way.model, study, first_row, DETAILED_LANDMARKS)
        if not way.fitted:
            meaning = "This batch has no model of its own, so the source-only model labels it."
            answers = replace(answers, forecast=replace(answers.forecast, meaning=meaning))
        rows.append(BatchRow(way.batch, way.fitted, answers))
    return rows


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
        study, own = row.answers.study, row.answers.summary()
        listed = [{"batch": row.name, **one} for one in own.pop("landmarks")]
        landmarks += listed if study.model is not whole.study.model else []
        entries.append({"name": row.name, "rows": study.target.size, **own})
    return {"n_landmarks": len(landmarks), "landmarks": landmarks, "batches": entries}
