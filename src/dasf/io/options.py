"""What a user can say about how a file is laid out."""

from dataclasses import dataclass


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
