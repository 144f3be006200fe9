"""The predictions most worth checking by hand, chosen without true labels."""

from dataclasses import dataclass

import numpy as np

from dasf.report.study import Study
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
class Checks:
    """Three kinds of doubtful row. None is listed twice, or at all if its label was given."""

    closest_calls: list[Check]
    changed: list[Check]
    remote: list[Check]


def choose_checks(study: Study) -> Checks:
    """List unfamiliar rows, narrow wins, and the surest departures from the source-only model."""
    top_two = np.partition(study.scores, -2, axis=1)[:, -2:]
    lead = top_two[:, 1] - top_two[:, 0]
    free = ~study.given

    def take(eligible: np.ndarray | bool, rank: np.ndarray) -> list[Check]:
        rows = np.flatnonzero(free & eligible)
        rows = rows[np.argsort(rank[rows], kind="stable")[:LISTED_ROWS]]
        free[rows] = False
        return [_check(study, int(row)) for row in rows]

    kinds = np.zeros(len(lead)) if study.familiarity is None else study.familiarity
    remote = take(kinds > 0, -kinds)
    closest_calls = take(True, lead)
    changed = take(study.source_only is not None and study.source_only != study.predicted, -lead)
    return Checks(closest_calls, changed, remote)


def _check(study: Study, row: int) -> Check:
    chances, first = study.probabilities[row], study.predicted[row]
    second = next(code for code in np.argsort(-study.scores[row], kind="stable") if code != first)
    return Check(
        row=study.target.row_name(row),
        position=row,
        prediction=study.classes[first],
        probability=float(chances[first]),
        runner_up=study.classes[second],
        runner_up_probability=float(chances[second]),
        source_only=None if study.source_only is None else study.classes[study.source_only[row]],
        text=[short(text, 300) for text in study.target.texts(row)[:3] if text.strip()],
    )
