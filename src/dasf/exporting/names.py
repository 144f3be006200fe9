"""Find a cell among the names of categories or batches, whatever type its column has.

A database that gives a column a type loses the spelling of its cells: 01 becomes 1, F becomes
false, and 03/04/26 becomes one of three dates. A typed cell is matched if it is certain which name
it was. Otherwise the run stops, because the cell would pass for an unseen category or a new batch.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from uuid import UUID

from dasf.exporting.spellings import DOUBLE_DIGITS, SINGLE_DIGITS, Spellings, significant_digits
from dasf.exporting.terms import (
    EMPTY,
    NUMBER_TYPES,
    Storage,
    Term,
    has_type,
    look_up,
    refuse,
    text_cell,
    where,
)
from dasf.read.cells import FLAGS, are_flags, is_plain_number, value_key
from dasf.read.numbers import number_readings
from dasf.utils.errors import quoted

# The code of a typed cell that could have been either of two names.
_AMBIGUOUS = -1.0

_MIDNIGHT = " 00:00:00"
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ISO_TEMPORAL = re.compile(r"\d{4}-\d\d-\d\d|(\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d")
_HEXADECIMAL = re.compile(r"[+-]?0[xob][\da-f]+", re.IGNORECASE)
_UUID = re.compile(r"\{?([\da-f]{4}-?){8}\}?", re.IGNORECASE)


def find_name(column: str, names: Spellings) -> Term:
    """Return the value of the name that each cell of `column` holds, or empty if it holds none."""
    text, conversions = text_cell(column), dict[tuple[Storage, ...], Callable[[str], list[str]]]()
    if names.loose:  # its look-up allows for the spellings of a number by itself
        names = replace(names, values=_converted(names.values, _as_day) | dict(names.values))
    else:
        conversions = {NUMBER_TYPES: _as_number, (Storage.TEMPORAL,): _as_day}
    only_flags = are_flags(names.values)
    conversions[Storage.BOOLEAN,] = lambda name: _as_boolean(name, as_digit=only_flags)
    conversions[Storage.UUID,] = _as_uuid

    codes, is_ambiguous = [], False
    for types, convert in conversions.items():
        if typed := _converted(names.values, convert):
            match = look_up(text, Spellings(typed, fold_case=False, loose=types == NUMBER_TYPES))
            codes.append(where(has_type(column, *types), match, EMPTY))
            is_ambiguous |= _AMBIGUOUS in typed.values()
    code, *others = *codes, look_up(text, names)
    code = code.otherwise(*others) if others else code
    fault = ~has_type(column, *_readable_types(names.values)) & ~text.equals("")
    fault = fault | code.equals(_AMBIGUOUS) if is_ambiguous else fault
    message = f"column {quoted(column)} has a type that loses how its cells are spelled"
    return refuse(fault, code, f"{message}, so load it as text")


def _readable_types(names: Iterable[str]) -> list[Storage]:
    """List the types in which each of the `names` can still be recognised."""
    names, types = list(names), [Storage.TEXT, Storage.BOOLEAN, Storage.UUID]
    others = [name for name in names if not is_plain_number(name)]
    if not any(number_readings(name) or _HEXADECIMAL.fullmatch(name) for name in others):
        digits = max(map(significant_digits, filter(is_plain_number, names)), default=0)
        types += [Storage.INTEGER, Storage.DECIMAL]
        types += [Storage.DOUBLE] * (digits <= DOUBLE_DIGITS)
        types += [Storage.SINGLE] * (digits <= SINGLE_DIGITS)
    if all(map(_ISO_TEMPORAL.fullmatch, filter(_may_be_temporal, names))):
        types.append(Storage.TEMPORAL)
    return types


def _may_be_temporal(name: str) -> bool:
    """Return whether an engine could read `name` as a date or a time, as it does 20260325."""
    return bool(re.search(r"\d{6}" if is_plain_number(name) else r"\d\D+\d", name))


def _converted(
    values: Mapping[str, float], convert: Callable[[str], list[str]]
) -> dict[str, float]:
    """Return the same values, under the texts that an engine shows for each name once typed."""
    typed: dict[str, float] = {}
    for name, value in values.items():
        for text in convert(name):
            typed[text] = value if typed.get(text, value) == value else _AMBIGUOUS
    return typed


def _as_number(name: str) -> list[str]:
    return [value_key(name)] if is_plain_number(name) else []


def _as_day(name: str) -> list[str]:
    day = name.removesuffix(_MIDNIGHT)
    return [day, day + _MIDNIGHT] if _DAY.fullmatch(day) else []


def _as_boolean(name: str, *, as_digit: bool) -> list[str]:
    """Spell a flag as a Boolean, and with `as_digit` also as the 0 or 1 that SQLite stores."""
    if (flag := FLAGS.get(name.casefold())) is None:
        return []
    return ["true" if flag else "false", *[str(flag)] * as_digit]


def _as_uuid(name: str) -> list[str]:
    return [str(UUID(name))] if _UUID.fullmatch(name) else []
