"""The work of `dasf fit` and `dasf demo`."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from dasf.cli.account import reading_lines, reading_summary, tell_reading
from dasf.cli.cluster import on_cluster
from dasf.cli.console import progress_bars, say, warn
from dasf.cli.inputs import read_problem
from dasf.cli.methods import SOURCE_ONLY, fit_estimator, make_estimator
from dasf.cli.options import Columns, Effort, Layout, Method
from dasf.io.errors import counted
from dasf.io.model_file import model_bytes
from dasf.io.output import check_outputs, write_files
from dasf.io.problem import Part, Problem
from dasf.io.saved import SavedModel
from dasf.io.spreadsheet import prediction_header, prediction_lines
from dasf.report.build import Report, build_report
from dasf.report.sample import Sample

OUTPUTS = ("predictions.csv", "model.dasf", "report.html", "summary.json")


def run_fit(
    files: Sequence[Path],
    out: Path,
    method: Method,
    target_labels: Path | None,
    effort: Effort,
    columns: Columns,
    layout: Layout,
    *,
    announce: bool = True,
) -> None:
    """Fit, write every output or none, and say what happened."""
    outputs = [out / name for name in OUTPUTS]
    check_outputs(outputs, [*files, *filter(None, [target_labels])])
    with on_cluster(effort.scheduler):
        with progress_bars() as status:
            status("Reading")
            problem, given = read_problem(files, columns, layout, target_labels)
        prediction_header(np.array(problem.classes.values), list(_ids(problem)))  # may refuse --id
        tell_reading(problem, given)
        with progress_bars() as status:
            status(f"Fitting {method}")
            estimator = make_estimator(method, effort, problem)
            if effort.max_landmarks and "max_landmarks" not in estimator.get_params():
                warn(f"--max-landmarks has no effect on --method {method}.")
            start = time.perf_counter()
            fit_estimator(estimator, problem, given)
            seconds = time.perf_counter() - start
            status("Writing the report")
            report = _report(estimator, problem, given, _source_only(method, effort, problem))

    run = {"method": method, "seed": effort.seed, "reading": reading_summary(problem)}
    contents = (
        _predictions(estimator, problem),
        model_bytes(SavedModel.of(estimator, problem.encoder)),
        report.html.encode(errors="replace"),
        json.dumps(run | report.summary, indent=2, allow_nan=False).encode() + b"\n",
    )
    write_files(dict(zip(outputs, contents, strict=True)))
    say()
    say(
        f"Fitted {method} in {seconds:.1f} s: {counted(estimator.n_landmarks_, 'landmark')}.",
        "bold",
    )
    for line in report.lines:
        say(line)
    if announce:
        say()
        say(f"Wrote {', '.join(OUTPUTS)} in {out}.")


def _ids(problem: Problem) -> dict[str, list[str]]:
    table, name = problem.target.table, problem.encoder.id_column
    return {} if name is None else {table.spelling(name): table.text(name).tolist()}


def _predictions(estimator: Any, problem: Problem) -> bytes:
    model, classes, ids = estimator._model, estimator.classes_, _ids(problem)
    scores = model.scores(problem.target.X)
    lines = prediction_lines(classes, scores, model.temperature, list(ids.values()))
    return prediction_header(classes, list(ids)) + lines


def _source_only(method: Method, effort: Effort, problem: Problem) -> np.ndarray | None:
    """The labels to set beside those of a method that keeps no such labels itself."""
    if method in SOURCE_ONLY:
        with suppress(MemoryError):  # the comparison is not worth losing the model for
            estimator = make_estimator(SOURCE_ONLY[method], effort, problem)
            return fit_estimator(estimator, problem).predict(problem.target.X)
    return None


def _report(
    estimator: Any, problem: Problem, given: np.ndarray | None, source_only: np.ndarray | None
) -> Report:
    def sample(part: Part) -> Sample:
        table, name = part.table, problem.encoder.id_column
        names = table.text(name) if name is not None and name in table else table.rows
        return Sample(table.origin, part.X, part.labels, names.tolist(), table=table)

    return build_report(
        estimator,
        [sample(source) for source in problem.sources],
        sample(problem.target),
        encoder=problem.encoder,
        given=None if given is None else np.array([label is not None for label in given]),
        source_only=source_only,
        notes=[*reading_lines(problem), *problem.findings.warnings],
    )
