"""The whole of a fit: read, learn, predict, summarise and write."""

import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from dasf.core.predictor import Predictions
from dasf.report.neighbours import with_captions
from dasf.report.study import Study
from dasf.report.summarise import summarise
from dasf.report.summary import Summary
from dasf.utils.errors import (
    InputError,
    Message,
    Option,
    Phrase,
    Spelling,
    as_keyword,
    check_choice,
    counted,
)
from dasf.utils.progress import stage
from dasf.utils.wording import shares
from dasf.workflow.cluster import on_cluster
from dasf.workflow.dataset import Dataset
from dasf.workflow.inputs import read_dataset
from dasf.workflow.learn import METHODS, idle_options, learn, without_idle_labels
from dasf.workflow.prediction_table import header_line
from dasf.workflow.reading import reading_line, reading_summary
from dasf.workflow.request import Request, only_classifies
from dasf.workflow.run import Run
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
) -> Run:
    """Fit, and write every output or none. `warn` hears about the files before the long part."""
    _check_request(request, method, out)
    with on_cluster(request.scheduler), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No landmark was kept")  # it is an error here
        warnings.filterwarnings("ignore", "The number of unique classes")  # we say so once
        with stage("Reading"):
            data = read_dataset(request)
        ids = _ids(data)
        header_line(data.outcome.head, list(ids), details=request.details)  # may refuse the id
        data.notes.warnings += idle_options(method, request, data)
        for warning in data.notes.warnings:
            warn(warning)
        data, start = without_idle_labels(data), time.perf_counter()
        predictor = learn(method, request, data)
        seconds = time.perf_counter() - start

    # Captions quote rows, and a model may be shared.
    if all(
        data.roles.takes_as_is(column.name) for column in data.encoding.columns if column.opaque
    ):
        predictor = with_captions(predictor, data.sources, data.target)
    predictions = predictor.predict(data.target)
    for warning in _check_fit(predictions, data):
        data.notes.warnings.append(warning)
        warn(warning)
    with stage("Writing the report"):
        first_row = int(data.target.table.index is None)
        summary = summarise(Study.of(predictions, data.sources, data.truth, first_row))
    summary.method, summary.seed = method, int(request.seed)
    summary.reading = reading_summary(data, spelling)
    summary.target.digest = target_digest(data.encoding, data.target)
    summary.target.id_digest = id_digest(next(iter(ids.values()), []))
    facts = [reading_line(data), *_about_model(summary, seconds)]
    run = Run(predictions, summary, ids, facts, request, spelling)
    if out is not None:
        run.write(out)
    return run


def _check_request(request: Request, method: str, out: Path | None) -> None:
    check_choice("method", method, list(METHODS["classification"]))
    if method not in METHODS[request.task]:
        raise only_classifies(Option("method", method))
    if out is not None:
        check_run_folder(out, request.files)


def _ids(data: Dataset) -> dict[str, list[str]]:
    table, name = data.target.table, data.encoding.id_column
    if name is None and data.encoding.one_file:  # or else nothing says which rows they are
        return {ROW: list(map(str, table.rows.tolist()))}
    return {} if name is None else {table.spelling(name): table.text(name).tolist()}


def _check_fit(predictions: Predictions, data: Dataset) -> Iterator[str]:
    """Refuse target labels in other units or mistyped, and warn if little was learned."""
    if data.target.has_label.any() and (theirs := predictions.source_only):
        label = data.encoding.label or ""
        expected = np.concatenate([theirs.labels, *(source.labels for source in data.sources)])
        doubts = data.outcome.doubts(data.target.labels, expected, data.target.table)
        if doubts and not data.roles.takes_as_is(label):
            remedy = Message("If they are right, give {}.", Option("as_is", label))
            raise InputError(None, doubts[0], remedy)
    errors = predictions.predictor.account.errors
    if errors and errors["source"] > LITTLE_LEARNED * errors["median"]:
        yield (
            "The columns say little about the outcome: on held-out source rows, the model does "
            "hardly better than always predicting the median."
        )


def _about_model(summary: Summary, seconds: float) -> Iterator[str]:
    size = counted(summary.n_landmarks, "landmark")
    if summary.batches:
        size += f" for {counted(len(summary.batches), 'batch', 'batches')}"
    yield f"Fitted {summary.method} in {seconds:.1f} s: {size}."
    if sources := summary.source_weights:
        weights = shares([one.name for one in sources], np.array([one.weight for one in sources]))
        yield f"Weight of each source: {weights}."
