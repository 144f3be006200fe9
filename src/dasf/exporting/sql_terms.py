"""Each operation of a formula as an expression of DuckDB, PostgreSQL or SQLite."""

import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from sqlglot import exp

from dasf.exporting.terms import NUMBER, SPACES, Spellings
from dasf.read.cells import CURLY, is_plain_number, value_key
from dasf.utils.errors import InputError, quoted

Sql = Any  # an expression of sqlglot

# The alias of the user's table. SQLite would take a bare quoted name that it lacks for a string.
TABLE = "t"

# Engines limit the depth of an expression and a function's arguments, so long ones are grouped.
GROUP = 50

# A double tells apart all numbers of this many digits.
DIGITS = 15

BINARY = {
    "add": exp.Add,
    "subtract": exp.Sub,
    "multiply": exp.Mul,
    "less": exp.LT,
    "at_most": exp.LTE,
    "equal": exp.EQ,
    "all": exp.And,
    "any": exp.Or,
}
FUNCTIONS = {"otherwise": "COALESCE"} | {
    name: name.upper() for name in ("floor", "exp", "sqrt", "sin", "asinh")
}


@dataclass(frozen=True)
class Speller:
    """Its method `_NAME` takes the constant and the arguments of the operation NAME."""

    dialect: str

    def __call__(self, operation: str, constant: Any, arguments: list[Sql]) -> Sql:
        if operation in BINARY:
            return _joined(BINARY[operation], arguments)
        if operation in FUNCTIONS:
            return _call(FUNCTIONS[operation], *arguments)
        return getattr(self, f"_{operation}")(constant, *arguments)

    def sum(self, pairs: Iterable[tuple[Callable[[], Sql], np.ndarray]]) -> Sql:
        """One output of `linear`, from each argument and its weight, or a code's weights."""
        terms = [
            _joined(exp.Mul, [_number(weights[0]), argument()])
            if len(weights) == 1
            else _switch(argument(), {at: _number(w) for at, w in enumerate(weights) if w}, 0)
            for argument, weights in pairs
            if weights.any()
        ]
        return _joined(exp.Add, terms or [_double(_number(0))])

    def _constant(self, value: Any) -> Sql:
        if not isinstance(value, str):
            return _number(value)
        return _string(value) if value.isascii() or len(value) > 1 else self._characters(value)

    def _divide(self, _: None, one: Sql, other: Sql) -> Sql:
        return exp.Div(this=_wrapped(one), expression=_wrapped(other), typed=True)

    def _square(self, _: None, number: Sql) -> Sql:
        return _joined(exp.Mul, [number, number.copy()])

    def _not(self, _: None, condition: Sql) -> Sql:
        return exp.Not(this=_wrapped(condition))

    def _is_empty(self, _: None, number: Sql) -> Sql:
        return exp.Is(this=_wrapped(number), expression=exp.Null())

    def _among(self, values: list[float], number: Sql) -> Sql:
        return self._one_of(number, list(map(_number, values)))

    def _one_of(self, value: Sql, choices: list[Sql]) -> Sql:
        if self.dialect == "duckdb" and len(choices) > 1:  # it would make a join of each IN
            place = _call("LIST_POSITION", exp.Array(expressions=choices), value)
            return self._not(None, self._is_empty(None, place))
        return exp.In(this=_wrapped(value), expressions=choices)

    def _least(self, _: None, *numbers: Sql) -> Sql:
        name = "MIN" if self.dialect == "sqlite" else "LEAST"
        return _grouped(lambda own: _call(name, *own), numbers)

    def _greatest(self, _: None, *numbers: Sql) -> Sql:
        name = "MAX" if self.dialect == "sqlite" else "GREATEST"
        return _grouped(lambda own: _call(name, *own), numbers)

    def _choose(self, _: None, *arguments: Sql) -> Sql:
        *cases, default = arguments
        # Among plain literals alone, PostgreSQL would compute in decimals.
        default = _double(default) if default.is_number else default
        return _case(zip(cases[::2], cases[1::2], strict=True), default) if cases else default

    def _label(self, classes: np.ndarray, code: Sql) -> Sql:
        names = (_string(c) if isinstance(c, str) else exp.convert(c) for c in classes.tolist())
        return _switch(code, dict(enumerate(names)))

    def _refuse(self, message: str, fault: Sql, number: Sql) -> Sql:
        """A plain query cannot raise an error, but one that fails to read the message quotes it."""
        said = _case([(fault, _string(f"dasf: {message}"))])
        sqlite = self.dialect == "sqlite"
        failure = _call("JSON_EXTRACT", _string("{}"), said) if sqlite else _double(said)
        return _call("COALESCE", failure, number)

    def _text_cell(self, column: tuple[str, bool]) -> Sql:
        cell = user_column(column[0])
        if column[1] and self.dialect == "postgres":  # whatever the session's DateStyle
            text = _call("BTRIM", _text(_call("TO_JSON", cell)), _string('"'))
        else:
            text = _text(cell)
        trim = "BTRIM" if self.dialect == "postgres" else "TRIM"
        return _call("COALESCE", _call(trim, text, self._characters(" " + SPACES)), _string(""))

    def _is_text(self, name: str) -> Sql:
        if self.dialect == "postgres":
            kind = _text(_call("PG_TYPEOF", user_column(name)))
            return self._one_of(
                kind, list(map(_string, ("text", "character varying", "character")))
            )
        kind = "text" if self.dialect == "sqlite" else "VARCHAR"
        return _joined(exp.EQ, [_call("TYPEOF", user_column(name)), _string(kind)])

    def _number_cell(self, column: tuple[str, frozenset[str], bool]) -> Sql:
        name, missing, points = column
        text = _call("TRIM", _text(user_column(name)))
        # Where a point set off thousands in the fitted files, a text that has one is ambiguous.
        plain = text.copy() if points else _replace(text.copy(), _string("."), "?")
        lowered = _call("COALESCE", _call("LOWER", text), _string(""))
        blank = self._one_of(lowered, list(map(self._constant, sorted(missing))))
        message = f"column {quoted(name)} has text that is no plain number"
        failure = self._refuse(message, self._not(None, blank), _number(np.nan))
        read = _call("COALESCE", self._parse(None, plain), failure)
        found = _case([(self._is_text(name), read)], _double(user_column(name)))
        if self.dialect == "sqlite":  # which has no NaN
            return found
        return _call("NULLIF", found, _double(_string("NaN")))

    def _characters(self, text: str) -> Sql:
        """By their codes, which no editor or choice of encoding changes."""
        name = "CHAR" if self.dialect == "sqlite" else "CHR"
        return _joined(exp.DPipe, [_call(name, exp.convert(ord(one))) for one in text])

    def _parse(self, _: None, text: Sql) -> Sql:
        if self.dialect == "sqlite":  # which compares a text as a number only if all of it is one
            plain = _joined(exp.EQ, [_double(text.copy()), text.copy()])
        else:
            plain = exp.RegexpLike(this=text.copy(), expression=_string(f"^{NUMBER}$"))
        return _case([(plain, _double(text))])

    def _part(self, constant: tuple[str, int], text: Sql) -> Sql:
        separator, place = constant
        if self.dialect != "sqlite":
            return _call("SPLIT_PART", text, _string(separator), exp.convert(place + 1))

        def end(of: Sql) -> Sql:
            closed = _joined(exp.DPipe, [of.copy(), _string(separator)])
            return _call("INSTR", closed, _string(separator))

        for _ in range(place):
            text = _call("SUBSTR", text, end(text) + 1)
        return _call("SUBSTR", text, exp.convert(1), end(text) - 1)

    def _key(self, spellings: Spellings, text: Sql) -> Sql:
        """Only what could make it one of the `spellings` is tidied."""
        used = set("".join(_forms(one, spellings)[0] for one in spellings.values))
        changes = [pair for pair in CURLY.items() if spellings.loose and pair[1] in used]
        for old, new in changes + [(space, " ") for space in SPACES if " " in used]:
            text = _replace(text, self._characters(old), new)
        if " " in used:  # mark the end of each space, and drop those that follow a mark
            text = _call("REPLACE", text, _string(" "), self._characters(" \x1f"))
            for marks in ("\x1f ", "\x1f"):
                text = _replace(text, self._characters(marks), "")
        return _call("LOWER", text) if spellings.fold_case else text

    def _look_up(self, spellings: Spellings, key: Sql, number: Sql) -> Sql:
        texts, numbers = defaultdict[float, dict](dict), dict[float, Sql]()
        for spelling, value in spellings.values.items():
            texts[value] |= dict.fromkeys(_forms(spelling, spellings))
            if spellings.loose and is_plain_number(spelling) and len(spelling) <= DIGITS:
                numbers.setdefault(float(value_key(spelling)), _number(value))

        def literal(text: str) -> Sql:
            # Engines differ in which letters they can lower, so each lowers both sides.
            lowered = spellings.fold_case and not text.isascii()
            return _call("LOWER", self._constant(text)) if lowered else _string(text)

        cases = [
            (self._one_of(key.copy(), list(map(literal, own))), _number(value))
            for value, own in texts.items()
        ]
        return _case(cases, _double(_switch(number, numbers) if numbers else exp.Null()))


def _forms(spelling: str, spellings: Spellings) -> list[str]:
    """The keys that a cell with this spelling may have."""
    text = spelling.translate(str.maketrans(CURLY)) if spellings.loose else spelling
    cases = [text, text.lower(), text.upper(), text.title(), text.capitalize(), text.casefold()]
    if not spellings.fold_case or text.isascii():
        cases = [text.lower() if spellings.fold_case else text]
    return [unicodedata.normalize(form, one) for one in cases for form in ("NFC", "NFD")]


def identifier(name: str) -> Sql:
    return exp.to_identifier(_without_nul(name), quoted=True)


def user_column(name: str) -> Sql:
    return exp.Column(this=identifier(name), table=exp.to_identifier(TABLE))


def _string(text: str) -> Sql:
    return exp.Literal.string(_without_nul(text))


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(None, f"{quoted(text)} has a null character, which SQL cannot hold.")
    return text


def _number(value: float) -> Sql:
    """With an exponent, which makes it a double to DuckDB and SQLite."""
    if np.isnan(value):
        return _double(exp.Null())
    text = repr(abs(float(value)))
    literal = exp.Literal(
        this=text if "e" in text else f"{text.removesuffix('.0')}e0", is_string=False
    )
    return exp.Neg(this=literal) if value < 0 else literal


def _double(value: Sql) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build("double"))


def _text(value: Sql) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build("text"))


def _call(name: str, *arguments: Sql) -> Sql:
    """As it is written: sqlglot would add guards to the functions that it knows."""
    return exp.Anonymous(this=name, expressions=list(arguments))


def _replace(text: Sql, old: Sql, new: str) -> Sql:
    return _call("REPLACE", text, old, _string(new))


def _case(cases: Iterable[tuple[Sql, Sql]], default: Sql = None, of: Sql = None) -> Sql:
    branches = [exp.If(this=condition, true=value) for condition, value in cases]
    return exp.Case(this=of, ifs=branches, default=default)


def _switch(number: Sql, results: dict[Any, Sql], default: float | None = None) -> Sql:
    cases = ((_number(value), result) for value, result in results.items())
    return _case(cases, None if default is None else _double(_number(default)), number)


def _wrapped(value: Sql) -> Sql:
    loose = isinstance(value, exp.Binary | exp.Not | exp.In | exp.Neg)
    return exp.Paren(this=value) if loose else value


def _joined(operator: Any, values: list[Sql]) -> Sql:
    def chain(own: list[Sql]) -> Sql:
        return reduce(lambda one, other: operator(this=one, expression=other), map(_wrapped, own))

    return _grouped(chain, values)


def _grouped(join: Callable[[list[Sql]], Sql], values: Iterable[Sql]) -> Sql:
    values = list(values)
    while len(values) > 1:
        groups = (values[start : start + GROUP] for start in range(0, len(values), GROUP))
        values = [join(own) if len(own) > 1 else own[0] for own in groups]
    return values[0]
