"""What the text of a cell stands for: nothing, a name or a category."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Context, Decimal

# How R writes no value, and also North America and sodium.
NA = "na"

# Spellings of "no value" among labels too.
NO_LABEL = frozenset(
    {"", "?", NA, "n/a", "n.a.", "nan", "-nan", "null", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)
MISSING = NO_LABEL | {"none", "nil", "missing", ".", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}

# Ways to write a flag. A letter is one only beside its own opposite, since T and N may be tissues.
FLAG_WORDS = {
    **dict.fromkeys(("1", "true", "yes", "checked"), 1),
    **dict.fromkeys(("0", "false", "no", "unchecked"), 0),
}
FLAGS = FLAG_WORDS | {"t": 1, "y": 1, "f": 0, "n": 0}

# Word processors and spreadsheets curl quotes and lengthen dashes as people type.
CURLY = dict(zip("\u2018\u2019\u201c\u201d\u2013\u2212", "''\"\"--", strict=True))
_STRAIGHT = str.maketrans(CURLY)

# Spreadsheets take these, and their full-width forms, for the start of a formula.
_FORMULA = re.compile(r"[\t\r]|\s*[-=+@\uff0d\uff1d\uff0b\uff20]")

_PLAIN_NUMBER = re.compile(
    r"[+-]?(\d{1,30}[.,]?\d{0,30}|[.,]\d{1,30})([eE][+-]?\d{1,3})?", re.ASCII
)
_EXACT = Context(prec=100)  # more digits than a plain number has


def is_plain_number(text: str) -> bool:
    """Whether `text` is digits with at most a sign, a decimal mark and an exponent."""
    return _PLAIN_NUMBER.fullmatch(text) is not None


def tidy(text: str) -> str:
    """`text` with single spaces inside, none around, and one spelling of each accent."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\ufeff", "").split())


def name_key(name: str) -> str:
    """What two spellings of one column's name have in common."""
    return tidy(name).translate(_STRAIGHT).casefold()


def titled(names: Iterable[str], taken: Iterable[str]) -> dict[str, str]:
    """A title for each of a user's columns: its name, with "(data)" after it if that is `taken`."""
    keys, found = set(map(name_key, taken)), {}
    for name in names:
        title = name
        while name_key(title) in keys:
            title += " (data)"
        keys.add(name_key(title))
        found[title] = name
    return found


def value_key(text: str, *, fold: bool = True) -> str:
    """What two spellings of one category have in common: 3 is 3.0 and, with `fold`, A is a."""
    text = tidy(text).translate(_STRAIGHT).removesuffix(" 00:00:00")
    if is_plain_number(text):
        return format(_EXACT.plus(Decimal(text.replace(",", "."))).normalize(_EXACT), "f")
    return text.casefold() if fold else text


def are_flags(texts: Iterable[str]) -> bool:
    """Whether every one of the `texts` says yes or no."""
    keys = set(map(value_key, texts))
    letters = keys - FLAG_WORDS.keys()
    return letters in (set(), {"y", "n"}, {"t", "f"}) or (len(keys) == 1 and keys <= FLAGS.keys())


def inert(text: str) -> str:
    """`text`, behind an apostrophe if it could run as a formula. A number or a sign cannot."""
    harmless = not _FORMULA.match(text) or is_plain_number(text) or not text.strip("+-")
    return text if harmless else f"'{text}"


def is_missing(text: str, missing: frozenset[str]) -> bool:
    """Whether a cell spells "no value"."""
    return tidy(text).casefold() in missing or value_key(text) in missing


def cell_text(value: object) -> str:
    """A typed cell as a CSV file would spell it."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return value
    text = "" if value is None else str(value)
    return "" if text == "nan" else text.removesuffix(".0").removesuffix(" 00:00:00")
