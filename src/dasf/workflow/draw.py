"""Draw the target rows of an audit's sheet."""

import msgspec
import numpy as np

from dasf.core.domain import is_known
from dasf.core.groups import apart_from
from dasf.core.sampling import chances, draw
from dasf.encode.outcome import WEIGHT
from dasf.utils.errors import InputError, Option
from dasf.workflow.opened_run import Drawn, OpenedRun
from dasf.workflow.sheet import Sheet, make_sheet

# Half an hour's labelling.
COUNT = 40


def draw_sheet(opened: OpenedRun, count: int | None, seed: int) -> tuple[Sheet, int, bytes]:
    """Return the sheet, the number of newly drawn rows, and the run's record of the draw."""
    ours, table = opened.predictions, opened.table
    labels, weights = np.full(len(table), None, dtype=object), np.full(len(table), np.nan)
    if opened.given is not None:
        labels, weights = opened.given.labels, opened.given.weights
    free = apart_from(ours.domain.group_codes, opened.fitted.given_positions)
    known = np.flatnonzero(is_known(labels))
    if not free.any():
        raise InputError(
            opened.name, "every target row's label, or its group's, went into the fit."
        )
    if not len(rest := np.setdiff1d(np.flatnonzero(free), known)):
        raise InputError(table.origin, "every row has a label already.")
    count = count or COUNT
    if opened.given is None and count < 2:
        raise InputError(Option("count", count), "an audit needs two rows or more.")
    predicted = [own.labels[rest] for own in (ours, ours.source_only or ours)]
    interest, strata = ours.predictor.head.design(predicted, ours.uncertainty[rest])
    own = chances(interest, count := min(count, len(rest)))
    chosen = draw(own, strata, np.random.default_rng([seed, len(known)]))
    # Each round estimates the whole target, and counts by its labels (Des Raj, 1956).
    size, earlier = len(known) + len(rest), weights[known]
    earlier = np.ones(len(known)) if np.isnan(earlier).all() else earlier
    new = count / (count + np.sum(~np.isnan(earlier)))
    earlier = (1 - new) * earlier * size / (np.nansum(earlier) or 1) + new
    weights, rows = np.r_[new / own[chosen], earlier].round(4), np.r_[rest[chosen], known]
    counts = ~np.isnan(weights)
    shown = table.take(rows), labels[rows], opened.reader.label, opened.id_column
    cells = [None if np.isnan(weight) else weight for weight in weights.tolist()]
    sheet = make_sheet(*shown, {WEIGHT: cells})
    record = Drawn(opened.fitted.digest, rows[counts].tolist(), weights[counts].tolist())
    return sheet, len(chosen), msgspec.json.encode(record) + b"\n"
