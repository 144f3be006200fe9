"""Fit a model to each batch of the target, exactly as if that batch were all of it.

A batch has an encoding of its own, since the scales that suit several batches together can hide one
batch's shift. What the batches share is the reading of the source, and the source-only model.
"""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone

from dasf.core.fitted import Model
from dasf.encode.batches import LEAST_ROWS, BatchModel
from dasf.encode.column import ColumnNotes
from dasf.encode.fitting import fit_encoding
from dasf.encode.roles import BATCH
from dasf.encode.scales import ScaleError
from dasf.estimators.batches import HALVES
from dasf.utils.errors import InputError, Message, Option, Phrase, Private, counted, listed, quoted
from dasf.utils.parallel import parallel_map
from dasf.utils.progress import silently
from dasf.workflow.dataset import Dataset, Part
from dasf.workflow.methods import SOURCE_ONLY, fit_arguments, fit_estimator, make_estimator
from dasf.workflow.request import Request

# Small fits hold Python's lock, so threads gain little. This many repay the start of processes.
MANY_BATCHES = 8


def batch_warnings(data: Dataset, request: Request) -> Iterator[Phrase]:
    """What a user should hear before the batches are fitted."""
    batches, adapted = data.target.batches, _large_enough(data)
    if small := [name for name in batches if name and name not in adapted]:
        count = counted(len(small), "batch", "batches")
        yield Message(
            "With under {} rows that hold values there is too little to adapt to, so the "
            "source-only model labels {}: {}.",
            LEAST_ROWS,
            count,
            Private(listed(small)),
        )
    if "" in batches:
        yield f"The source-only model labels the {counted(len(batches['']), 'row')} with no batch."
    if unused := sum(data.is_given[batches[name]].sum() for name in batches.keys() - adapted):
        yield f"Nothing is learned from the {counted(unused, 'target label')} of those rows."
    if request.proportions is not None and len(adapted) > 1:
        yield Message("With {}, {} is taken to hold in each batch.", BATCH, Option("proportion"))


def without_idle_labels(data: Dataset) -> Dataset:
    """Less the target labels of rows that no batch's model will learn from."""
    if data.given is None or not data.target.batches:
        return data
    given = np.full_like(data.given, None)
    for rows in _large_enough(data).values():
        given[rows] = data.given[rows]
    return replace(data, given=given)


def fit_by_batch(method: str, estimator: Any, request: Request, data: Dataset) -> BatchModel:
    """The source-only model first, and then all batches in parallel."""
    plain = make_estimator(
        SOURCE_ONLY.get(method, method), replace(request, proportions=None), data
    )
    halves = HALVES.get(type(estimator))
    whole = halves[0](**plain.get_params()) if halves else plain
    source_only = fit_estimator(whole, data).fitted_model()
    theirs = source_only.head.predict(source_only.landmark_model.scores(data.target.X))
    batches, encodings = _large_enough(data), []
    options = estimator.get_params()
    options["n_jobs"] = max(effective_n_jobs(estimator.n_jobs) // max(len(batches), 1), 1)

    def jobs() -> Iterator[tuple[Any, dict[str, Any]]]:
        """One at a time, since each holds its own copy of the source."""
        for name, rows in batches.items():
            own = _alone(data, name, rows)
            encodings.append(own.encoding)
            if halves:
                one = halves[1](**options)
                one.source_only = theirs[rows]
            else:
                one = clone(estimator).set_params(**options)
            yield one, fit_arguments(own, own.given)

    size, prefer = len(batches), "processes" if len(batches) >= MANY_BATCHES else "threads"
    models = parallel_map(_fit, jobs(), estimator.n_jobs, "Adapting to batches", size, prefer)
    return BatchModel.of(
        replace(source_only, inputs=data.encoding, method=type(plain).__name__),
        {
            name: replace(model, inputs=encoding, method=type(estimator).__name__, baseline=None)
            for name, model, encoding in zip(batches, models, encodings, strict=True)
        },
    )


def _fit(job: tuple[Any, dict[str, Any]]) -> Model:
    estimator, arguments = job
    warnings.filterwarnings("ignore", "No landmark was kept")  # a batch may be of one class
    with silently():
        return estimator.fit(**arguments).fitted_model()


def _alone(data: Dataset, name: str, rows: np.ndarray) -> Dataset:
    """The data set whose target is only the rows of one batch."""
    table, encoding = data.target.table.take(rows), data.encoding
    values = None if data.classes else np.concatenate([part.labels for part in data.sources])
    roles = replace(data.roles, ignore=[*data.roles.ignore, *data.notes.screened])
    try:
        own = fit_encoding(
            [*(part.table for part in data.sources), table], roles, ColumnNotes(), values
        )
        encoding = replace(own, header=encoding.header, one_file=encoding.one_file)
    except ScaleError as error:
        origin = f"{table.origin}, batch {quoted(name)}"
        raise ScaleError(origin, error.cause, error.remedy) from None
    except InputError:  # a column whose kind is clear only from all rows
        pass
    return replace(
        data,
        sources=[replace(part, X=encoding.rows(part.table)) for part in data.sources],
        target=Part(table, encoding.rows(table), {}, data.target.filled[rows], None),
        encoding=encoding,
        given=None if data.given is None else data.given[rows],
    )


def _large_enough(data: Dataset) -> dict[str, np.ndarray]:
    batches, filled = data.target.batches.items(), data.target.filled
    return {name: rows for name, rows in batches if name and filled[rows].sum() >= LEAST_ROWS}
