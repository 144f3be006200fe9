"""The whole of a fit: read, learn, predict and report."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasf.core.heads import ClassHead
from dasf.persist.output import check_outputs
from dasf.persist.spreadsheet import prediction_header
from dasf.report.build import build_report
from dasf.report.sample import Sample
from dasf.utils.errors import Message, Option, Spelling, as_keyword, spelled
from dasf.utils.progress import stage
from dasf.workflow.cluster import on_cluster
from dasf.workflow.dataset import Dataset, Part
from dasf.workflow.inputs import read_dataset
from dasf.workflow.methods import METHODS, SOURCE_ONLY, fit_estimator, make_estimator
from dasf.workflow.reading import reading_lines, reading_summary
from dasf.workflow.request import Request, check_choice
from dasf.workflow.run import OUTPUTS, Run


def run_fit(
    request: Request,
    method: str,
    out: Path | None,
    on_read: Callable[[Dataset], None],
    spelling: Spelling = as_keyword,
) -> Run:
    """Fit, and write every output or none. `on_read` hears of the data before the long part."""
    check_choice("method", method, list(METHODS))
    if out is not None:
        check_outputs([out / name for name in OUTPUTS], request.files)
    with on_cluster(request.scheduler):
        with stage("Reading"):
            data = read_dataset(request)
        ids = _ids(data)
        prediction_header(ClassHead(np.array(data.classes.values)), list(ids))  # may refuse the id
        on_read(data)
        estimator = make_estimator(method, request, data)
        if request.max_landmarks and "max_landmarks" not in estimator.get_params():
            idle = Message(
                "{} has no effect on {}.", Option("max_landmarks"), Option("method", method)
            )
            warnings.warn(spelled(idle, spelling), stacklevel=3)
        start = time.perf_counter()
        fit_estimator(estimator, data, data.given)
        seconds = time.perf_counter() - start
        source_only = _source_only(method, request, data)

    model = replace(estimator.fitted_model(), inputs=data.encoding)
    notes = [spelled(warning, spelling) for warning in data.notes.warnings]
    with stage("Writing the report"):
        report = build_report(
            model,
            [_sample(source, data) for source in data.sources],
            _sample(data.target, data),
            given=data.is_given,
            source_only=source_only,
            notes=[*reading_lines(data), *notes],
            first_row=int(data.target.table.index is None),
            spelling=spelling,
        )
    about = {"method": method, "seed": int(request.seed), "reading": reading_summary(data, notes)}
    scores = model.landmark_model.scores(data.target.X)
    run = Run(model, scores, ids, replace(report, summary=about | report.summary), request, seconds)
    if out is not None:
        run.write(out)
    return run


def _ids(data: Dataset) -> dict[str, list[str]]:
    table, name = data.target.table, data.encoding.id_column
    return {} if name is None else {table.spelling(name): table.text(name).tolist()}


def _source_only(method: str, request: Request, data: Dataset) -> np.ndarray | None:
    """The labels to set beside those of a method that keeps no such labels itself."""
    if method in SOURCE_ONLY:
        with suppress(MemoryError):  # the comparison is not worth losing the model for
            estimator = make_estimator(SOURCE_ONLY[method], request, data)
            return fit_estimator(estimator, data).predict(data.target.X)
    return None


def _sample(part: Part, data: Dataset) -> Sample:
    table, name = part.table, data.encoding.id_column
    names = table.text(name) if name is not None and name in table else table.index
    return Sample(table.origin, part.X, part.labels, names, table=table)
