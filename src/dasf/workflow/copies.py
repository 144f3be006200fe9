"""Whether a cell that has been through a spreadsheet can still be a copy of another."""

import re
from decimal import Decimal

from dasf.read.cells import MISSING, is_plain_number, tidy, value_key

# Spreadsheets keep about 15 digits, so a longer number comes back with zeros at its end.
KEPT_PRECISION = Decimal("1e-12")


def differs(copy: str, original: str) -> bool:
    """True only if rounding, a decimal mark, an encoding or a date's format cannot explain it."""
    copy, original = tidy(copy).lstrip("'"), tidy(original).lstrip("'")
    if is_plain_number(copy) and is_plain_number(original):
        shown, true = (Decimal(text.replace(",", ".")) for text in (copy, original))
        last_place = Decimal(1).scaleb(int(shown.as_tuple().exponent))
        rounded = abs(shown - true) <= max(last_place / 2, abs(true) * KEPT_PRECISION)
        return not rounded and _digits(copy) != _digits(original)  # 1,500 may come back as 1500
    return _is_word(copy) and _is_word(original) and value_key(copy) != value_key(original)


def _digits(text: str) -> str:
    return re.sub(r"[.,]", "", text)


def _is_word(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Za-z _-]+", text)) and text.casefold() not in MISSING
