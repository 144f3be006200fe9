"""Draw target rows for the user to label, and measure both models on them."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from dasf.core.domain import Domain, is_known
from dasf.core.predictor import Predictor
from dasf.core.sampling import LEVEL, Strata, Stratum, draw
from dasf.encode.encoding import Encoding
from dasf.encode.outcome import OTHER
from dasf.persist.model_file import load
from dasf.persist.output import check_outputs, write_files
from dasf.read.table import Table
from dasf.report.page import render
from dasf.report.summary import Result, Target
from dasf.report.verdict import audited
from dasf.utils.errors import InputError, Option, Spelling, counted, listed
from dasf.workflow import run_folder
from dasf.workflow.inputs import read_given_labels, read_input
from dasf.workflow.layout import Layout
from dasf.workflow.model_reader import ModelReader
from dasf.workflow.run import Run
from dasf.workflow.run_folder import AUDIT, DRAWN, FIT_AGAIN, MODEL, REPORT, Drawn
from dasf.workflow.sheet import Sheet, check_table_output, make_sheet, sheet_bytes

# Half an hour's labelling.
COUNT = 40

# What audit.json says to use, by the finding.
_USE = {"better": "adapted", "worse": "source-only", "alike": "either", "undecided": "undecided"}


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

    @property
    def files(self) -> list[Path]:
        return [one for one in (self.target, self.labels) if isinstance(one, Path)]


@dataclass
class AuditResult:
    """What an audit found or drew, and the `files` of the run that it changes."""

    instructions: str
    result: Result | None = None
    summary: dict[str, Any] | None = None
    sheet: Sheet | None = None
    drawn: int = 0
    files: dict[str, bytes] = field(default_factory=dict)


def audit_folder(folder: Path, request: AuditRequest, spelling: Spelling) -> AuditResult:
    """Audit a run that is on disk, and update its files."""
    fitted, model = run_folder.target_in(folder), load(folder / MODEL).predictor
    run_folder.check_run_folder(folder, request.files, (AUDIT, DRAWN))
    check_outputs([folder / REPORT], request.files)
    reader = _reader(
        model, request, [folder / name for name in (*run_folder.OUTPUTS, AUDIT, DRAWN)]
    )
    drawn = (folder / DRAWN).read_bytes() if (folder / DRAWN).exists() else b""
    found = _audit(str(folder), fitted, reader, model, drawn, request)
    if found.result and (summary := run_folder.report_in(folder)):
        summary.audit = found.result
        found.files[REPORT] = render(summary, spelling).encode(errors="replace")
    write_files(
        {folder / name: data for name, data in found.files.items()} | _sheet(request, found)
    )
    return found


def audit_run(run: Run, request: AuditRequest) -> AuditResult:
    """The same for a run in memory."""
    model, drawn = run.model.predictor, run.audit_files.get(DRAWN, b"")
    reader = _reader(model, request, run.inputs)
    found = _audit("the run", run.report.target, reader, model, drawn, request)
    write_files(_sheet(request, found))
    run.audit_files |= found.files
    run.report.audit = found.result or run.report.audit
    return found


def _reader(model: Predictor, request: AuditRequest, own_files: list[Path]) -> ModelReader:
    reader = ModelReader.of(
        model, request.layout, None, None, with_sheet=request.labels is not None
    )
    if request.out is not None:
        check_table_output(request.out, [*own_files, *request.files], reader.label)
    return reader


def _sheet(request: AuditRequest, found: AuditResult) -> dict[Path, bytes]:
    return {request.out: sheet_bytes(found.sheet)} if request.out and found.sheet else {}


def _audit(
    run: str,
    fitted: Target,
    reader: ModelReader,
    model: Predictor,
    drawn_before: bytes,
    request: AuditRequest,
) -> AuditResult:
    """Measure with the request's labels if it has any, and then draw rows if it asks for them."""
    given_table, table, id_column = reader.target_in(
        read_input(request.target, "target", reader.options)
    )
    encoding, given_table = reader.match(given_table)
    _check_target(run, fitted, target := encoding.read(given_table), encoding, table, id_column)
    if (theirs := (ours := model.predict(target)).source_only) is None:
        raise InputError(run, "it has no source-only model to compare with.", FIT_AGAIN)
    free = ~np.isin(np.arange(len(table)), fitted.given_positions)
    if not free.any():
        raise InputError(run, "every target row's label went into the fit.")
    head, predicted = ours.predictor.head, [ours.labels, theirs.labels]
    disagrees, found = head.oversampled(*predicted), AuditResult(reader.outcome.instructions())
    design = run_folder.digest(np.c_[disagrees, free].astype(float))
    drawn = _positions(drawn_before, design)

    labels, origin, blank = np.full(len(table), None, dtype=object), "", 0
    if request.labels is not None:
        options = request.layout.for_files(1, with_sheet=True)[-1]
        given = request.labels, "labels", options, table, reader.outcome
        with request.layout.advising([table.origin], request.labels):
            labels, origin, blank = read_given_labels(*given, reader.label, id_column)
        if (classes := set(head.classes.tolist())) and (classes | {OTHER}).isdisjoint(labels):
            cause = f"none of its labels is one of the model's classes, {listed(sorted(classes))}."
            raise InputError(origin, cause)
    known, rights = is_known(labels), [labels == own.astype(object) for own in predicted]
    strata = Strata(
        *(
            Stratum(*(int(np.sum(rows & free & marked)) for marked in (free, known, *rights)))
            for rows in (disagrees, ~disagrees)
        )
    )
    if request.labels is not None:
        _check_labels(strata, origin, head.fewest_audited)
        others = int(np.sum((rows := known & free) & ~np.isin(np.arange(len(table)), drawn)))
        cautions = _cautions(strata, blank, int(np.sum(known & ~free)), others)
        cautions += reader.outcome.doubts(labels, ours.uncertainty, table)
        measured = head.audit(
            strata, labels[rows], [own[rows] for own in predicted], ours.uncertainty[rows]
        )
        found.result = audited(measured, strata.labelled, head, cautions)
        found.summary = measured.figures | {
            "level": LEVEL,
            "use": _USE[measured.finding],
            "more_labels": found.result.more_labels,
            "labels": strata.labelled,
            "warnings": cautions,
        }
        found.files[AUDIT] = json.dumps(found.summary, indent=2).encode() + b"\n"
    if request.draws:
        if not len(open_rows := np.flatnonzero(free & ~known)):
            raise InputError(table.origin, "every row has a label already.")
        count = request.count or (found.result and found.result.more_labels) or COUNT
        if request.labels is None and count < 2:
            raise InputError(Option("count", count), "an audit needs two rows or more.")
        rng = np.random.default_rng([request.seed, strata.labelled])
        chosen = open_rows[draw(disagrees[open_rows], strata.allocate(count), rng)]
        rows, found.drawn = np.r_[chosen, np.flatnonzero(known)], len(chosen)
        found.sheet = make_sheet(table.take(rows), labels[rows], reader.label, id_column)
        record = Drawn(design, sorted({*drawn, *chosen.tolist()}))
        found.files[DRAWN] = msgspec.json.encode(record) + b"\n"
    return found


def _check_target(
    run: str, fitted: Target, given: Domain, encoding: Encoding, shown: Table, id_column: str | None
) -> None:
    ids = None if id_column is None else shown.text(id_column).tolist()
    if len(given) != fitted.rows:
        change = f"it has {counted(len(given), 'row')}, and that had {fitted.rows:,}"
    elif run_folder.target_digest(encoding, given) != fitted.digest:
        change = "its values or their order have changed"
    elif ids is not None and run_folder.id_digest(ids) != fitted.id_digest:
        change = "its ids have changed"
    else:
        return
    raise InputError(
        shown.origin,
        f"it is not the target that {run} was fitted on: {change}.",
        "Give that target, with the same options for reading it, or fit again on this one.",
    )


def _positions(drawn: bytes, design: str) -> list[int]:
    with suppress(msgspec.DecodeError):
        if (record := msgspec.json.decode(drawn, type=Drawn)).strata == design:
            return record.positions
    return []


def _check_labels(strata: Strata, origin: str, fewest: int) -> None:
    if strata.labelled == 0:
        cause = "all of its labels were used in fitting, so they cannot test the model."
        raise InputError(origin, cause, "Draw a new sheet from this run.")
    for stratum, verb in ((strata.disagree, "disagree"), (strata.agree, "agree")):
        if stratum.rows and not stratum.labelled:
            cause = f"no row on which the model and the source-only model {verb} has a label."
            raise InputError(origin, cause, "Fill in more of a sheet that the audit drew.")
    if strata.labelled < min(fewest, strata.rows):
        raise InputError(origin, "one label cannot measure an error.", "Fill in more of the sheet.")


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
