"""From source and target tables to what an estimator is fitted on."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dasf.io.cells import MISSING, as_text, is_plain_number, name_key, value_key
from dasf.io.encoder import Encoder, by_position, needs_sparse, what_it_has
from dasf.io.errors import LISTED_COLUMNS, InputError, counted, listed, quoted
from dasf.io.labels import FEW_CLASSES, ORDER, Classes, settle_classes
from dasf.io.settling import Findings, Settled, Settler
from dasf.io.table import Table
from dasf.rows import Rows


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns."""

    label: str | None = None
    id_column: str | None = None
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    text: Sequence[str] = ()
    missing: Sequence[str] = ()
    similar_labels: str | None = None


@dataclass(frozen=True, eq=False)
class Part:
    """The rows of one file that are used."""

    table: Table
    X: Rows
    labels: np.ndarray | None  # a target's are objects, None where unknown, and only for scoring
    unlabelled: int = 0  # source rows dropped for lacking a label


@dataclass(frozen=True, eq=False)
class Problem:
    """Encoded sources and their target."""

    sources: list[Part]
    target: Part
    encoder: Encoder
    classes: Classes
    findings: Findings


def prepare(sources: list[Table], target: Table, roles: Roles) -> Problem:
    """Settle the classes and the columns, and encode every file."""
    first = sources[0]
    label = _label(first, target, roles)
    own_missing = sorted({value_key(text) for text in roles.missing})
    without_label = [name for name in first.names if name != label]
    *sources, target = (
        table if table.header else by_position(table, [list(first.names), without_label])
        for table in (*sources, target)
    )
    _check_roles([*sources, target], label, roles)

    classes = settle_classes(sources, label, own_missing, roles.similar_labels)
    labels = [classes.read(table, label) for table in sources]
    known = [np.flatnonzero([value is not None for value in part]) for part in labels]
    tables = [t if len(k) == len(t) else t.take(k) for t, k in zip(sources, known, strict=True)]
    tables.append(target)

    findings = Findings()
    settled = _settle(Settler(tables, MISSING | frozenset(own_missing), findings), label, roles)
    columns = [one.column for one in settled]
    encoder = Encoder(columns, list(first.names), first.header, label, roles.id_column, own_missing)
    encoder = replace(encoder, sparse=needs_sparse(columns))
    X = [encoder.join([one.features[i] for one in settled]) for i in range(len(tables))]
    parts = [
        Part(tables[i], X[i], np.array(labels[i][kept].tolist()), len(labels[i]) - len(kept))
        for i, kept in enumerate(known)
    ]
    truth = classes.read(target, label) if label in target else None
    if truth is not None and all(value is None for value in truth):
        truth = None
    findings.warnings.extend(_label_warnings(label, classes, truth))
    return Problem(parts, Part(target, X[-1], truth), encoder, classes, findings)


def _label_warnings(label: str, classes: Classes, truth: np.ndarray | None) -> Iterator[str]:
    values = classes.values
    if len(values) > FEW_CLASSES and all(is_plain_number(str(value)) for value in values):
        yield (
            f"Column {quoted(label)} has {len(values):,} different numbers, and each is taken as "
            "a class. If they are measurements, group them or choose another --label."
        )
    known = {None, *values}
    if truth is not None and (others := [value for value in truth if value not in known]):
        yield (
            f"The target has labels that the source lacks, in {counted(len(others), 'row')}: "
            f"{listed(sorted(set(others)))}. They count as errors in the scores, so check that "
            "both files code the classes alike."
        )


def _label(source: Table, target: Table, roles: Roles) -> str:
    if source.label is not None:  # the format has a place for labels, so --label adds nothing
        if source.label not in source:
            raise InputError(source.origin, f"a source needs labels, in an array {source.label}.")
        return source.label
    if roles.label is None:
        names = listed(source.names, LISTED_COLUMNS)
        cause = f"name its label column with --label. Its columns are {names}."
        if len(source.names) == 1 and re.search(r" \d+:", source.names[0]):
            cause = "it looks like svmlight, which is read only from a name that ends in .svmlight."
        raise InputError(source.origin, cause)
    if source.header and roles.label not in source:
        if target.header and roles.label in target:
            raise source.lacks(roles.label, f"{target.origin} has it. {ORDER}")
        hint = "If its first line is not the header, give --skip-rows or --no-header."
        raise source.lacks(roles.label, hint)
    return source.spelling(roles.label)


def _check_roles(tables: list[Table], label: str, roles: Roles) -> None:
    given = {
        "--label": [label],
        "--id": [] if roles.id_column is None else [roles.id_column],
        "--ignore": roles.ignore,
        "--categorical": roles.categorical,
        "--text": roles.text,
    }
    taken: dict[str, str] = {}
    for option, names in given.items():
        for name in names:
            if option == "--id":
                tables[-1].spelling(name)
            elif not any(name in table for table in tables):
                tables[0].spelling(name)
            if (other := taken.setdefault(name_key(name), option)) != option:
                cause = f"column {quoted(name)} is given to both {other} and {option}."
                raise InputError(tables[0].origin, cause)


def _settle(settler: Settler, label: str, roles: Roles) -> list[Settled]:
    tables, left_out = settler.tables, settler.findings.left_out
    if any(table.matrix is not None for table in tables):
        return [settler.matrix()]
    apart = {name_key(name) for name in (label, roles.id_column or label, *roles.ignore)}
    methods = {name_key(name): settler.category for name in roles.categorical}
    asked = methods | {name_key(name): settler.text for name in roles.text}
    names = []
    for name in (name for name in tables[0].names if name_key(name) not in apart):
        blank = name in tables[0].unnamed or not all(name in table for table in tables)
        if blank and (np.strings.strip(as_text(tables[0][name])) == "").all():
            continue
        if name in tables[0].unnamed and name_key(name) not in asked:
            left_out[name] = "it has no name"
        else:
            names.append(name)
    for table in tables[1:]:
        if absent := [name for name in names if name not in table]:
            cure = what_it_has(table) if absent == names else "Leave it out with --ignore."
            raise InputError(
                table.origin, f"it lacks {listed(absent)}, which {tables[0].origin} has. {cure}"
            )
        for name in table.names:
            if name not in tables[0] and name_key(name) not in apart and name not in table.unnamed:
                left_out[name] = f"not in {tables[0].origin}"
    settled = [one for name in names if (one := asked.get(name_key(name), settler.guess)(name))]
    if not settled:
        why = "".join(f" {quoted(name)}: {why}." for name, why in list(left_out.items())[:3])
        raise InputError(tables[0].origin, f"no column is left to learn from.{why}")
    return settled
