"""How a file writes its numbers and dates, and what its cells prove of that."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from dasf.read.columns import MIXED, Cells, as_text
from dasf.read.numbers import number_readings

# Rows of each chunk that are searched for proof of the decimal mark, until enough is found.
MARK_ROWS = 200

# Fewer different cells than this may be slips of the hand.
FIRM_PROOF = 3

DECIMAL_MARKS = (".", ",")

# Dates that are valid with the day first, and with the month first.
_DAY, _MONTH, _YEAR = "(0?[1-9]|[12]\\d|3[01])[-/.]", "(0?[1-9]|1[0-2])[-/.]", r"\d\d(\d\d)?\b"
_START = "^ *([A-Za-z]+,? )?"
DATE_ORDERS = {
    "day-first": f"{_START}{_DAY}{_MONTH}{_YEAR}",
    "month-first": f"{_START}{_MONTH}{_DAY}{_YEAR}",
}


@dataclass(frozen=True)
class Conventions:
    """What is known of a file from outside it: from its user, its source or a model."""

    decimal: str | None = None
    thousands: bool = False  # whether the other mark is known to set off thousands
    date_order: str | None = None

    @classmethod
    def given(cls, decimal: str | None, date_order: str | None) -> "Conventions":
        return cls(decimal, decimal is not None, date_order)

    def otherwise(self, other: "Conventions") -> "Conventions":
        """These, with `other` for whatever they leave open."""
        numbers = self if self.decimal else other
        return Conventions(numbers.decimal, numbers.thousands, self.date_order or other.date_order)


UNKNOWN = Conventions()


def count_proofs(
    columns: Iterable[Cells], known: Conventions, before: Counter[str]
) -> Counter[str]:
    """Add the cells that only one mark or one order can read: 1,5 is proof and 1,500 is not."""
    marks = not (known.decimal or proven(before, DECIMAL_MARKS, FIRM_PROOF))
    orders = not (known.date_order or proven(before, DATE_ORDERS, FIRM_PROOF))
    proofs = before.copy()
    for cells in map(_typed_text, columns if marks or orders else ()):
        if cells is None:
            continue
        first = cells[:MARK_ROWS].drop_null()
        if marks:
            texts = (text for text in first.unique().to_pylist() if "." in text or "," in text)
            proofs.update(
                mark for own in map(number_readings, texts) if len(own) == 1 for mark in own
            )
        if orders and pc.match_substring_regex(first, "|".join(DATE_ORDERS.values())).true_count:
            dates = cells.drop_null().unique()
            valid = {
                name: pc.match_substring_regex(dates, form) for name, form in DATE_ORDERS.items()
            }
            either = pc.and_(*valid.values()).true_count
            proofs.update({name: own.true_count - either for name, own in valid.items()})
    return proofs


def proven(proofs: Counter[str], choices: Iterable[str], least: int = 1) -> str | None:
    """The one of the `choices` that most cells prove, if `least` do."""
    best = max(choices, key=proofs.__getitem__)
    return best if proofs[best] >= least else None


def has_thousands(columns: Iterable[Cells], decimal: str) -> bool:
    """Whether any cell has thousands that are set off by the mark which is not the `decimal`."""
    other = "," if decimal == "." else "."
    grouped = rf"^ *[+-]?[1-9]\d{{0,2}}([{other}]\d{{3}})+([{decimal}]\d*)? *$"
    texts = (cells for cells in map(_typed_text, columns) if cells is not None)
    return any(pc.match_substring_regex(cells, grouped).true_count for cells in texts)


def _typed_text(cells: Cells) -> Cells | None:
    """The cells that were stored as text."""
    if cells.type == MIXED:
        return as_text(cells).filter(pc.is_nan(cells.field("number")))
    return cells if cells.type == pa.string() else None
