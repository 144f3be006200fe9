"""From the rows of a text file or a sheet to tables: the header, blank rows and uneven rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dasf.read.cells import TEXT, is_plain_number, tidy
from dasf.read.options import NO_HEADER, ReadOptions
from dasf.read.table import Table, check_names, positions
from dasf.utils.errors import InputError, Message, Option, counted, listed, quoted, sentences

Row = Sequence[Any]  # text, then None for each cell that a short row lacks

_TITLE = Message("Pass over lines above the header with {}.", Option("skip_rows"))

# Above fewer rows than this, a row of data may be unlike all the others by chance.
TELLING_ROWS = 20


def grid_tables(origin: str, batches: Iterable[list[Any]], options: ReadOptions) -> Iterator[Table]:
    """Yield a table for each batch of rows."""
    layout, done, blank = None, 0, 0
    for rows, n_blank in _filled_rows(batches, options.skip_footer or 0):
        blank += n_blank
        if rows and layout is None:
            if options.separator is None:
                _check_split(origin, rows)
            layout = _layout(origin, rows, options.header)
            rows = rows[options.header :]
            if options.header and rows and not "".join(filter(None, rows[0])).strip("-=_ "):
                rows, blank = rows[1:], blank + 1  # a rule under the header
        if rows and layout is not None:
            cells = np.array(_even(layout, rows, done), dtype=TEXT)
            numbers = done + np.arange(1, len(rows) + 1)
            yield replace(layout, columns=tuple(cells.T), rows=numbers, blank_rows=blank)
            done, blank = done + len(rows), 0


def _filled_rows(batches: Iterable[list[Any]], footer: int) -> Iterator[tuple[list[Row], int]]:
    """Yield rows that are not blank, and how many were. A `footer` may be uneven, so pad it."""
    held: list[Row] = []
    for batch in batches:
        rows = [row for row in batch if (row[0] or "").strip() or _filled(row)]
        held += rows
        ready = max(len(held) - footer, 0)
        yield held[:ready], len(batch) - len(rows)
        held = held[ready:]
    yield [[cell or "" for cell in row] for row in held], 0


def _filled(row: Row) -> int:
    return sum(1 for cell in row if cell and cell.strip())


def _layout(origin: str, rows: list[Row], header: bool) -> Table:
    """A table without rows that has the file's column names."""
    first, no_rows = rows[0], np.arange(0)
    numbers = positions(len(first))
    if not header:
        if _names_columns(first, rows[1:]):
            raise InputError(
                origin,
                f"it is read without a header, but its first line, {listed(filter(None, first))}, "
                "looks like one.",
                Message(
                    "Give {} to match columns by name, or keep them by position and pass over "
                    "that line with {}.",
                    Option("header", True),
                    Option("skip_rows"),
                ),
            )
        return Table(origin, numbers, (), no_rows, header=False)
    # A header may leave the name of an index blank, but a title fills far fewer cells than a row.
    usual = int(np.median([_filled(row) for row in rows[:100]]))
    if _filled(first) < usual - 1 and _filled(first) <= usual / 2:
        text = quoted(next(cell for cell in first if cell and cell.strip()))
        raise InputError(origin, f"its first line, {text}, looks like a title.", _TITLE)
    given = [tidy(cell or "") for cell in first]
    names = tuple(name or number for name, number in zip(given, numbers, strict=True))
    unnamed = tuple(number for name, number in zip(given, numbers, strict=True) if not name)
    if any(map(is_plain_number, given)) or all(len(name) == 1 for name in given):
        remedy = Message("Rename one or, if the first line is data, give {}.", NO_HEADER)
    else:
        remedy = sentences("Rename one.", _TITLE)
    check_names(origin, [name for name in given if name] if len(unnamed) > 1 else given, remedy)
    if set(unnamed) & set(given):  # as where pandas numbers the columns, after its index
        spare = {number: f"unnamed {number}" for number in unnamed}
        names = tuple(name or spare[number] for name, number in zip(given, numbers, strict=True))
        unnamed = tuple(spare.values())
    return Table(origin, names, (), no_rows, unnamed=unnamed)


def _names_columns(first: Row, below: list[Row]) -> bool:
    """Whether a row is all different words, which their columns of numbers or codes never hold."""
    words = {place: cell for place, cell in enumerate(first) if cell and cell.strip()}
    if len(set(words.values())) < len(words) or len(below) < TELLING_ROWS:
        return False
    telling = 0
    for place, word in words.items():
        if is_plain_number(word.strip()) or not any(map(str.isalpha, word)):
            return False
        cells = Counter(row[place] or "" for row in below)
        if word in cells:
            return False
        numbers = sum(count for cell, count in cells.items() if is_plain_number(cell.strip()))
        telling += numbers > len(below) / 2 or len(cells) <= len(below) / 4
    return telling >= max(len(words) / 2, 2)


def _even(layout: Table, rows: list[Row], done: int) -> list[Row]:
    """`rows`, which may lack cells only under a blank name."""
    short = [index for index, row in enumerate(rows) if row[-1] is None]
    if not short:
        return rows
    width = max(i + 1 for i, name in enumerate(layout.names) if name not in layout.unnamed)
    for index in short:
        row = rows[index]
        if row[width - 1] is None:
            raise InputError(
                layout.origin,
                f"row {done + index + 1}, which starts {quoted(row[0])}, has "
                f"{counted(list(row).index(None), 'cell')}, not {width}.",
                Message(
                    "Complete it, or pass over lines outside the table with {} or {}.",
                    Option("skip_footer"),
                    Option("skip_rows"),
                ),
            )
        rows[index] = [cell or "" for cell in row]
    return rows


def _check_split(origin: str, rows: list[Row]) -> None:
    """Say why if every line still holds separators: DuckDB found none, or took the wrong one."""
    lines = ["".join(cell or "" for cell in row) for row in rows[:2048]]
    unsplit = len(rows[0]) == 1 or all(row[1] is None for row in rows[len(rows) // 2 :][:10])
    for separator in "\t;|," if unsplit else "\t;":
        counts = [line.count(separator) for line in lines]
        usual, frequency = Counter(counts).most_common(1)[0]
        if usual == 0 or frequency < len(lines) / 2 or len(lines) < 2:
            continue
        odd = next((i for i, count in enumerate(counts) if count != usual), None)
        if odd is None and (unsplit or any(row[-1] is None for row in rows) or _cut(rows)):
            remedy = Message("If it is {}, say so with {}.", repr(separator), Option("separator"))
            raise InputError(origin, "its separator is not clear.", remedy)
        if odd is not None and unsplit:
            place = "its first line" if odd == 0 else "the line"
            raise InputError(
                origin,
                f"{place} {quoted(lines[odd])} has {counted(counts[odd] + 1, 'cell')} where most "
                f"have {usual + 1}.",
                _TITLE if odd == 0 else "Look for a stray separator or quote.",
            )


def _cut(rows: list[Row]) -> bool:
    """Whether the first row looks split at decimal commas, as 1 | 5;2 | 5 does."""
    pairs = zip(rows[0], rows[0][1:], strict=False)
    return all(left[-1:].isdigit() and (right or "")[:1].isdigit() for left, right in pairs)
