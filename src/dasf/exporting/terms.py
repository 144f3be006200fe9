"""The operations that a formula is made of. Each gives a number, a truth or a text for each row.

A number may be empty, which is NULL in SQL and NaN in ONNX. Arithmetic keeps it so, and a
comparison with it does not hold. `onnx_graph` and `sql` each spell every operation here.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, TypeAlias

import numpy as np

from dasf.exporting.spellings import Spellings

Value: TypeAlias = "Term | float | str"

# What `parse` reads. A larger exponent could be an error in PostgreSQL.
NUMBER = r" *[+-]?([0-9]{1,99}[.]?[0-9]{0,99}|[.][0-9]{1,99})([eE][+-]?[012]?[0-9]{1,2})? *"

# SQLite's parser takes about 25 levels of brackets, so a text is changed in several operations.
MOST_REPLACEMENTS = 12

# PostgreSQL makes an error of underflow, so `exp` stops well short of it.
LEAST_EXPONENT = -300.0


@dataclass(frozen=True, eq=False)
class Term:
    """An operation on other terms, with any `constant` that it needs."""

    operation: str
    arguments: tuple["Term", ...] = ()
    constant: Any = None

    __array_ufunc__ = None  # so that NumPy's numbers leave their operators to these

    def __add__(self, other: Value) -> "Term":
        return self if other == 0 else apply("add", self, other)

    def __sub__(self, other: Value) -> "Term":
        return self if other == 0 else apply("subtract", self, other)

    def __rsub__(self, other: float) -> "Term":
        return apply("subtract", other, self)

    def __mul__(self, other: Value) -> "Term":
        return self if other == 1 else apply("multiply", self, other)

    def __truediv__(self, other: Value) -> "Term":
        return self if other == 1 else apply("divide", self, other)

    def __mod__(self, other: float) -> "Term":
        return self - floor(self / other) * other

    def __lt__(self, other: Value) -> "Term":
        return apply("less", self, other)

    def __le__(self, other: Value) -> "Term":
        return apply("at_most", self, other)

    def __gt__(self, other: Value) -> "Term":
        return apply("less", other, self)

    def __ge__(self, other: Value) -> "Term":
        return apply("at_most", other, self)

    def __and__(self, other: "Term") -> "Term":
        return apply("all", self, other)

    def __or__(self, other: "Term") -> "Term":
        return apply("any", self, other)

    def __invert__(self) -> "Term":
        """Not for a comparison of numbers that may be empty."""
        return apply("not", self)

    def equals(self, other: Value) -> "Term":
        return apply("equal", self, other)

    @property
    def is_empty(self) -> "Term":
        return apply("is_empty", self)

    def otherwise(self, *others: Value) -> "Term":
        """This number or, where it is empty, the first of the `others` that is not."""
        return apply("otherwise", self, *others)


def apply(operation: str, *arguments: Value, constant: Any = None) -> Term:
    terms = (a if isinstance(a, Term) else Term("constant", (), a) for a in arguments)
    return Term(operation, tuple(terms), constant)


EMPTY = Term("constant", (), np.nan)


# --- Cells


class Storage(Enum):
    """A family of the types that an engine may give a column."""

    TEXT = auto()  # enumerations too
    INTEGER = auto()
    DECIMAL = auto()
    DOUBLE = auto()
    SINGLE = auto()
    BOOLEAN = auto()  # in SQLite, any integer
    TEMPORAL = auto()  # a date or a time without a zone; in SQLite and ONNX, any text
    ZONED = auto()
    UUID = auto()


NUMBER_TYPES = (Storage.INTEGER, Storage.DECIMAL, Storage.DOUBLE, Storage.SINGLE)


def number_cell(name: str, missing: frozenset[str], *, points: bool) -> Term:
    """A database may hold it as text. That must be `missing`, or a number, with `points` or not."""
    return apply("number_cell", constant=(name, missing, points))


def text_cell(name: str) -> Term:
    """Read a cell as text without space around it, and "" if empty. Dates are ISO 8601 in UTC."""
    return apply("text_cell", constant=name)


def has_type(name: str, *types: Storage) -> Term:
    """Test whether a column is stored as one of the `types`."""
    return apply("has_type", constant=(name, types))


def refuse(fault: Term, number: Term, message: str) -> Term:
    """The `number`, but the whole run stops if any row has the `fault`."""
    return apply("refuse", fault, number, constant=message)


# --- Text


def part(text: Term, separator: str, place: int) -> Term:
    """The piece at this `place`, from 0, or "" if there are fewer."""
    return apply("part", text, constant=(separator, place))


def contains(text: Term, character: str) -> Term:
    return ~part(text, character, 0).equals(text)


def parse(text: Term) -> Term:
    """Empty unless the text is a plain number."""
    return apply("parse", text)


def has_digits(text: Term, fewest: int, most: int) -> Term:
    """Test whether the text is only digits, and has from `fewest` to `most` of them."""
    return apply("has_digits", text, constant=(fewest, most))


def look_up(text: Term, spellings: Spellings) -> Term:
    """Return the value of the text, or empty if it is none of the `spellings`."""
    key, pairs = text, spellings.replacements()
    for start in range(0, len(pairs), MOST_REPLACEMENTS):
        key = apply("replace", key, constant=pairs[start : start + MOST_REPLACEMENTS])
    key = apply("lower", key) if spellings.fold_case else key
    if not spellings.numbers:
        return apply("look_up", key, constant=spellings)
    number = parse(apply("replace", key, constant=[(",", ".")]))
    return apply("look_up", key, number, constant=spellings)


# --- Choices


def choose(cases: Sequence[tuple[Term, Value]], default: Value) -> Term:
    """The number or the text of the first case that holds."""
    return apply("choose", *(one for case in cases for one in case), default)


def where(condition: Term, then: Value, default: Value) -> Term:
    return choose([(condition, then)], default)


def any_of(conditions: Sequence[Term]) -> Term:
    return apply("any", *conditions)


def among(number: Term, values: Sequence[float]) -> Term:
    return apply("among", number, constant=values)


def label(code: Term, classes: np.ndarray) -> Term:
    return apply("label", code, constant=classes)


# --- Numbers. Only `floor` and `linear` may be given an empty one.


def least(*numbers: Value) -> Term:
    return apply("least", *numbers)


def greatest(*numbers: Value) -> Term:
    return apply("greatest", *numbers)


def clip(number: Term, low: float, high: float) -> Term:
    number = greatest(number, low) if np.isfinite(low) else number
    return least(number, high) if np.isfinite(high) else number


def floor(number: Term) -> Term:
    return apply("floor", number)


def exp(number: Term) -> Term:
    return apply("exp", greatest(number, LEAST_EXPONENT))


def sqrt(number: Term) -> Term:
    return apply("sqrt", greatest(number, 0))


def sin(number: Term) -> Term:
    return apply("sin", number)


def asinh(number: Term) -> Term:
    return apply("asinh", number)


def square(number: Term) -> Term:
    return apply("square", number)


@dataclass(frozen=True, eq=False)
class Indicators:
    """`width` features, of which the one at `code` is 1. A `code` of `width` sets none."""

    code: Term
    width: int


Features: TypeAlias = Sequence[Term | Indicators]


def widths(features: Features) -> list[int]:
    return [one.width if isinstance(one, Indicators) else 1 for one in features]


def linear(features: Features, matrix: np.ndarray) -> list[Term]:
    """`features @ matrix`. Its constant is each argument's rows, and a code's end with zeros."""
    blocks = np.split(np.asarray(matrix, dtype=float), np.cumsum(widths(features))[:-1])
    pairs = [
        (one.code, np.vstack([rows, 0 * rows[0]])) if isinstance(one, Indicators) else (one, rows)
        for one, rows in zip(features, blocks, strict=True)
    ]
    product = apply("linear", *(term for term, _ in pairs), constant=[rows for _, rows in pairs])
    return [apply("output", product, constant=place) for place in range(matrix.shape[1])]


def total(numbers: Sequence[Term]) -> Term:
    return linear(numbers, np.ones((len(numbers), 1)))[0]
