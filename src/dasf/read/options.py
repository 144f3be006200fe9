"""What a user can say about how a file is laid out."""

from dataclasses import dataclass

from dasf.utils.errors import InputError, Option

NO_HEADER = Option("header", False)


@dataclass(frozen=True)
class ReadOptions:
    """The options of one file. None leaves the choice to the reader."""

    header: bool = True
    skip_rows: int = 0
    skip_footer: int | None = None  # None also refuses a last row that looks like totals
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    sheet: str | None = None


def decimal_mark(name: str | None) -> str | None:
    """The mark that the `decimal` option names."""
    marks = {None: None, "point": ".", "comma": ",", ".": ".", ",": ","}
    if name not in marks:
        raise InputError(Option("decimal", name), "it must be 'point' or 'comma'.")
    return marks[name]
