"""Each operation of a formula as an expression of DuckDB, PostgreSQL or SQLite."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial, reduce
from string import digits
from typing import Any

import numpy as np
from sqlglot import exp

from dasf.exporting.spellings import SPACES, Spellings
from dasf.exporting.sql_types import TYPE_NAMES
from dasf.exporting.terms import NUMBER, NUMBER_TYPES, Storage
from dasf.utils.errors import InputError, quoted

Sql = Any  # an expression of sqlglot

# The alias of the user's table. SQLite would take a bare quoted name that it lacks for a string.
TABLE = "t"

# Engines limit the depth of an expression and a function's arguments, so long ones are grouped.
GROUP = 50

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
    name: name.upper() for name in ("floor", "exp", "sqrt", "sin", "asinh", "lower")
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

    def _text_cell(self, name: str) -> Sql:
        cell, is_zoned = partial(user_column, name), self._has_type((name, (Storage.ZONED,)))
        # The text of a date must not depend on the session's time zone or DateStyle.
        if self.dialect == "duckdb":
            moment: Sql = exp.TryCast(this=cell(), to=exp.DataType.build("timestamptz"))
            in_utc = _text(_call("MAKE_TIMESTAMP", _call("EPOCH_US", moment)))  # null if infinite
            cases = [(is_zoned, _call("COALESCE", in_utc, self._plain_text(name)))]
        elif self.dialect == "postgres":
            moment = exp.Cast(this=_json_text(cell()), to=exp.DataType.build("timestamptz"))
            cases = [
                (self._has_type((name, (Storage.TEMPORAL,))), _json_text(cell())),
                (is_zoned, _json_text(_call("TIMEZONE", _string("UTC"), moment))),
            ]
        else:  # a cast would round a float to 15 digits
            cases = [(self._has_type((name, (Storage.DOUBLE,))), _call("QUOTE", cell()))]
        text = _case(cases, self._plain_text(name))
        trim = "BTRIM" if self.dialect == "postgres" else "TRIM"
        return _call("COALESCE", _call(trim, text, self._characters(" " + SPACES)), _string(""))

    def _plain_text(self, name: str) -> Sql:
        """Cast a cell to text without its column's collation, which may ignore case or accents."""
        text = _text(user_column(name))
        if self.dialect == "sqlite":  # where the result of a function has no collation
            return text
        return exp.Collate(this=text, expression=identifier("C"))

    def _has_type(self, column: tuple[str, tuple[Storage, ...]]) -> Sql:
        cell, types = user_column(column[0]), column[1]
        known = TYPE_NAMES[self.dialect]
        names = [_string(name) for family in types for name in known.get(family, [])]
        if self.dialect == "postgres":
            conditions = [exp.In(this=exp.column("typname"), expressions=names)] if names else []
            if Storage.TEXT in types:  # users and extensions define further strings and enums
                conditions.append(exp.column("typcategory").isin("S", "E"))
            matching = exp.select("oid").from_("pg_catalog.pg_type").where(exp.or_(*conditions))
            # COALESCE gives a domain its base type.
            stored = _call("PG_TYPEOF", _call("COALESCE", cell, exp.Null()))
            return exp.In(this=stored, query=matching.subquery())
        stored = _call("TYPEOF", cell)
        if self.dialect == "duckdb":  # which adds details, as in DECIMAL(9,2)
            stored = self._part(("(", 0), stored)
        return self._one_of(stored, names) if names else exp.false()

    def _number_cell(self, column: tuple[str, frozenset[str], bool]) -> Sql:
        name, missing, points = column
        text = _call("TRIM", self._plain_text(name))
        # Where a point set off thousands in the fitted files, a text that has one is ambiguous.
        plain = text.copy() if points else self._replace([(".", "?")], text.copy())
        lowered = _call("COALESCE", _call("LOWER", text), _string(""))
        blank = self._one_of(lowered, list(map(self._constant, sorted(missing))))
        message = f"column {quoted(name)} has text that is no plain number"
        failure = self._refuse(message, self._not(None, blank), _number(np.nan))
        read = _call("COALESCE", self._parse(None, plain), failure)
        cases = []
        if self.dialect == "duckdb":  # whose cast of a wide decimal may miss the nearest double
            is_decimal = self._has_type((name, (Storage.DECIMAL,)))
            cases.append((is_decimal, _double(_text(user_column(name)))))
        cases.append((self._has_type((name, NUMBER_TYPES)), _double(user_column(name))))
        found = _case(cases, read)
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

    def _has_digits(self, counts: tuple[int, int], text: Sql) -> Sql:
        low, high = map(exp.convert, counts)
        length = exp.Between(this=_call("LENGTH", text.copy()), low=low, high=high)
        rest = _call("LTRIM", text, _string(digits))
        return _joined(exp.And, [length, _joined(exp.EQ, [rest, _string("")])])

    def _replace(self, pairs: list[tuple[str, str]], text: Sql) -> Sql:
        def literal(piece: str) -> Sql:
            is_plain = piece.isascii() and piece.isprintable()
            return _string(piece) if is_plain else self._characters(piece)

        for old, new in pairs:
            text = _call("REPLACE", text, literal(old), literal(new))
        return text

    def _look_up(self, spellings: Spellings, key: Sql, number: Sql = None) -> Sql:
        keys = defaultdict[float, dict](dict)
        for spelling, value in spellings.values.items():
            keys[value] |= dict.fromkeys(spellings.keys(spelling))
        cases = [
            (self._one_of(key.copy(), list(map(self._constant, texts))), _number(value))
            for value, texts in keys.items()
        ]
        numbers = {cell: _number(value) for cell, value in spellings.numbers.items()}
        default = _double(_switch(number, numbers) if numbers else exp.Null())
        return _case(cases, default) if cases else default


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


def _json_text(moment: Sql) -> Sql:
    """Spell a date or a time of PostgreSQL as ISO 8601, with a space before the time."""
    return _call("TRANSLATE", _text(_call("TO_JSON", moment)), _string('T"'), _string(" "))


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
