"""Recognise the totals row that spreadsheets often end in."""

import re

import numpy as np

from dasf.read.cells import MISSING, TEXT
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, Option

_WORD = re.compile(r"\s*((grand |sub)?totals?|sum)\s*:?\s*", re.IGNORECASE)

# A totals row shows in any column of numbers, so a wide table need not be parsed whole.
SUMMED_COLUMNS = 12

# Fewer terms than this add up to the next value by chance too often.
FEWEST_TERMS = 4


def refuse_totals(table: Table) -> None:
    """Raise if the last row calls itself a total, or holds the sums of the rows above it."""
    if len(table) > 1 and (_says_total(table) or _adds_up(table)):
        remedy = Message(
            "Leave it out with {}, or keep it with {}.",
            Option("skip_footer", 1),
            Option("skip_footer", 0),
        )
        cause = f"its last row, row {table.rows[-1]}, looks like totals."
        raise InputError(table.origin, cause, remedy)


def _says_total(table: Table) -> bool:
    return any(
        cells.dtype == TEXT and _WORD.fullmatch(cells[-1]) and cells[-1] not in cells[:-1]
        for cells in table.columns
    )


def _adds_up(table: Table) -> bool:
    if table.rows[0] != 1:  # the rows above a later chunk are gone
        return False
    matches = []
    for name in table.names[:SUMMED_COLUMNS]:
        values, _ = table.parsed(name, MISSING)
        last, above = values[-1], values[:-1][np.isfinite(values[:-1])]
        if np.isfinite(last) and np.count_nonzero(above) >= FEWEST_TERMS:
            # A sum of mixed signs can look like any other value; a true total stands out.
            stands_out = abs(last) > np.abs(above).max()
            matches.append(stands_out and np.isclose(last, above.sum(), rtol=1e-3, atol=0))
    return sum(matches) > 0 and sum(matches) >= len(matches) / 2
