"""A first or last row that is unlike the others, and so is likely not data."""

import re
from collections import Counter

import numpy as np

from dasf.read.cells import MISSING, is_plain_number, tidy
from dasf.read.columns import as_text
from dasf.read.options import ReadOptions
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, Option

# A row is compared with so many others, in so many columns. With too few, it may differ by chance.
MOST_ROWS, FEWEST_ROWS, MOST_COLUMNS = 150, 20, 50

_TOTAL = re.compile(r"((grand |sub)?totals?|sum) ?:?", re.IGNORECASE)


def check_first_row(table: Table, options: ReadOptions) -> None:
    """Raise if it is all words, which its columns of numbers or codes never hold again."""
    if len(table) <= FEWEST_ROWS or options.skip_after_header is not None:
        return
    votes = []
    for cells in table.columns[:MOST_COLUMNS]:
        first, *others = map(tidy, as_text(cells[:MOST_ROWS]).to_pylist())
        below = Counter(others)
        if first.casefold() in MISSING:
            continue
        if first in below or re.fullmatch(r"[-+.,\d :/]+", first) or is_plain_number(first):
            return
        numbers = sum(count for cell, count in below.items() if is_plain_number(cell))
        votes.append(numbers > len(others) / 2 or len(below) <= len(others) / 4)
    if sum(votes) < max(len(votes) / 2, 2):
        return
    if not options.header:
        template = "Give {} to match columns by name, or {} to pass over it."
        choices = [Option("header", True), Option("skip_rows", table.head[0][0])]
    else:
        template = "Give {} to pass over it, {} if it is the header, or {} to keep it."
        header = Option("skip_rows", table.head[1][0] - 1)
        choices = [Option("skip_after_header", 1), header, Option("skip_after_header", 0)]
    cause = "its first row is unlike the others, and looks like a header or units."
    raise table.misread(cause, Message(template, *choices))


def check_last_row(table: Table) -> None:
    """Raise if it calls itself a total, or holds the sums of the rows above it."""
    whole = table.rows[0] == 1 and len(table) <= MOST_ROWS
    end, named, sums = table.take(slice(-MOST_ROWS, None)), False, []
    for name in end.names[:MOST_COLUMNS]:
        *texts, text = end.text(name).tolist()
        named |= bool(texts and _TOTAL.fullmatch(tidy(text))) and text not in texts
        *values, last = end.parsed(name, MISSING)[0]
        above = np.array(values)[np.isfinite(values)]
        # Fewer terms add up to the next value by chance too often.
        if np.isfinite(last) and np.count_nonzero(above) >= 4:
            with np.errstate(all="ignore"):
                share, times = above.sum() / last, abs(last) / np.abs(above).max()
            adds_up = abs(share - 1) < 1e-3 if whole else 0 < share < 1.001
            sums.append(adds_up and times > (1 if whole else 5))
    if named or sum(sums) >= max(len(sums) / 2, 1):
        choices = Option("skip_footer", 1), Option("skip_footer", 0)
        remedy = Message("Give {} to leave it out, or {} to keep it.", *choices)
        raise InputError(
            table.origin, f"its last row, row {table.rows[-1]}, looks like totals.", remedy
        )
