"""Draw target rows for the user to label, and measure both models on them."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from dasf.core.heads import ValueHead
from dasf.core.sampling import LEVEL, Strata, Stratum, draw
from dasf.core.value_sampling import Errors
from dasf.encode.batches import routed_scores, routed_uncertainty, routes
from dasf.persist.output import check_outputs, write_files
from dasf.report.page import with_result
from dasf.report.result import Result, from_audit, from_value_audit
from dasf.utils.errors import InputError, Option, Spelling, counted
from dasf.workflow import run_folder
from dasf.workflow.inputs import read_given_labels, read_input
from dasf.workflow.label_checks import doubtful_values
from dasf.workflow.layout import Layout
from dasf.workflow.model_reader import ModelReader, View
from dasf.workflow.predictions import source_only_scores
from dasf.workflow.run_folder import AUDIT, DRAWN, FIT_AGAIN, REPORT, Drawn, SavedRun
from dasf.workflow.sheet import Sheet, check_table_output, make_sheet, sheet_bytes

# Half an hour's labelling.
COUNT = 40


@dataclass(frozen=True)
class AuditRequest:
    """`target` is a `Path` or a Narwhals frame, and `labels` whatever a fit takes as labels."""

    target: Any
    labels: Any
    out: Path | None
    draws: bool
    count: int | None
    seed: int
    layout: Layout


@dataclass
class Outcome:
    """What an audit found or drew, and the `files` of the run that it changes."""

    classes: list[Any]
    result: Result | None = None
    summary: dict[str, Any] | None = None
    sheet: Sheet | None = None
    drawn: int = 0
    files: dict[str, bytes] = field(default_factory=dict)


def audit_folder(folder: Path, request: AuditRequest, spelling: Spelling) -> Outcome:
    """Audit a run that is on disk, and update its files."""
    run = run_folder.read_run(folder)
    run_folder.check_run_folder(folder, _inputs(request), (AUDIT, DRAWN))
    check_outputs([folder / REPORT], _inputs(request))
    own = [folder / name for name in (*run_folder.OUTPUTS, AUDIT, DRAWN)]
    outcome = audit_run(run, request, spelling, own)
    write_files(
        {folder / name: data for name, data in outcome.files.items()} | sheet_file(request, outcome)
    )
    return outcome


def sheet_file(request: AuditRequest, outcome: Outcome) -> dict[Path, bytes]:
    """The sheet to write, if one was asked for."""
    if request.out is None or outcome.sheet is None:
        return {}
    return {request.out: sheet_bytes(outcome.sheet)}


def audit_run(
    run: SavedRun, request: AuditRequest, spelling: Spelling, own_files: list[Path]
) -> Outcome:
    """Measure with the request's labels if it has any, and then draw rows if it asks for them."""
    has_labels = request.labels is not None
    reader = ModelReader.of(run.model, request.layout, None, None, with_sheet=has_labels)
    if request.out is not None:
        check_table_output(request.out, [*own_files, *_inputs(request)], reader.label)
    view = reader.view(read_input(request.target, "target", reader.options))
    table, X = view.shown, view.model.inputs.rows(view.features)
    _check_target(run, view, X)
    ways, head = routes(run.model, view.features, X), run.model.head
    ours = routed_scores(ways)
    if (theirs := source_only_scores(run.model, X, ours)) is None:
        raise InputError(run.name, "it has no source-only model to compare with.", FIT_AGAIN)
    free = ~np.isin(np.arange(len(table)), run.target.given_positions)
    if not free.any():
        raise InputError(run.name, "every target row's label went into the fit.")
    calls = [head.predict(scores) for scores in (ours, theirs)]
    # Any two values differ, so a regression's rows are all in one stratum.
    disagrees = (calls[0] != calls[1]) | isinstance(head, ValueHead)
    design = run_folder.digest(np.c_[disagrees, free].astype(float))
    drawn = _drawn_before(run, design)

    outcome = Outcome(reader.classes)
    labels, origin, blank = np.full(len(table), None, dtype=object), "", 0
    if has_labels:
        options = request.layout.for_files(1, with_sheet=True)[-1]
        given = request.labels, "labels", options, table, reader.outcome
        with request.layout.advising([table.origin], request.labels):
            labels, origin, blank = read_given_labels(*given, reader.label, view.id_column)
    known = np.array([label is not None for label in labels])
    rights = [labels == own.astype(object) for own in calls]
    strata = Strata(
        *(
            Stratum(*(int(np.sum(rows & free & marked)) for marked in (free, known, *rights)))
            for rows in (disagrees, ~disagrees)
        )
    )
    if has_labels:
        _check_labels(strata, origin)
        others = int(np.sum(known & free & ~np.isin(np.arange(len(table)), drawn)))
        cautions = _cautions(strata, blank, int(np.sum(known & ~free)), others)
        if isinstance(head, ValueHead):
            limits = routed_uncertainty(ways, ours)
            errors = _errors(strata, origin, labels, known & free, calls, limits)
            cautions += doubtful_values(labels, limits, table)
            outcome.result = from_value_audit(errors, cautions)
            outcome.summary = _summary(errors, outcome.result)
        else:
            outcome.result = from_audit(strata, cautions)
            outcome.summary = _summary(strata, outcome.result)
        outcome.files[AUDIT] = json.dumps(outcome.summary, indent=2).encode() + b"\n"
        if page := with_result(run.page, outcome.result, spelling):
            outcome.files[REPORT] = page.encode(errors="replace")
    if request.draws:
        if not len(open_rows := np.flatnonzero(free & ~known)):
            raise InputError(table.origin, "every row has a label already.")
        count = request.count or (outcome.result and outcome.result.more_labels) or COUNT
        if not has_labels and count < 2:
            raise InputError(Option("count", count), "an audit needs two rows or more.")
        rng = np.random.default_rng([request.seed, strata.labelled])
        chosen = open_rows[draw(disagrees[open_rows], strata.allocate(count), rng)]
        rows, outcome.drawn = np.r_[chosen, np.flatnonzero(known)], len(chosen)
        outcome.sheet = make_sheet(table.take(rows), labels[rows], reader.label, view.id_column)
        record = Drawn(design, sorted({*drawn, *chosen.tolist()}))
        outcome.files[DRAWN] = msgspec.json.encode(record) + b"\n"
    return outcome


def _inputs(request: AuditRequest) -> list[Path]:
    return [one for one in (request.target, request.labels) if isinstance(one, Path)]


def _check_target(run: SavedRun, view: View, X: Any) -> None:
    ids = None if view.id_column is None else view.shown.text(view.id_column).tolist()
    if X.shape[0] != run.target.rows:
        change = f"it has {counted(X.shape[0], 'row')}, and that had {run.target.rows:,}"
    elif run_folder.target_digest(view.encoding, view.features, X) != run.target.digest:
        change = "its values or their order have changed"
    elif ids is not None and run_folder.id_digest(ids) != run.target.id_digest:
        change = "its ids have changed"
    else:
        return
    raise InputError(
        view.shown.origin,
        f"it is not the target that {run.name} was fitted on: {change}.",
        "Give that target, with the same options for reading it, or fit again on this one.",
    )


def _drawn_before(run: SavedRun, design: str) -> list[int]:
    with suppress(msgspec.DecodeError):
        if (record := msgspec.json.decode(run.drawn, type=Drawn)).strata == design:
            return record.positions
    return []


def _check_labels(strata: Strata, origin: str) -> None:
    if strata.labelled == 0:
        cause = "all of its labels were used in fitting, so they cannot test the model."
        raise InputError(origin, cause, "Draw a new sheet from this run.")
    for stratum, verb in ((strata.disagree, "disagree"), (strata.agree, "agree")):
        if stratum.rows and not stratum.labelled:
            cause = f"no row on which the model and the source-only model {verb} has a label."
            raise InputError(origin, cause, "Fill in more of a sheet that the audit drew.")


def _errors(
    strata: Strata,
    origin: str,
    labels: np.ndarray,
    rows: np.ndarray,
    calls: list[np.ndarray],
    limits: np.ndarray,
) -> Errors:
    if strata.labelled < min(2, strata.rows):
        raise InputError(origin, "one label cannot measure an error.", "Fill in more of the sheet.")
    return Errors.of(
        strata.rows, labels[rows].astype(float), calls[0][rows], calls[1][rows], limits[rows]
    )


def _cautions(strata: Strata, blank: int, used: int, others: int) -> list[str]:
    cautions = []
    if blank:
        cautions.append(
            f"The sheet has {counted(blank, 'row')} without a label. The intervals hold if you "
            "stopped early, but not if you passed over the hard ones."
        )
    if used:
        cautions.append(f"Left out: {counted(used, 'row')} whose label was used in fitting.")
    if others and strata.labelled < strata.rows:
        cautions.append(
            f"This run has no record of drawing {others:,} of the labelled rows. The intervals "
            "hold only if those were chosen at random."
        )
    return cautions


def _summary(sample: Strata | Errors, result: Result) -> dict[str, Any]:
    own: dict[str, Any] = (
        {"accuracy": sample.accuracy(), "strata": sample}
        if isinstance(sample, Strata)
        else {"error": sample.error(), "coverage": sample.coverage()}
    )
    return {name: asdict(part) for name, part in own.items()} | {
        "gain": asdict(sample.gain()),
        "level": LEVEL,
        "use": sample.choice(),
        "more_labels": result.more_labels,
        "labels": sample.labelled,
        "warnings": list(result.cautions),
    }
