"""A model for each batch of a table, and which rows go to which."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from dasf.core.fitted import Baseline, Model, Training, adapts, outcome_of
from dasf.core.heads import uncertainty
from dasf.core.rows import Rows
from dasf.encode.encoding import Encoding, encoding_of
from dasf.exceptions import DriftWarning
from dasf.read.cells import is_missing, tidy
from dasf.read.columns import distinct
from dasf.read.table import Table
from dasf.utils.errors import InputError, counted, listed, quoted

# Fewer rows show neither a shift nor a cluster.
LEAST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Route:
    """Some rows of a table, and the model that labels them."""

    model: Model
    rows: np.ndarray | slice
    X: Rows  # those rows as that model takes them
    batch: str = ""
    fitted: bool = True  # False if the batch has no model of its own


class BatchModel(Model):
    """Its own parts are the source-only model's, which serves any batch that `batches` lacks."""

    @classmethod
    def of(cls, source_only: Model, batches: Mapping[str, Model]) -> "BatchModel":
        baseline = Baseline(source_only.landmark_model, source_only.head, source_only.method)
        training = Training(not batches or any(map(adapts, batches.values())))
        method = next(iter(batches.values()), source_only).method
        parts = baseline.landmark_model, baseline.head, method
        return cls(source_only.inputs, *parts, training, baseline, source_only.profile, batches)

    def __repr__(self) -> str:
        batches = counted(len(self.batches), "batch", "batches")
        return f"<dasf model from {self.method}: {outcome_of(self)}, {batches}>"

    @property
    def batches_(self) -> dict[str, Model]:
        return dict(self.batches)

    @property
    def n_landmarks_(self) -> int:
        return self.projection.size + sum(one.n_landmarks_ for one in self.batches.values())

    def _uncertainty(self, X: Any) -> np.ndarray:
        return routed_uncertainty(*self._route(X))

    def _scores(self, X: Any) -> np.ndarray:
        return self._route(X)[1]

    def _route(self, X: Any) -> tuple[list[Route], np.ndarray]:
        assert isinstance(self.inputs, Encoding)
        table = self.inputs.table(X)
        ways = routes(self, table, self.inputs.rows(table))
        if others := [way.batch for way in ways if not way.fitted]:
            warnings.warn(without_model(others), DriftWarning, stacklevel=3)
        for way in ways:
            if way.fitted and way.model.profile and (own := encoding_of(way.model)):
                own.checked_rows(table.take(way.rows), way.model.profile, way.batch)
        return ways, routed_scores(ways)

    def _by_batch(self, *_: Any) -> NoReturn:
        raise AttributeError(
            "Each batch has landmarks of its own. Use model.batches_[name] or model.source_only_."
        )

    landmarks_ = coef_ = intercept_ = property(_by_batch)
    project = explain = _by_batch  # type: ignore[assignment]


def batches_in(table: Table, encoding: Encoding) -> dict[str, np.ndarray]:
    """The rows of each batch in order of appearance. Those with none are under ""."""
    if encoding.batch is None or encoding.batch not in table:
        return {}
    texts, codes = distinct(table[encoding.batch])
    missing = encoding.given_missing(encoding.batch)
    # pandas writes 1 as 1.0 beside an empty cell. But batch 1.10 is not 1.1, nor NA no batch.
    names = ("" if is_missing(t, missing) else re.sub(r"^(\d+)\.0$", r"\1", tidy(t)) for t in texts)
    places: dict[str, int] = {}
    owners = [places.setdefault(name, len(places)) for name in names]
    codes = np.array(owners, dtype=int)[codes]
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(places, groups, strict=False))


def routes(model: Model, table: Table | None, X: Rows) -> list[Route]:
    """One for each batch of `table`, which `model` encodes as `X`; without batches, one for all."""
    encoding = encoding_of(model)
    if not isinstance(model, BatchModel) or not (table and encoding and encoding.batch):
        return [Route(model, slice(None), X)]
    if encoding.batch not in table:
        cause = f"it lacks the model's batch column, {quoted(encoding.batch)}."
        remedy = "Add that column, or use the run's source-only model, source_only.dasf."
        raise InputError(table.origin, cause, remedy)
    return [
        Route(own, rows, own.inputs.rows(table.take(rows)), name)
        if (own := model.batches.get(name))
        else Route(model.source_only_, rows, X[rows], name, fitted=False)
        for name, rows in batches_in(table, encoding).items()
    ]


def routed_scores(ways: Sequence[Route]) -> np.ndarray:
    return _in_order(ways, [way.model.landmark_model.scores(way.X) for way in ways])


def routed_uncertainty(ways: Sequence[Route], scores: np.ndarray) -> np.ndarray:
    return _in_order(ways, [uncertainty(way.model.head, scores[way.rows]) for way in ways])


def routed_familiarity(ways: Sequence[Route]) -> np.ndarray | None:
    parts = [way.model.profile.familiarity(way.X) for way in ways if way.model.profile]
    return _in_order(ways, parts) if len(parts) == len(ways) else None


def _in_order(ways: Sequence[Route], parts: list[np.ndarray]) -> np.ndarray:
    if len(ways) == 1:
        return parts[0]
    return np.concatenate(parts)[np.argsort(np.concatenate([way.rows for way in ways]))]


def without_model(batches: Sequence[str]) -> str:
    """The warning for batches that are new, or were too small to adapt to."""
    noun = "batch" if len(batches) == 1 else "batches"
    return (
        f"The source-only model labelled the {noun} {listed(batches)}, which the fit did not adapt "
        f"to. A fit adapts to each batch that has {LEAST_ROWS} rows or more in its target."
    )
