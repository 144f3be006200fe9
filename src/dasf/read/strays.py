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

# Fewer different numbers in a row are no axis of wavelengths, doses or times.
FEWEST_TICKS = 3

_UNLIKE = "its first row is unlike the others, and looks like a header or units."

_TOTAL = re.compile(r"((grand |sub)?totals?|sum) ?:?", re.IGNORECASE)


def check_first_row(table: Table, options: ReadOptions) -> None:
    """Raise if it looks like a second header: of names, of units, or of wavelengths."""
    if options.skip_after_header is not None:
        return
    if _starts_with_words(table):
        if not options.header:
            template = "Give {} to match columns by name, or {} to pass over it."
            choices = [Option("header", True), Option("skip_rows", table.head[0][0])]
            raise table.misread(_UNLIKE, Message(template, *choices))
    elif not _starts_with_axis(table):
        return
    skip, keep = Option("skip_after_header", 1), Option("skip_after_header", 0)
    header = Option("skip_rows", table.head[1][0] - 1) if options.header else Option("header", True)
    template = "Give {} to pass over it, {} if it is the header, or {} to keep it."
    raise table.misread(_UNLIKE, Message(template, skip, header, keep))


def _starts_with_words(table: Table) -> bool:
    """Whether the first row is all words, which its columns of numbers or codes never repeat."""
    if len(table) <= FEWEST_ROWS:
        return False
    votes = []
    for cells in table.columns[:MOST_COLUMNS]:
        first, *others = map(tidy, as_text(cells[:MOST_ROWS]).to_pylist())
        below = Counter(others)
        if first.casefold() in MISSING:
            continue
        if first in below or re.fullmatch(r"[-+.,\d :/]+", first) or is_plain_number(first):
            return False
        numbers = sum(count for cell, count in below.items() if is_plain_number(cell))
        votes.append(numbers > len(others) / 2 or len(below) <= len(others) / 4)
    return sum(votes) >= max(len(votes) / 2, 2)


def _starts_with_axis(table: Table) -> bool:
    """Whether the first row's numbers lie far from those below, or run in even steps as few do."""
    start = table.select(table.names[:MOST_COLUMNS]).take(slice(MOST_ROWS))
    start = start.written(table.conventions)
    values = np.array([start.parsed(name, MISSING)[0] for name in start.names]).T
    values = values[:, np.isfinite(values[0]) & (np.isfinite(values[1:]).sum(axis=0) >= 5)]
    if len(np.unique(values[0])) < FEWEST_TICKS:
        return False
    first, low, high = values[0], np.nanmin(values[1:], axis=0), np.nanmax(values[1:], axis=0)
    with np.errstate(all="ignore"):
        beyond = np.abs(first - np.clip(first, low, high)) / (high - low)
        steps = np.diff(values, axis=1)
        middle = np.median(steps, axis=1, keepdims=True)
        even = np.mean(np.abs(steps - middle) < 0.01 * np.abs(middle), axis=1) >= 0.8
    if even[0] and even.mean() < 0.2 and (len(first) >= 8 or np.mean(beyond > 0) > 0.5):
        return True
    in_order = max(np.mean(steps[0] > 0), np.mean(steps[0] < 0)) >= 0.9
    return bool(np.mean(beyond > (2 if in_order else 10)) >= 0.8)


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
