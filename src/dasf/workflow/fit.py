"""The whole of a fit: read, learn, predict and report."""

import time
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasf.core.fitted import Baseline, Model
from dasf.core.heads import VALUE_COLUMNS, ClassHead
from dasf.core.profile import Familiarity
from dasf.encode.batches import Route, routed_familiarity, routed_scores, routes
from dasf.encode.column import FEWEST_ROWS
from dasf.report.build import build_report
from dasf.report.neighbours import with_captions
from dasf.report.sample import Sample
from dasf.report.wording import shares
from dasf.utils.errors import (
    InputError,
    Message,
    Option,
    Phrase,
    Spelling,
    as_keyword,
    check_choice,
    counted,
    listed,
    quoted,
    spelled,
)
from dasf.utils.progress import stage
from dasf.workflow.batches import batch_warnings, fit_by_batch, without_idle_labels
from dasf.workflow.cluster import on_cluster
from dasf.workflow.dataset import Dataset, Part
from dasf.workflow.inputs import read_dataset
from dasf.workflow.label_checks import doubtful_values
from dasf.workflow.methods import METHODS, SOURCE_ONLY, fit_estimator, make_estimator
from dasf.workflow.outputs import Outputs
from dasf.workflow.predictions import Predictions, header_line
from dasf.workflow.reading import reading_line, reading_lines, reading_summary
from dasf.workflow.request import Request, only_classifies
from dasf.workflow.run_folder import check_run_folder, id_digest, target_digest
from dasf.workflow.sheet import ROW

# A regression whose error is over this share of a constant's has found next to nothing.
LITTLE_LEARNED = 0.95


def run_fit(
    request: Request,
    method: str,
    out: Path | None,
    warn: Callable[[Phrase], None],
    spelling: Spelling = as_keyword,
) -> Outputs:
    """Fit, and write every output or none. `warn` hears about the files before the long part."""
    check_choice("method", method, list(METHODS))
    if request.regression and method != "auto":
        raise only_classifies(Option("method", method))
    if out is not None:
        check_run_folder(out, request.files)
    with on_cluster(request.scheduler), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No landmark was kept")  # it is an error here
        warnings.filterwarnings("ignore", "The number of unique classes")  # we say so once
        with stage("Reading"):
            data = read_dataset(request)
        ids, classes = _ids(data), ClassHead(np.array(data.classes))
        columns = VALUE_COLUMNS if request.regression else classes.output_names
        header_line(columns, list(ids), details=request.details)  # may refuse the id
        estimator = make_estimator(method, request, data)
        found = data.notes.warnings
        if request.max_landmarks and "max_landmarks" not in estimator.get_params():
            idle = Option("max_landmarks"), Option("method", method)
            found.append(Message("{} has no effect on {}.", *idle))
        found += batch_warnings(data, request)
        data = without_idle_labels(data)
        for warning in found:
            warn(warning)
        start = time.perf_counter()
        if data.target.batches:
            model: Model = fit_by_batch(method, estimator, request, data)
        else:
            fitted = fit_estimator(estimator, data, data.given).fitted_model()
            model = replace(fitted, inputs=data.encoding)
        seconds = time.perf_counter() - start
        if not model.n_landmarks_ and request.proportions is None:
            cause = "there is nothing to learn from: no column tells its classes apart."
            remedy = Message("Check {} and the other columns.", Option("label"))
            raise InputError(data.sources[0].table.origin, cause, remedy)
        if model.baseline is None:
            model.baseline = _baseline(SOURCE_ONLY.get(method, method), request, data)

    *sources, target = (_sample(part, data) for part in (*data.sources, data.target))
    table, opaque = data.target.table, [c.name for c in data.encoding.columns if c.opaque]
    if all(map(data.roles.takes_as_is, opaque)):  # captions quote rows, and a model may be shared
        model = with_captions(model, sources, target)
    ways, first_row = routes(model, table, target.X), int(table.index is None)
    _check_given_values(model, data)
    for warning in filter(None, [_new_clusters(ways, target, first_row), _little_learned(model)]):
        found.append(warning)
        warn(warning)
    notes = [spelled(warning, spelling) for warning in found]
    with stage("Writing the report"):
        report = build_report(
            model,
            sources,
            target,
            given=data.is_given,
            notes=reading_lines(data),
            warnings=notes,
            first_row=first_row,
            spelling=spelling,
        )
    shared = [spelled(warning, spelling, shared=True) for warning in found]
    about = {"method": method, "seed": int(request.seed), "reading": reading_summary(data, shared)}
    given = np.flatnonzero(data.is_given).tolist()
    digest = target_digest(data.encoding, table, target.X)
    report.summary["target"] |= {"digest": digest, "given_positions": given}
    report.summary["target"]["id_digest"] = id_digest(next(iter(ids.values()), []))
    predictions = Predictions.of(model, ways, target.X, details=request.details)
    size = counted(model.n_landmarks_, "landmark")
    if data.target.batches:
        size += f" for {counted(len(ways), 'batch', 'batches')}"
    facts = [reading_line(data), f"Fitted {method} in {seconds:.1f} s: {size}."]
    if weights := report.summary["source_weights"]:
        names, values = zip(*(source.values() for source in weights), strict=True)
        facts.append(f"Weight of each source: {shares(names, np.array(values))}.")
    shown = report.html, about | report.summary, report.result, facts
    files = [path.absolute() for path in request.files]
    outputs = Outputs(model, predictions, ids, table.rows, *shown, files)
    if out is not None:
        outputs.write(out)
    return outputs


def _ids(data: Dataset) -> dict[str, list[str]]:
    table, name = data.target.table, data.encoding.id_column
    if name is None and data.encoding.one_file:  # or else nothing says which rows they are
        return {ROW: list(map(str, table.rows.tolist()))}
    return {} if name is None else {table.spelling(name): table.text(name).tolist()}


def _baseline(method: str, request: Request, data: Dataset) -> Baseline | None:
    """The source-only model of a method that keeps none itself."""
    with suppress(MemoryError):  # the comparison is not worth losing the model for
        return fit_estimator(make_estimator(method, request, data), data).fitted_model().baseline
    return None


def _little_learned(model: Model) -> str | None:
    errors = model.training and model.training.errors
    if errors and errors.source > LITTLE_LEARNED * errors.median:
        return (
            "The columns say little about the outcome: on held-out source rows, the model does "
            "hardly better than always predicting the median."
        )
    return None


def _check_given_values(model: Model, data: Dataset) -> None:
    """Refuse a regression's target labels if they are in other units, or mistyped."""
    label = data.encoding.label or ""
    if data.classes or data.given is None or model.baseline is None or not data.is_given.any():
        return
    predicted = model.baseline.landmark_model.scores(data.target.X)[:, 0]
    expected = np.concatenate([predicted, *(part.labels for part in data.sources)])
    doubts = doubtful_values(data.given, expected, data.target.table)
    if doubts and not data.roles.takes_as_is(label):
        raise InputError(
            None, doubts[0], Message("If they are right, give {}.", Option("as_is", label))
        )


def _new_clusters(ways: list[Route], target: Sample, first_row: int) -> Message | None:
    if not any(way.model.profile and way.model.profile.new.any() for way in ways):
        return None
    rows = np.flatnonzero(routed_familiarity(ways) == Familiarity.NEW_CLUSTER)
    if len(rows) == 0:
        return None
    names, marks = (
        listed((target.number(row, first_row) for row in rows.tolist()), 4),
        Option("details", True),
    )
    if not isinstance(ways[0].model.head, ClassHead):
        template = "A cluster of {} is unlike the source: rows {}. {} marks them as unfamiliar."
        return Message(template, counted(len(rows), "target row"), names, marks)
    labels = Counter(ways[0].model.head.predict(routed_scores(ways)[rows]).tolist())
    return Message(
        "A cluster of {} is unlike every source class: rows {}. They are mostly labelled {}, but "
        "may be of a class that the source lacks. {} marks them as unfamiliar.",
        counted(len(rows), "target row"),
        names,
        quoted(labels.most_common(1)[0][0]),
        marks,
    )


def _sample(part: Part, data: Dataset) -> Sample:
    table, name = part.table, data.encoding.id_column
    names = table.text(name) if name is not None and name in table else table.index
    sizes = ((batch, len(rows)) for batch, rows in part.batches.items())
    batches = tuple(batch and (batch if n >= FEWEST_ROWS else "a few rows") for batch, n in sizes)
    return Sample(table.origin, part.X, part.labels, names, table=table, batches=batches)
