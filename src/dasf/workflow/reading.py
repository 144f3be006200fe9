"""The account of how files were read."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dasf.encode.column import Column
from dasf.encode.genes import Genes
from dasf.utils.errors import counted, listed, quoted

if TYPE_CHECKING:
    from dasf.workflow.dataset import Dataset, Part

# Columns that are named with their counts; summary.json has them all.
NAMED_COLUMNS = 3


def reading_line(data: "Dataset") -> str:
    """The rows and columns that were used, and any that were not."""
    parts = [*data.sources, data.target]
    *sources, target = (len(part.table) for part in parts)
    facts = [
        f"Read {sum(sources):,} source and {counted(target, 'target row')}",
        f"{counted(sum(map(_n_columns, data.encoding.columns)), 'column')} used",
    ]
    if data.encoding.takes_images:
        facts = [f"Read {sum(sources):,} source and {counted(target, 'target image')}"]
        facts.append(f"the classes are {listed(data.classes)}")
    if left_out := data.notes.left_out:
        facts.append(f"{listed(left_out, NAMED_COLUMNS)} left out")
    if unlabelled := sum(part.unlabelled for part in parts):
        facts.append(f"{counted(unlabelled, 'row')} dropped for lacking a label")
    if blank := sum(part.table.blank_rows for part in parts):
        facts.append(f"{counted(blank, 'blank row')} skipped")
    if data.given is not None:
        facts.append(f"{counted(data.is_given.sum(), 'target label')} learned from")
    return "; ".join(facts) + "."


def _n_columns(column: Column) -> int:
    return column.width if isinstance(column, Genes) else 1


def reading_lines(data: "Dataset") -> list[str]:
    """What was read from each file, and what was made of each column."""
    lines = [_file_line(part, part is data.target) for part in (*data.sources, data.target)]
    if classes := data.classes:
        lines.append(f"{counted(len(classes), 'class', 'classes')}: {listed(classes)}.")
    groups, reasons = defaultdict(list), defaultdict(list)
    for column in data.encoding.columns:
        for heading in column.headings:
            groups[heading].append(column.name)
        if not column.headings:
            lines.append(f"{column.describe(column.name)}.")
    for heading, names in groups.items():
        lines.append(f"{heading}, {counted(len(names), 'column')}: {listed(names)}.")
    for name, why in data.notes.left_out.items():
        reasons[why].append(name)
    lines += [f"Left out ({why}): {listed(names)}." for why, names in reasons.items()]
    lines += [
        f"Categories of {quoted(name)} unseen in the source: {listed(values)}."
        for name, values in data.notes.unseen.items()
    ]
    return lines


def reading_summary(data: "Dataset", warnings: list[str]) -> dict[str, Any]:
    """The same account, whole, for summary.json."""
    return {
        "files": [
            {
                "name": part.table.origin,
                "rows": len(part.table),
                "blank_rows": part.table.blank_rows,
                "rows_without_label": part.unlabelled,
                "empty_cells": part.empty,
            }
            for part in (*data.sources, data.target)
        ],
        "columns": {column.name: column.kind for column in data.encoding.columns},
        "left_out": data.notes.left_out,
        "unseen_categories": data.notes.unseen,
        "warnings": warnings,
    }


def _file_line(part: "Part", is_target: bool) -> str:
    facts = [counted(len(part.table), "row"), *gaps(part.table.blank_rows, part.empty)]
    if part.unlabelled:
        facts.append(f"{counted(part.unlabelled, 'row')} dropped for lacking a label")
    if is_target and part.labels is not None:
        facts.append("its labels are used only for scores")
    role = "Target" if is_target else "Source"
    name = f"{role} {part.table.origin}" if part.table.index is None else part.table.origin.title()
    return f"{name}: {'; '.join(facts)}."


def gaps(blank_rows: int, empty: Mapping[str, int]) -> list[str]:
    total = sum(empty.values())
    cells = f"{counted(total, 'empty cell')} ({by_column(empty)})" if total else "no empty cells"
    return [cells, f"{counted(blank_rows, 'blank row')} skipped"] if blank_rows else [cells]


def by_column(counts: Mapping[str, int]) -> str:
    ranked = sorted((name for name in counts if counts[name]), key=lambda name: -counts[name])
    named = ", ".join(f"{counts[name]:,} in {quoted(name)}" for name in ranked[:NAMED_COLUMNS])
    return named + (", ..." if len(ranked) > NAMED_COLUMNS else "")
