"""The work of `dasf compare`."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from dasf.cli.account import tell_reading
from dasf.cli.cluster import on_cluster
from dasf.cli.command import one_line
from dasf.cli.console import progress_bars, say, show_table, warn
from dasf.cli.inputs import read_problem
from dasf.cli.methods import fit_estimator, make_estimator, pooled_source
from dasf.cli.options import Columns, Effort, Layout, Method
from dasf.diagnostics import reverse_validate
from dasf.io.errors import InputError
from dasf.io.output import check_outputs, write_files
from dasf.io.problem import Problem
from dasf.io.spreadsheet import check_csv_name, csv_lines
from dasf.solver import solve_hinge_l1


@dataclass(frozen=True, eq=False)
class Trial:
    """How far one method got."""

    method: Method
    labels: np.ndarray | None = None  # of the target, as text
    landmarks: int | None = None
    seconds: float | None = None
    nu: float | None = None
    error: str = ""


def run_comparison(
    files: Sequence[Path],
    out: Path | None,
    methods: Sequence[Method],
    target_labels: Path | None,
    effort: Effort,
    columns: Columns,
    layout: Layout,
) -> None:
    """Try each method, print the table, and save it."""
    check_outputs(filter(None, [out]), [*files, *filter(None, [target_labels])])
    if out is not None:
        check_csv_name(out)
    with on_cluster(effort.scheduler):
        with progress_bars() as status:
            status("Reading")
            problem, given = read_problem(files, columns, layout, target_labels)
        tell_reading(problem, given)
        trials = []
        with progress_bars() as status:
            solve_hinge_l1(np.eye(2), np.array([1, -1]), 0.1)  # compile on no method's clock
            for number, method in enumerate(methods, start=1):
                status(f"Method {number} of {len(methods)}: {method}")
                trials.append(_try(method, problem, given, effort))
    if all(trial.labels is None for trial in trials):
        raise InputError(files[-1], f"every method failed. {trials[0].method}: {trials[0].error}")

    results = [_figures(trial) | _true_scores(trial, problem, given) for trial in trials]
    finished = [trial for trial in trials if trial.labels is not None]
    agreements = [[_agreement(trial, other) for other in finished] for trial in trials]
    _show(trials, results, finished, agreements)
    if out is not None:
        header = [*results[0], *(f"agreement_{trial.method}" for trial in finished), "error"]
        rows = zip(results, agreements, trials, strict=True)
        lines = [[*result.values(), *agreed, trial.error] for result, agreed, trial in rows]
        write_files({out: csv_lines([header, *lines])})
        say(f"Wrote {out}.")


def _try(method: Method, problem: Problem, given: np.ndarray | None, effort: Effort) -> Trial:
    trial, target = Trial(method), problem.target.X
    try:
        estimator = make_estimator(method, effort, problem)
        start = time.perf_counter()
        fit_estimator(estimator, problem, given)
        seconds = time.perf_counter() - start
        trial = Trial(
            method, estimator.predict(target).astype(str), estimator.n_landmarks_, seconds
        )
        # One quick learner goes back from every method's labels, so that all face the same test.
        judge = make_estimator(Method.SF, effort, problem).set_params(class_weight="balanced")
        reverse = reverse_validate(
            estimator,
            *pooled_source(problem),
            target,
            prefit=True,
            reverse_estimator=judge,
            class_weight="balanced",
            random_state=effort.seed,
        )
    except Exception as error:  # whatever stops one method, the others still run
        return replace(trial, error=one_line(error))
    return replace(trial, nu=reverse.nu)


def _figures(trial: Trial) -> dict[str, str]:
    return {
        "method": trial.method,
        "landmarks": _figure(trial.landmarks, 0),
        "seconds": _figure(trial.seconds, 1),
        "nu": _figure(trial.nu, 3),
    }


def _true_scores(trial: Trial, problem: Problem, given: np.ndarray | None) -> dict[str, str]:
    """In points, over the labelled target rows that no method learned from."""
    truth = problem.target.labels
    if truth is None:
        return {}
    scored = np.array([label is not None for label in truth])
    if given is not None:
        scored &= np.array([label is None for label in given])
    if trial.labels is None or not scored.any():
        return {"accuracy": "", "macro_f": ""}
    truth, labels = truth[scored].astype(str), trial.labels[scored]
    macro_f = f1_score(truth, labels, labels=np.unique(truth), average="macro", zero_division=0)
    accuracy = accuracy_score(truth, labels)
    return {"accuracy": _figure(100 * accuracy, 1), "macro_f": _figure(100 * macro_f, 1)}


def _agreement(one: Trial, other: Trial) -> str:
    return "" if one.labels is None else _figure(100 * np.mean(one.labels == other.labels), 1)


def _figure(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"


def _show(
    trials: list[Trial],
    results: list[dict[str, str]],
    finished: list[Trial],
    agreements: list[list[str]],
) -> None:
    say()
    show_table(list(results[0]), [[cell or "-" for cell in row.values()] for row in results])
    say("nu estimates the error without target labels, from 0 to 2. It is a rough guide at best.")
    if len(finished) > 1:
        say()
        rows = [[t.method, *row] for t, row in zip(trials, agreements, strict=True) if any(row)]
        header = ["", *(trial.method for trial in finished)]
        show_table(header, rows, "Agreement, in per cent of target rows")
    for trial in (trial for trial in trials if trial.error):
        what = trial.method if trial.labels is None else f"The estimate of nu for {trial.method}"
        warn(f"{what} failed: {trial.error}")
