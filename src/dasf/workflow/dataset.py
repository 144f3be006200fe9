"""From source and target tables to what an estimator is fitted on."""

import re
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any

import numpy as np

from dasf.core.rows import Rows, stack
from dasf.encode.batches import batches_in
from dasf.encode.column import ColumnNotes
from dasf.encode.encoding import Encoding, by_position
from dasf.encode.fitting import fit_encoding
from dasf.encode.labels import LABEL, ORDER, Classes, find_classes
from dasf.encode.roles import BATCH, Roles
from dasf.encode.values import LabelReader, find_codes, find_values
from dasf.read.cells import name_key
from dasf.read.columns import distinct
from dasf.read.cytometry import by_detector
from dasf.read.table import Table, settled
from dasf.utils.errors import (
    LISTED_COLUMNS,
    InputError,
    Message,
    Option,
    listed,
    quoted,
)
from dasf.utils.limits import MAX_BATCHES
from dasf.workflow.label_checks import (
    check_source_labels,
    first_row_warnings,
    label_warnings,
    refuse_non_classes,
    unscored_folders,
    value_warnings,
)


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one file or frame that are used."""

    table: Table
    X: Rows
    empty: dict[str, int]  # column: empty cells
    filled: np.ndarray  # whether each row has any value
    labels: np.ndarray | None  # a target's are objects, None where unknown, and only for scoring
    unlabelled: int = 0  # source rows dropped for lacking a label
    batches: dict[str, np.ndarray] = field(default_factory=dict)  # the rows of each, if it has any


@dataclass(frozen=True, eq=False)
class Dataset:
    """Encoded sources and their target."""

    sources: list[Part]
    target: Part
    encoding: Encoding
    outcome: LabelReader
    notes: ColumnNotes
    roles: Roles
    given: np.ndarray | None = None  # for each target row, a label to learn from or None

    @property
    def is_given(self) -> np.ndarray:
        """Whether each target row has a label to learn from."""
        if self.given is None:
            return np.zeros(len(self.target.table), dtype=bool)
        return np.array([label is not None for label in self.given])

    @property
    def classes(self) -> list[Any]:
        """The source's classes, which a regression has none of."""
        return self.outcome.values if isinstance(self.outcome, Classes) else []

    def pooled_source(self) -> tuple[Rows, np.ndarray]:
        """The rows and labels of all sources."""
        sources = self.sources
        X = sources[0].X if len(sources) == 1 else stack([source.X for source in sources])
        return X, np.concatenate([source.labels for source in sources])

    def source_ids(self) -> np.ndarray:
        """For each of those rows, its source from 1: each batch of each file is one."""
        ids, numbers = [np.empty(len(part.table), dtype=int) for part in self.sources], count(1)
        for part, own in zip(self.sources, ids, strict=True):
            for rows in part.batches.values() or [np.arange(len(own))]:
                own[rows] = next(numbers)
        return np.concatenate(ids)


def prepare(
    sources: list[Table],
    target: Table,
    roles: Roles,
    similar_labels: str | None = None,
    *,
    regression: bool = False,
) -> Dataset:
    """Read the labels, fit the columns, and encode every table.

    With no `sources`, the rows of `target` that have labels are the source.
    """
    one_file = not sources
    *sources, target = settled([*(sources or [target]), target])
    sources = [by_detector(sources[0], [*sources[1:], target]), *sources[1:]]
    first = sources[0]
    label = _label(first, target, roles)
    roles = replace(roles, label=label, id=roles.id or target.id)
    without_label = [name for name in first.names if name != label]
    *sources, target = (
        table if table.header else by_position(table, [list(first.names), without_label])
        for table in (*sources, target)
    )
    roles.check([*sources, target])

    for table in (*sources, target):
        table.refuse_unsolved([label])

    notes, (shared, own) = ColumnNotes(), roles.missing_keys([*sources, target])
    missing, checked = shared + own.get(name_key(label), []), not roles.takes_as_is(label)
    outcome: LabelReader
    if regression:
        if checked:
            seen, codes = find_codes(sources, label, missing)
            notes.codes |= {label: seen} if seen else {}
            missing = [*missing, *codes]
            roles = replace(roles, missing=[*roles.missing, *(f"{label}={c}" for c in codes)])
        outcome = find_values(sources, label, missing)
    else:
        outcome = find_classes(sources, label, missing, similar_labels)
        if checked:
            refuse_non_classes(sources[0], label, outcome.values)
    labels = [outcome.read(table, label) for table in sources]
    known = [np.flatnonzero([value is not None for value in part]) for part in labels]
    tables = [t if len(k) == len(t) else t.take(k) for t, k in zip(sources, known, strict=True)]
    if one_file:
        target = _unlabelled(target, known[0])
    for table in (*tables, target):
        _check_batches(table, roles.batch)
    given = [
        (table, np.array(found[kept].tolist()))
        for table, found, kept in zip(tables, labels, known, strict=True)
    ]
    values = np.concatenate([own for _, own in given]) if regression else None
    encoding = fit_encoding([*tables, target], roles, notes, values)
    encoding = replace(encoding, header=first.header, one_file=one_file)
    parts = [
        _part(encoding, table, kept, 0 if one_file else len(found) - len(kept))
        for (table, kept), found in zip(given, labels, strict=True)
    ]
    truth = outcome.read(target, label) if target.has_labels(label) else None
    if truth is not None and all(value is None for value in truth):
        truth = None
    if isinstance(outcome, Classes):
        notes.warnings.extend([*label_warnings(label, outcome, truth), *first_row_warnings(given)])
        if checked and similar_labels != "keep":
            notes.warnings.extend(check_source_labels(label, given, [part.X for part in parts]))
    else:
        notes.warnings.extend(value_warnings(label, given))
    if target.images is not None and truth is not None:
        notes.warnings.extend(unscored_folders(target, label, truth))
    data = Dataset(parts, _part(encoding, target, truth), encoding, outcome, notes, roles)
    _check_common_ground(data)
    return data


def _part(encoding: Encoding, table: Table, labels: np.ndarray | None, unlabelled: int = 0) -> Part:
    parsed = encoding.parse(table)
    pairs = zip(encoding.columns, parsed, strict=True)
    empty = {column.name: int(one.empty.sum()) for column, one in pairs if one.empty.any()}
    filled = ~np.all([one.empty for one in parsed], axis=0)
    X, batches = encoding.encode(parsed), batches_in(table, encoding)
    return Part(table, X, empty, filled, labels, unlabelled, batches)


def _unlabelled(table: Table, labelled: np.ndarray) -> Table:
    if len(labelled) == len(table):
        cause = "every row has a label, so there is nothing to predict."
        remedy = Message(
            "Name what stands for no label with {}, or give a second file, the target, after the "
            "labelled source.",
            Option("missing"),
        )
        raise InputError(table.origin, cause, remedy)
    rest = table.take(np.setdiff1d(np.arange(len(table)), labelled))
    return replace(rest, blank_rows=0)  # the source has told of those


def _check_batches(table: Table, name: str | None) -> None:
    if name and name in table and (size := len(distinct(table[name])[0])) > MAX_BATCHES:
        cause = f"column {quoted(name)} has {size:,} batches and the limit is {MAX_BATCHES:,}."
        raise InputError(table.origin, cause, Message("Check {}.", BATCH))


def _check_common_ground(data: Dataset) -> None:
    """Refuse a target in which no column holds anything that the source shows."""
    target = data.target
    in_source, in_target = (
        np.ravel(abs(X).sum(axis=0)) > 0 for X in (data.pooled_source()[0], target.X)
    )
    for column, span in zip(data.encoding.columns, data.encoding.spans, strict=True):
        shared = column.fills_empty or np.any(in_source[span] & in_target[span])
        if shared and target.empty.get(column.name, 0) < len(target.table):
            return
    raise InputError(
        target.table.origin,
        "there is nothing to learn from: its cells are empty, or hold only categories and words "
        f"that the source lacks, in {listed(column.name for column in data.encoding.columns)}.",
        "Check that both spell their values alike.",
    )


def _label(source: Table, target: Table, roles: Roles) -> str:
    if source.label is not None:  # the format has a place for labels, so naming one adds nothing
        if source.label not in source:
            raise InputError(source.origin, f"a source needs labels, in an array {source.label}.")
        return source.label
    if roles.label is None:
        if len(source.names) == 1 and re.search(r" \d+:", source.names[0]):
            cause = "it looks like svmlight, which is read only from a name that ends in .svmlight."
            raise InputError(source.origin, cause)
        names = listed(source.names, LISTED_COLUMNS)
        remedy = Message("Name it with {}. Its columns are {}.", LABEL, names)
        raise InputError(source.origin, "its label column is not known.", remedy)
    if source.header and roles.label not in source:
        if target.header and roles.label in target:
            raise source.lacks([roles.label], more=f"{target.origin} has it. {ORDER}")
        raise source.lacks([roles.label])
    return source.spelling(roles.label)
