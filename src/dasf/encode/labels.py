"""The classes that a label column holds."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from dasf.read.cells import (
    FLAGS,
    MISSING,
    NO_LABEL,
    are_flags,
    is_missing,
    is_plain_number,
    tidy,
    value_key,
)
from dasf.read.columns import distinct
from dasf.read.numbers import EMPTY, NOT_A_NUMBER, NUMBER
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, Option, listed, quoted
from dasf.utils.limits import MAX_CLASSES

# More different numbers than this, as fractions or in under two rows each, are a measurement.
FEW_CLASSES = 20

ORDER = "Labelled files come first, and the one to label comes last."

LABEL, REGRESSION = Option("label"), Option("task", "regression")

_MERGE_OR_KEEP = Message(
    "Give {} if they are one class, or {} if they are two.",
    Option("similar_labels", "merge"),
    Option("similar_labels", "keep"),
)


@dataclass(frozen=True, eq=False)
class Classes:
    """The source's classes: of a frame's own type, or else integers if all are spelled so."""

    values: list[Any]
    missing: frozenset[str] = NO_LABEL
    exact: bool = False  # whether spellings that differ only slightly are different classes
    aliases: Mapping[str, str] = field(default_factory=dict)  # one source's key for another's

    @classmethod
    def of_model(cls, classes: np.ndarray, missing: frozenset[str] = NO_LABEL) -> "Classes":
        """The classes of a fitted model, ready to be found in cells again."""
        values = classes.tolist()
        return cls(values, missing, len({value_key(str(value)) for value in values}) < len(values))

    def read(self, table: Table, name: str) -> np.ndarray:
        """Each row's label as an object: a class, None, or the text of one that is neither."""
        labels, codes = self.distinct(table, name)
        return np.array(labels, dtype=object)[codes]

    def distinct(self, table: Table, name: str) -> tuple[list[Any], np.ndarray]:
        """The label that each different cell spells, and which of those each row has."""
        texts, codes = distinct(table[name])
        labels = list(map(self.find, texts))
        if table.images is not None:  # subfolders may as well be days or cameras
            labels = [label if label in self.values else None for label in labels]
        return labels, codes

    def find(self, text: str) -> Any:
        """The class that `text` spells, None if it is no label, or else `text` itself."""
        if self._key(text) in self._by_key:
            return self._by_key[self._key(text)]
        return None if is_missing(text, self.missing) else tidy(text)

    def _key(self, text: str) -> str:
        key = tidy(text) if self.exact else value_key(text)
        if self._is_flag and key in FLAGS:
            return str(FLAGS[key])
        return self.aliases.get(key, key)

    @cached_property
    def _is_flag(self) -> bool:
        """Whether the classes are one yes and one no, which other files may spell otherwise."""
        texts = list(map(str, self.values))
        return not self.exact and len(texts) == 2 and _is_yes_and_no(texts)

    @cached_property
    def _by_key(self) -> dict[str, Any]:
        return {self._key(str(value)): value for value in self.values}


def find_classes(
    sources: list[Table], name: str, own_missing: list[str], similar: str | None
) -> Classes:
    """Find the classes. `similar` is "merge" or "keep" for labels such as Yes and yes."""
    missing, origin = NO_LABEL | frozenset(own_missing), ", ".join(t.origin for t in sources)
    try:
        return _find_classes(sources, name, missing, similar, origin)
    except InputError:
        # Whatever else is wrong with a measurement as classes, this is what its user must hear.
        if all(name in table for table in sources):
            _refuse_continuous(sources, name, missing, origin)
        raise


def _refuse_continuous(
    sources: list[Table], name: str, missing: frozenset[str], origin: str
) -> None:
    values, status = map(
        np.concatenate, zip(*(t.parsed(name, missing) for t in sources), strict=True)
    )
    count, n_rows = len(np.unique(values[status == NUMBER])), np.sum(status != EMPTY)
    measured = np.any(values > np.floor(values)) or count > min(n_rows / 2, MAX_CLASSES)
    if count > FEW_CLASSES and measured and np.sum(status == NOT_A_NUMBER) < n_rows / 2:
        raise _continuous(origin, name, count, n_rows) from None


def _continuous(origin: str, name: str, count: int, n_rows: int) -> InputError:
    return InputError(
        origin,
        f"column {quoted(name)} looks continuous: it has {count:,} different numbers in "
        f"{n_rows:,} rows.",
        Message("To predict its values, give {}. Or else choose another {}.", REGRESSION, LABEL),
    )


def _find_classes(
    sources: list[Table], name: str, missing: frozenset[str], similar: str | None, origin: str
) -> Classes:
    counts, owners = Counter[str](), defaultdict(set)
    for table in sources:
        if name not in table:
            raise table.lacks([name], more=ORDER)
        texts, codes = distinct(table[name])
        found: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
            found[tidy(text)] += 0 if is_missing(text, missing) else count
        if not +found and table.images is not None:
            raise InputError(table.origin, "a source needs a subfolder for each class.", ORDER)
        if not +found:
            raise InputError(table.origin, f"column {quoted(name)} holds no labels.", ORDER)
        if similar is None:
            _refuse_similar(table.origin, +found)
        counts += found
        for text in +found:
            owners[value_key(text)].add(id(table))
    aliases = {} if similar == "keep" else _aliases(origin, owners, ask=similar is None)
    # A dash or "none" can be a class, but not among numbers.
    if sum(map(is_plain_number, counts)) > 1 and all(
        is_plain_number(text) or text.casefold() in MISSING for text in counts
    ):
        missing |= MISSING
        counts = Counter({text: n for text, n in counts.items() if is_plain_number(text)})
    if is_flag := similar != "keep" and _is_yes_and_no(list(+counts)):
        aliases |= {key: str(FLAGS[key]) for key in map(value_key, +counts)}

    commonest: dict[str, str] = {}
    # A flag takes the spelling of the first source, so that its two classes match.
    for text in +counts if is_flag else dict(counts.most_common()):
        key = text if similar == "keep" else value_key(text)
        commonest.setdefault(aliases.get(key, key), text)
    spellings = list(commonest.values())
    if len(spellings) < 2 and sources[0].images is not None:
        cause = f"it has one subfolder, {listed(spellings)}, and needs one for each class."
        raise InputError(origin, cause, "Name the folder that holds the classes' folders.")
    _check_count(origin, name, spellings, counts.total())
    types = {table.types.get(table.spelling(name)) for table in sources}
    return Classes(sorted(_typed(spellings, types)), missing, similar == "keep", aliases)


def _is_yes_and_no(texts: list[str]) -> bool:
    return are_flags(texts) and len({FLAGS[value_key(text)] for text in texts}) == 2


def _typed(spellings: list[str], types: set[type | None]) -> list[Any]:
    """The classes as values that equal the labels in the user's own frames."""
    if types == {bool}:
        return [text == "True" for text in spellings]
    if types != {str} and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in spellings):
        return list(map(int, spellings))
    return spellings


def _refuse_similar(origin: str, counts: Counter[str]) -> None:
    first: dict[str, str] = {}
    for text in counts:
        if (other := first.setdefault(value_key(text), text)) != text:
            raise InputError(
                origin,
                f"the labels {quoted(other)} and {quoted(text)} differ only by letter case or in "
                "how a number is written.",
                _MERGE_OR_KEEP,
            )


def _aliases(origin: str, owners: Mapping[str, set[int]], *, ask: bool) -> dict[str, str]:
    """Labels such as "T cell" and "T-cells" that no one source has both of."""
    first, aliases = dict[str, str](), {}
    for key in (key for key in owners if not is_plain_number(key)):
        other = first.setdefault(re.sub(r"(?<=\w)[ _.-]+(?=\w)|(?<=\w{3})s$", "", key), key)
        if other != key and not owners[key] & owners[other]:
            if ask:
                cause = f"one source has the label {quoted(other)}, and another {quoted(key)}."
                raise InputError(origin, cause, _MERGE_OR_KEEP)
            aliases[key] = other
    return aliases


def _check_count(origin: str, name: str, spellings: list[str], n_rows: int) -> None:
    column, count = f"column {quoted(name)}", len(spellings)
    if count < 2:
        cause = f"{column} has one class, {listed(spellings)}. Two or more are needed."
        raise InputError(origin, cause)
    numbers = [value_key(text) for text in spellings if is_plain_number(text)]
    fractions = len(numbers) == count and any("." in number for number in numbers)
    if len(numbers) > FEW_CLASSES and (fractions or len(numbers) > n_rows / 2):
        raise _continuous(origin, name, len(numbers), n_rows)
    if count > MAX_CLASSES:
        cause = f"{column} has {count:,} classes and the limit is {MAX_CLASSES}."
        raise InputError(origin, cause, Message("Check {}.", LABEL))
