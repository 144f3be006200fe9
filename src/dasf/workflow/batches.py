"""Fit a model to each batch of the target."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone

from dasf.core.fitted import Model
from dasf.encode.batches import BatchModel
from dasf.encode.roles import BATCH
from dasf.estimators.batches import fit_batches, for_each_batch
from dasf.estimators.inputs import gather_domains
from dasf.utils.errors import Message, Option, Phrase, counted, listed
from dasf.workflow.dataset import Dataset
from dasf.workflow.methods import SOURCE_ONLY, fit_arguments, make_estimator
from dasf.workflow.request import Request

# Fewer rows show neither a shift nor a cluster.
LEAST_ROWS = 20


def batch_warnings(data: Dataset, request: Request) -> Iterator[Phrase]:
    """What a user should hear before the batches are fitted."""
    batches, adapted = data.target.batches, _large_enough(data)
    if small := [name for name in batches if name and name not in adapted]:
        yield (
            f"With under {LEAST_ROWS} rows there is too little to adapt to, so the source-only "
            f"model labels {counted(len(small), 'batch', 'batches')}: {listed(small)}."
        )
    if "" in batches:
        yield f"The source-only model labels the {counted(len(batches['']), 'row')} with no batch."
    if unused := sum(data.is_given[batches[name]].sum() for name in batches.keys() - adapted):
        yield f"Nothing is learned from the {counted(unused, 'target label')} of those rows."
    if request.proportions is not None and len(adapted) > 1:
        yield Message("With {}, {} is taken to hold in each batch.", BATCH, Option("proportion"))


def fit_by_batch(method: str, estimator: Any, request: Request, data: Dataset) -> BatchModel:
    """The default shares its work on the source. Any other method is fitted anew each time."""
    batches = _large_enough(data)
    rows = list(batches.values())
    if method == "auto":
        domains, labels = gather_domains(**fit_arguments(data, data.given), class_weight=None)
        source_only, models = fit_batches(estimator, domains, labels, rows)
    else:
        plain = make_estimator(SOURCE_ONLY.get(method, method), request, data)
        source_only = plain.fit(**fit_arguments(data)).fitted_model()
        parts = [fit_arguments(data, data.given, own) for own in rows]
        models = for_each_batch(partial(_fit, estimator), parts, estimator.n_jobs)
    source_only = replace(source_only, inputs=data.encoding)
    return BatchModel.of(source_only, dict(zip(batches, models, strict=True)))


def _fit(estimator: Any, arguments: dict[str, Any], n_jobs: int) -> Model:
    return clone(estimator).set_params(n_jobs=n_jobs).fit(**arguments).fitted_model()


def _large_enough(data: Dataset) -> dict[str, np.ndarray]:
    batches = data.target.batches
    return {name: rows for name, rows in batches.items() if name and len(rows) >= LEAST_ROWS}
