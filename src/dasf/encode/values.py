"""The values that a label column holds, in regression."""

from dataclasses import dataclass

import numpy as np

from dasf.core.heads import ClassHead, Head
from dasf.encode.labels import LABEL, ORDER, Classes
from dasf.encode.number import NINES, missing_codes
from dasf.read.cells import MISSING, NO_LABEL
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, Option, Phrase, quoted

TASKS = ["classification", "regression"]

_NOT_A_VALUE = "In regression every label is a number: correct the cell, or empty it."

# Sums of squares of larger values would overflow.
LARGEST_VALUE = 1e100


@dataclass(frozen=True, eq=False)
class Values:
    """Reads a continuous outcome, as `Classes` reads classes."""

    missing: frozenset[str] = MISSING
    remedy: Phrase = _NOT_A_VALUE

    def numbers(self, table: Table, name: str) -> np.ndarray:
        """Each row's value, or NaN. Text or infinity is an error that names its row."""
        values = table.numbers(name, self.missing, self.remedy, limits=False)
        if (huge := np.abs(values) > LARGEST_VALUE).any():
            raise table.fault(name, int(huge.argmax()), "is too large.", self.remedy)
        return values

    def read(self, table: Table, name: str) -> np.ndarray:
        """Each row's label as an object: a number, or None."""
        values = self.numbers(table, name)
        return np.where(np.isnan(values), None, values)  # type: ignore[call-overload]


LabelReader = Classes | Values


def reader_for(head: Head, missing: frozenset[str] = NO_LABEL) -> LabelReader:
    """What reads the labels of a fitted model from cells again."""
    if isinstance(head, ClassHead):
        return Classes.of_model(head.classes, missing)
    return Values(missing | MISSING)


def find_codes(sources: list[Table], name: str, own_missing: list[str]) -> tuple[list[str], ...]:
    """Numbers such as -999 that stand for no label in the sources, and all that would later."""
    missing = MISSING | frozenset(own_missing)
    values = np.concatenate([table.parsed(name, missing)[0] for table in sources if name in table])
    return missing_codes(values), missing_codes(values, np.array(NINES))


def find_values(sources: list[Table], name: str, own_missing: list[str]) -> Values:
    """Check that the sources' column holds numbers, and that they vary."""
    remedy = Message("{} {} names a code for no value.", _NOT_A_VALUE, Option("missing"))
    reader, found = Values(MISSING | frozenset(own_missing), remedy), []
    for table in sources:
        if table.images is not None:
            cause = "a folder of images has classes, not values."
            raise InputError(table.origin, cause, Message("Leave out {}.", Option("task")))
        if name not in table:
            raise table.lacks([name], more=ORDER)
        found.append(reader.numbers(table, name))
        if np.isnan(found[-1]).all():
            raise InputError(table.origin, f"column {quoted(name)} holds no labels.", ORDER)
    if (low := np.nanmin(values := np.concatenate(found))) == np.nanmax(values):
        cause = f"column {quoted(name)} has one value, {low:g}. Two or more are needed."
        raise InputError(sources[0].origin, cause, Message("Check {}.", LABEL))
    return reader
