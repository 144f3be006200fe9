"""Warnings of labels that may not be what the user meant."""

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from dasf.core.profile import FENCE
from dasf.encode.column import ColumnNotes
from dasf.encode.labels import FEW_CLASSES, REGRESSION, Classes
from dasf.encode.number import name_far_cells
from dasf.read.cells import is_plain_number, value_key
from dasf.read.table import Table
from dasf.report.wording import number
from dasf.utils.errors import (
    Message,
    Option,
    Phrase,
    counted,
    listed,
    quoted,
)

# Ratings may go by halves, but more fractions than this are likelier to be measurements.
FEW_FRACTIONS = 10

# Values this many times larger or smaller than expected are likely to be in other units.
OTHER_UNITS = 30


def label_warnings(label: str, classes: Classes, truth: np.ndarray | None) -> Iterator[Phrase]:
    values = classes.values
    numbers = [value_key(str(value)) for value in values if is_plain_number(str(value))]
    most = FEW_FRACTIONS if any("." in number for number in numbers) else FEW_CLASSES
    if len(numbers) > max(most, len(values) / 2):
        yield Message(
            "Column {} has {} different numbers, and each is taken as a class. If they are "
            "measurements, give {}.",
            quoted(label),
            len(numbers),
            REGRESSION,
        )
    known = {None, *values}
    if truth is not None and (others := [value for value in truth if value not in known]):
        yield (
            f"The target has labels that the source lacks, in {counted(len(others), 'row')}: "
            f"{listed(sorted(set(others)))}. They count as errors in the scores, so check that "
            "both code the classes alike."
        )


def value_warnings(label: str, sources: list[tuple[Table, np.ndarray]]) -> list[Phrase]:
    """Values such as -999, which would be learned from as they are."""
    notes = ColumnNotes()
    name_far_cells(label, [table for table, _ in sources], [own for _, own in sources], notes)
    return notes.warnings


def doubtful_values(labels: np.ndarray, expected: np.ndarray, target: Table) -> list[str]:
    """Warnings of target values, None where unknown, that are unlike any of those `expected`."""
    values = labels.astype(float)
    size, usual = np.nanmedian(np.abs(values)), np.median(np.abs(expected))
    if max(size, usual) > OTHER_UNITS * min(size, usual) > 0:
        return [
            f"The target's labels are about {number(size, 2)} in size, where about "
            f"{number(usual, 2)} was expected. Check their units and their decimal mark."
        ]
    low, high = expected.min(), expected.max()
    off = np.abs(values - np.clip(values, low, high))
    # If all are off alike, that is the shift.
    far = np.flatnonzero(off > FENCE * (high - low) + FENCE * np.nanmedian(off))
    if len(far) == 0:
        return []
    return [
        f"The target has {counted(len(far), 'label')} far from all that were expected, such as "
        f"{values[far[0]]:g} for {target.row_name(far[0])}. Correct it, or empty the cell if that "
        "means no value."
    ]


def unscored_folders(target: Table, label: str, truth: np.ndarray) -> Iterator[str]:
    if others := sorted({*target.text(label)[[found is None for found in truth]]} - {""}):
        yield f"The target's other subfolders are not classes, so are not scored: {listed(others)}."


def source_warnings(sources: list[tuple[Table, np.ndarray]]) -> Iterator[Phrase]:
    own = [(table, Counter(labels.tolist())) for table, labels in sources]
    for (one, first), (other, second) in combinations(own, 2):
        if first.keys() - second.keys() and second.keys() - first.keys():
            yield (
                f"Check that the sources spell their labels alike: {one.origin} has "
                f"{listed(sorted(first.keys() - second.keys()))}, where {other.origin} has "
                f"{listed(sorted(second.keys() - first.keys()))}."
            )
            break
    for table, counts in own:
        (label, n_rows), *_ = counts.items()
        if n_rows == 1 and table.head and len(table) > 10 * len(counts):
            template = (
                "Only the first row of {} has the label {}. If it is a second header, give {}."
            )
            yield Message(template, table.origin, quoted(label), Option("skip_after_header"))
