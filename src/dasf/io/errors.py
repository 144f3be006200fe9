"""The error for input that cannot be used, and how messages quote users' text."""

from collections.abc import Iterable

# Enough of a cell, and enough items of a list, to recognise them on one line.
QUOTED_CHARACTERS = 40
LISTED_ITEMS = 6

# Someone who looks for a column needs more, since labels are often the last.
LISTED_COLUMNS = 30


class InputError(ValueError):
    """A file cannot be used. The message names it, the cause and, if there is one, the cure."""

    def __init__(self, origin: object, cause: str) -> None:
        super().__init__(origin, cause)

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.args[1]}"


class NoRowsError(InputError):
    """A file has columns and nothing in them, as some parts of a Parquet data set do."""


def quoted(value: object) -> str:
    """`value` in quotes, shortened, with its control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= QUOTED_CHARACTERS else text[:QUOTED_CHARACTERS] + "...")


def listed(values: Iterable[object], most: int = LISTED_ITEMS) -> str:
    """The first few `values`, quoted, and how many more there are."""
    items = list(values)
    shown, more = ", ".join(map(quoted, items[:most])), len(items) - most
    return f"{shown} and {more:,} more" if more > 0 else shown


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count and its noun, as in "1 row" and "2 rows"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
