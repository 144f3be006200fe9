"""The predictions most worth checking by hand, chosen without true labels."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dasf.report.sample import Sample
from dasf.report.study import Outcomes, Study
from dasf.report.wording import short

# Rows in each list: the three together are an hour's checking.
LISTED_ROWS = 10


@dataclass(frozen=True)
class Check:
    """One target row to look at."""

    row: str
    position: int  # from 0
    prediction: str
    probability: float
    runner_up: str
    runner_up_probability: float
    source_only: str | None
    text: list[str]  # its free-text cells, shortened


@dataclass(frozen=True)
class ValueCheck:
    """The same, in a regression."""

    row: str
    position: int
    prediction: float
    lower: float
    upper: float
    source_only: float | None
    text: list[str]


@dataclass(frozen=True)
class Checks:
    """Three kinds of doubtful row. None is listed twice, or at all if its label was given."""

    closest_calls: list[Check | ValueCheck]  # in a regression, the most extreme predictions
    changed: list[Check | ValueCheck]
    remote: list[Check | ValueCheck]

    def summary(self, target: Sample, first_row: int) -> dict[str, Any]:
        """With rows by number, and without their text."""
        lists = asdict(self)
        for check in (check for checks in lists.values() for check in checks):
            del check["text"]
            check["row"] = target.number(check["position"], first_row)
        return lists


def choose_checks(study: Study) -> Checks:
    """List unfamiliar rows, narrow wins, and the surest departures from the source-only model."""
    own = study.outcomes
    doubt, departure = _class_doubts(study) if own is None else _value_doubts(own)
    free = ~study.given

    def take(eligible: np.ndarray | bool, rank: np.ndarray) -> list[Check | ValueCheck]:
        rows = np.flatnonzero(free & eligible)
        rows = rows[np.argsort(rank[rows], kind="stable")[:LISTED_ROWS]]
        free[rows] = False
        return [
            _value_check(study, own, row) if own else _check(study, row) for row in rows.tolist()
        ]

    kinds = np.zeros(len(doubt)) if study.familiarity is None else study.familiarity
    remote = take(kinds > 0, -kinds)
    closest_calls = take(True, -doubt)
    changed = take(~np.isnan(departure), -departure)
    return Checks(closest_calls, changed, remote)


def _class_doubts(study: Study) -> tuple[np.ndarray, np.ndarray]:
    """Each row's doubt, and its departure from the source-only model or else NaN."""
    top_two = np.partition(study.scores, -2, axis=1)[:, -2:]
    lead = top_two[:, 1] - top_two[:, 0]
    differs = study.source_only is not None and study.source_only != study.predicted
    return -lead, np.where(differs, lead, np.nan)


def _value_doubts(own: Outcomes) -> tuple[np.ndarray, np.ndarray]:
    middle = np.median(np.concatenate(own.sources))
    theirs = own.predicted if own.source_only is None else own.source_only
    departure = np.where(own.changed, np.abs(own.predicted - theirs), np.nan)
    return np.abs(own.predicted - middle), departure


def _check(study: Study, row: int) -> Check:
    chances, first = study.uncertainty[row], study.predicted[row]
    second = next(code for code in np.argsort(-study.scores[row], kind="stable") if code != first)
    return Check(
        row=study.target.row_name(row),
        position=row,
        prediction=study.classes[first],
        probability=float(chances[first]),
        runner_up=study.classes[second],
        runner_up_probability=float(chances[second]),
        source_only=None if study.source_only is None else study.classes[study.source_only[row]],
        text=_texts(study, row),
    )


def _value_check(study: Study, own: Outcomes, row: int) -> ValueCheck:
    theirs = (
        None if own.source_only is None or not own.changed.any() else float(own.source_only[row])
    )
    lower, upper = study.uncertainty[row].tolist()
    values = float(own.predicted[row]), lower, upper, theirs
    return ValueCheck(study.target.row_name(row), row, *values, _texts(study, row))


def _texts(study: Study, row: int) -> list[str]:
    return [short(text, 300) for text in study.target.texts(row)[:3] if text.strip()]
