"""Tell the user how the files were read."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from dasf.cli.console import say, warn
from dasf.io.columns import Matrix, Number
from dasf.io.errors import counted, listed, quoted
from dasf.io.predictions import Tally
from dasf.io.problem import Part, Problem

# Columns that are named with their counts; summary.json has them all.
NAMED_COLUMNS = 3

_KINDS = {"number": "Numbers", "category": "Categories", "text": "Free text"}


def tell_reading(problem: Problem, given: np.ndarray | None) -> None:
    """Print the account of reading, and its warnings."""
    for line in reading_lines(problem):
        say(line)
    if given is not None:
        n_given = sum(label is not None for label in given)
        say(f"Learning from {counted(n_given, 'target label')} too.")
    for warning in problem.findings.warnings:
        warn(warning)


def reading_lines(problem: Problem) -> list[str]:
    """What was read from each file, and what was made of each column."""
    parts, findings, columns = [*problem.sources, problem.target], problem.findings, problem.encoder
    lines = [
        _file_line(part, part is problem.target, {n: c[i] for n, c in findings.empty.items()})
        for i, part in enumerate(parts)
    ]
    classes = problem.classes.values
    lines.append(f"{counted(len(classes), 'class', 'classes')}: {listed(classes)}.")
    for kind, title in _KINDS.items():
        if names := [column.name for column in columns.columns if column.kind == kind]:
            lines.append(f"{title}, {counted(len(names), 'column')}: {listed(names)}.")
    if bent := [c.name for c in columns.columns if isinstance(c, Number) and c.knee is not None]:
        lines.append(f"Long tails drawn in, {counted(len(bent), 'column')}: {listed(bent)}.")
    for matrix in (column for column in columns.columns if isinstance(column, Matrix)):
        treatment = "counts, weighed by TF-IDF" if matrix.counts else "numbers"
        lines.append(f"{counted(matrix.width, 'sparse feature')}, read as {treatment}.")
    reasons = defaultdict(list)
    for name, why in findings.left_out.items():
        reasons[why].append(name)
    lines += [f"Left out ({why}): {listed(names)}." for why, names in reasons.items()]
    lines += [
        f"Categories of {quoted(name)} unseen in the source: {listed(values)}."
        for name, values in findings.unseen.items()
    ]
    return lines


def reading_summary(problem: Problem) -> dict[str, Any]:
    """The same account, whole, for summary.json."""
    findings = problem.findings
    return {
        "files": [
            {
                "name": part.table.origin,
                "rows": len(part.table),
                "blank_rows": part.table.blank_rows,
                "rows_without_label": part.unlabelled,
                "empty_cells": {name: c[i] for name, c in findings.empty.items() if c[i]},
            }
            for i, part in enumerate([*problem.sources, problem.target])
        ],
        "columns": {column.name: column.kind for column in problem.encoder.columns},
        "left_out": findings.left_out,
        "unseen_categories": findings.unseen,
        "warnings": findings.warnings,
    }


def tell_tally(origin: object, tally: Tally) -> None:
    """Print what `dasf predict` met."""
    facts = [counted(tally.rows, "row"), *_gaps(tally.blank_rows, tally.empty)]
    say(f"Read {origin}: {'; '.join(facts)}.")
    if tally.unseen.total():
        cells = counted(tally.unseen.total(), "cell")
        warn(f"Unseen categories were read as empty in {cells} ({_by_column(tally.unseen)}).")
    if tally.beyond:
        say(f"Left out: {counted(tally.beyond, 'value')} of features that the model never saw.")


def _file_line(part: Part, is_target: bool, empty: Mapping[str, int]) -> str:
    facts = [counted(len(part.table), "row"), *_gaps(part.table.blank_rows, empty)]
    if part.unlabelled:
        facts.append(f"{counted(part.unlabelled, 'row')} dropped for lacking a label")
    if is_target and part.labels is not None:
        facts.append("its labels are used only for scores")
    return f"{'Target' if is_target else 'Source'} {part.table.origin}: {'; '.join(facts)}."


def _gaps(blank_rows: int, empty: Mapping[str, int]) -> list[str]:
    total = sum(empty.values())
    cells = f"{counted(total, 'empty cell')} ({_by_column(empty)})" if total else "no empty cells"
    return [cells, f"{counted(blank_rows, 'blank row')} skipped"] if blank_rows else [cells]


def _by_column(counts: Mapping[str, int]) -> str:
    ranked = sorted((name for name in counts if counts[name]), key=lambda name: -counts[name])
    named = ", ".join(f"{counts[name]:,} in {quoted(name)}" for name in ranked[:NAMED_COLUMNS])
    return named + (", ..." if len(ranked) > NAMED_COLUMNS else "")
