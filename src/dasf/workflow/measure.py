"""From a filled sheet to a model's figures, for an audit, a decision, or a fit that learned it."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dasf.core.domain import is_known
from dasf.core.groups import apart_from
from dasf.core.head import Audited, Figures, Head
from dasf.core.predictor import Predictions
from dasf.core.rows import FEWEST_ROWS
from dasf.core.sampling import LEVEL, Sample
from dasf.read.cells import tidy
from dasf.read.table import Table
from dasf.report.summary import Result, Target
from dasf.report.verdict import audit_result
from dasf.utils.errors import InputError, Message, Option, counted, quoted
from dasf.workflow.sheet import Given

# More would leave each next to no labels.
MOST_SUBGROUPS = 50

HEADINGS = {
    "accuracy": "Accuracy",
    "majority_accuracy": "Commonest class",
    "macro_f": "Macro F",
    "auc": "AUC",
    "error": "Mean absolute error",
    "coverage": "Intervals hold",
}


@dataclass(frozen=True, eq=False)
class Evidence:
    """The labels that can test a model, among the target's `rows` that they speak for."""

    audited: Audited
    rows: np.ndarray  # a mask
    cautions: list[str]


def evidence_of(predictions: Predictions, fitted: Target, given: Given) -> Evidence:
    """A row that taught the model counts only by its cross-fitted prediction."""
    head, known = predictions.predictor.head, is_known(given.labels)
    free = apart_from(predictions.domain.group_codes, fitted.given_positions)
    ours, uncertainty = predictions.labels.copy(), predictions.uncertainty.copy()
    theirs, unlearned = predictions.source_only or predictions, None
    taught, counts, rows = fitted.given_positions, free.copy(), free
    if fitted.held_out and known[taught].any():
        held_out, unlearned = np.array(fitted.held_out), theirs.uncertainty
        ours[taught] = (
            head.classes[held_out[:, 0].astype(int)] if len(head.classes) else held_out[:, 0]
        )
        uncertainty[taught], counts[taught], rows = held_out[:, 1:], True, free | True
    if not (counts := counts & known).any():
        cause = "all of its rows, or their groups, were used in fitting, so cannot test the model."
        raise InputError(given.origin, cause, "Draw a new sheet from this run.")
    used, drawn = int(np.sum(known & ~counts)), counts & ~np.isnan(given.weights)
    # Every row speaks for itself. Otherwise, rows beside an audit's may have been picked as hard.
    whole = counts.sum() == rows.sum()
    weighted = drawn.any() and not whole
    others, counts = int(np.sum(counts & ~drawn)) * (not whole), drawn if weighted else counts
    if given.is_review and not whole:
        cause = "it holds a decision's doubtful rows, which cannot speak for the target."
        raise InputError(given.origin, cause, "Give an audit's sheet.")
    if counts.sum() < min(head.fewest_audited, rows.sum()):
        cause = "one label cannot measure an error."
        raise InputError(given.origin, cause, "Fill in more of the sheet.")
    weights = given.weights[counts] if weighted else np.ones(counts.sum())
    sample = Sample(np.flatnonzero(counts), weights, predictions.domain.group_codes[counts])
    found = Audited(sample, given.labels[counts], [ours, theirs.labels], uncertainty, unlearned)
    cautions = _cautions(given.blank, used, others, weighted=weighted)
    return Evidence(found.within(rows), rows, list(cautions))


def _cautions(blank: int, used: int, others: int, *, weighted: bool) -> Iterator[str]:
    if blank:
        yield (
            f"The sheet has {counted(blank, 'row')} without a label. The intervals hold if you "
            "stopped early, but not if you passed over the hard ones."
        )
    if used:
        yield f"Left out: {counted(used, 'row')} whose label, or its group's, was used in fitting."
    if others and weighted:
        yield f"Left out of the figures: {counted(others, 'row')} that the audit did not draw."
    elif others:
        yield (
            f"No audit is known to have drawn {others:,} of the labelled rows. The intervals hold "
            "only if those were chosen at random."
        )


def measure(
    head: Head, evidence: Evidence, table: Table, by: str | None = None
) -> tuple[Result, dict[str, Any]]:
    """What to show, and what audit.json holds."""
    audited, found = evidence.audited, head.audit(evidence.audited)
    result = audit_result(found, audited, head, evidence.cautions)
    figures = found.figures | {
        "level": LEVEL,
        "use": found.use,
        "more_labels": found.more_labels,
        "labels": len(audited.sample),
        "cross_fitted": audited.cross_fitted,
        "warnings": evidence.cautions,
    }
    if by is not None:
        figures["by"], shown = _subgroups(head, evidence, table, by)
        result.tables.append(shown)
    return result, figures


def audit_bytes(figures: dict[str, Any]) -> bytes:
    return json.dumps(figures, indent=2).encode() + b"\n"


def known_of(headline: str, *statements: str) -> list[str]:
    """What a model file keeps of a result."""
    return [f"On its target: {headline[0].lower()}{headline[1:]}.", *statements]


def _subgroups(head: Head, evidence: Evidence, table: Table, by: str) -> tuple[dict, Figures]:
    if by not in table:
        raise table.lacks([by])
    cells = np.array([tidy(text) or "(empty)" for text in table.text(by).tolist()], dtype=object)
    _, owner, sizes = np.unique(
        cells := cells[evidence.rows], return_inverse=True, return_counts=True
    )
    if len(sizes) > MOST_SUBGROUPS:
        cause = f"column {quoted(by)} has {len(sizes):,} values, and the limit is {MOST_SUBGROUPS}."
        raise InputError(table.origin, cause, Message("Give {} a coarser column.", Option("by")))
    cells[sizes[owner] < FEWEST_ROWS] = "(rare)"  # so that no file names a person
    figures: dict[str, dict[str, Any]] = {}
    rows = []
    for name in np.unique(cells):
        own = evidence.audited.within(cells == name)
        main, counts = head.main_figures(own), [len(own.uncertainty), len(own.sample)]
        figures[name] = dict(zip(("rows", "labels"), counts, strict=True))
        figures[name] |= {key: asdict(interval) for key, (interval, _) in main.items()}
        rows.append([name, *(f"{n:,}" for n in counts), *(text for _, text in main.values())])
    header = [table.spelling(by), "Rows", "Labels"]
    header += [HEADINGS[key] for key in head.main_figures(evidence.audited)]
    rows = [row + ["unknown"] * (len(header) - len(row)) for row in rows]
    return figures, Figures(f"By {header[0]}", header, rows)
