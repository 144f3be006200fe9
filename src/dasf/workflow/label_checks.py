"""Labels that may not be what the user meant."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import combinations, product
from pathlib import Path

import numpy as np

from dasf.core.profile import FENCE
from dasf.core.rows import Rows
from dasf.encode.column import ColumnNotes
from dasf.encode.labels import FEW_CLASSES, REGRESSION, Classes
from dasf.encode.number import name_far_cells
from dasf.read.cells import is_plain_number, value_key
from dasf.read.table import Table
from dasf.report.wording import number
from dasf.utils.errors import (
    InputError,
    Message,
    Option,
    Phrase,
    Private,
    counted,
    listed,
    quoted,
)

# Ratings may go by halves, but more fractions than this are likelier to be measurements.
FEW_FRACTIONS = 10

# Values this many times larger or smaller than expected are likely to be in other units.
OTHER_UNITS = 30

_NO_CLASS = re.compile(
    r"(un|not[ _-]?)(known|label+ed|assigned|classified|annotated|determined|specified|identified)"
    r"|not[ _-]?(available|recorded)|no[ _-]?label|missing|unk|tbd|\?+"
)
_SPLIT = re.compile(
    r"(\w+[ _-])?(train(ing)?|val(id(ation)?)?|dev|test(ing)?|eval|holdout)"
    r"([ _-]?(set|data|images|\d+))?"
)


def refuse_non_classes(source: Table, label: str, classes: list[object]) -> None:
    """Ask about a class that is spelled as no label is, and about folders that are splits."""
    keep, names = Option("as_is", label), list(map(str, classes))
    splits = [name for name in names if _SPLIT.fullmatch(name.casefold())]
    if source.images is not None and len(splits) > max(len(names) / 2, 1):
        train = min(splits, key=lambda name: "train" not in name.casefold())
        cause = f"its subfolders {listed(splits)} look like splits, not classes."
        template = (
            "Name one split, such as {}, or several as sources. If they are classes, give {}."
        )
        raise InputError(source.origin, cause, Message(template, Path(source.origin, train), keep))
    if name := next((name for name in names if _NO_CLASS.fullmatch(name.casefold())), None):
        cause = f"is the label {quoted(name)} a class, or does it mark rows that have none?"
        template = "Give {} if those rows have no label, or {} if it is a class."
        raise InputError(source.origin, cause, Message(template, Option("missing", name), keep))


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
        yield Message(
            "The target has labels that the source lacks, in {}: {}. They count as errors in the "
            "scores, so check that both code the classes alike.",
            counted(len(others), "row"),
            Private(listed(sorted(set(others)))),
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


def unscored_folders(target: Table, label: str, truth: np.ndarray) -> Iterator[Phrase]:
    if others := sorted({*target.text(label)[[found is None for found in truth]]} - {""}):
        template = "The target's other subfolders are not classes, so are not scored: {}."
        yield Message(template, Private(listed(others)))


def check_source_labels(
    label: str, sources: list[tuple[Table, np.ndarray]], rows: list[Rows]
) -> list[str]:
    """Refuse sources that seem to name one class in two ways. Returns a warning if in doubt."""
    if len({frozenset(labels.tolist()) for _, labels in sources}) == 1:
        return []
    means = [
        (
            table,
            {one: np.ravel(X[labels == one].mean(axis=0)) for one in np.unique(labels).tolist()},
        )
        for (table, labels), X in zip(sources, rows, strict=True)
    ]
    doubts = []
    for (one, ours), (other, theirs) in combinations(means, 2):
        own = sorted(ours.keys() - theirs.keys()), sorted(theirs.keys() - ours.keys())
        if not all(own) or min(len(ours), len(theirs)) < 2:  # a file may hold one class
            continue
        cause = f"{one.origin} has {listed(own[0])}, where {other.origin} has {listed(own[1])}."
        if ours.keys().isdisjoint(theirs) or any(
            # Each lies far closer to the other than to any class of its own source.
            2 * np.linalg.norm(ours[a] - theirs[b]) < min(_gap(ours, a), _gap(theirs, b))
            for a, b in product(*own)
        ):
            template = "Spell each class one way, or give {} if they are different classes."
            cause = f"The sources seem to spell their labels differently: {cause}"
            raise InputError(None, cause, Message(template, Option("as_is", label)))
        doubts.append(f"Check that the sources spell their labels alike: {cause}")
    return doubts[:1]


def _gap(means: dict[object, np.ndarray], label: object) -> float:
    """From one class's mean to the nearest other."""
    return min(float(np.linalg.norm(means[label] - means[one])) for one in means if one != label)


def first_row_warnings(sources: list[tuple[Table, np.ndarray]]) -> Iterator[Phrase]:
    for table, counts in ((table, Counter(labels.tolist())) for table, labels in sources):
        (label, n_rows), *_ = counts.items()
        if n_rows == 1 and table.head and len(table) > 10 * len(counts):
            template = (
                "Only the first row of {} has the label {}. If it is a second header, give {}."
            )
            yield Message(template, table.origin, quoted(label), Option("skip_after_header"))
