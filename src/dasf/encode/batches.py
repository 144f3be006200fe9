"""A model for each batch of a table, and which rows go to which."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from dasf.core.fitted import Baseline, Model, Training, adapts, is_source_only
from dasf.core.heads import best_class
from dasf.core.rows import Rows
from dasf.encode.encoding import Encoding, encoding_of
from dasf.encode.labels import Classes
from dasf.exceptions import DriftWarning
from dasf.read.cells import tidy
from dasf.read.columns import distinct
from dasf.read.table import Table
from dasf.utils.errors import counted, listed


@dataclass(frozen=True, eq=False)
class Route:
    """Some rows of a table, and the model that labels them."""

    model: Model
    rows: np.ndarray | slice
    batch: str = ""
    fitted: bool = True  # False if the batch has no model of its own


class BatchModel(Model):
    """Its own parts are the source-only model's, which serves any batch that `batches` lacks."""

    @classmethod
    def of(cls, source_only: Model, batches: Mapping[str, Model]) -> "BatchModel":
        """Every batch's model takes the inputs of `source_only`, and is compared with it."""
        baseline = Baseline(source_only.landmark_model, source_only.head, source_only.method)
        members = {}
        for name, own in batches.items():
            if is_source_only(own):
                own = replace(own, landmark_model=baseline.landmark_model, head=baseline.head)
            members[name] = replace(own, inputs=source_only.inputs, baseline=baseline)
        training = Training(not members or any(map(adapts, members.values())))
        parts = baseline.landmark_model, baseline.head, baseline.method
        return cls(source_only.inputs, *parts, training, baseline, source_only.profile, members)

    def __repr__(self) -> str:
        batches = counted(len(self.batches), "batch", "batches")
        return f"<dasf model from {self.method}: {len(self.classes_)} classes, {batches}>"

    @property
    def batches_(self) -> dict[str, Model]:
        return dict(self.batches)

    @property
    def n_landmarks_(self) -> int:
        own = (one.n_landmarks_ for one in self.batches.values() if not is_source_only(one))
        return self.projection.size + sum(own)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[best_class(self._route(X)[1])]

    def predict_proba(self, X: Any) -> np.ndarray:
        return routed_probabilities(*self._route(X))

    def _scores(self, X: Any) -> np.ndarray:
        return self._route(X)[1]

    def _route(self, X: Any) -> tuple[list[Route], np.ndarray]:
        encoding = self.inputs
        assert isinstance(encoding, Encoding)
        table = encoding.table(X)
        rows, ways = encoding.rows(table), routes(self, table)
        if others := [way.batch for way in ways if not way.fitted]:
            warnings.warn(without_model(others), DriftWarning, stacklevel=3)
        for way in ways:
            if way.fitted and way.model.profile is not None:
                encoding.warn_of_drift(rows[way.rows], way.model.profile, way.batch)
        return ways, routed_scores(ways, rows)

    def _by_batch(self, *_: Any) -> NoReturn:
        raise AttributeError(
            "Each batch has landmarks of its own. Use model.batches_[name] or model.source_only_."
        )

    landmarks_ = coef_ = intercept_ = property(_by_batch)
    project = explain = _by_batch  # type: ignore[assignment]


def batches_in(table: Table, column: str, known: Iterable[str] = ()) -> dict[str, np.ndarray]:
    """The rows of each batch in order of appearance, under the `known` name that it spells."""
    texts, codes = distinct(table[column])
    find = Classes.of_model(np.array(list(known), dtype=object)).find
    places: dict[str, int] = {}
    owners = [places.setdefault(find(text) or tidy(text), len(places)) for text in texts]
    codes = np.array(owners, dtype=int)[codes]
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
    return dict(zip(places, groups, strict=False))


def routes(model: Model, table: Table | None) -> list[Route]:
    """One for each batch of `table`; or for a model without batches, one for all rows."""
    encoding = encoding_of(model)
    if not isinstance(model, BatchModel) or not (table and encoding and encoding.batch):
        return [Route(model, slice(None))]
    if encoding.batch not in table:
        cause = f"it lacks the model's batch column, {listed([encoding.batch])}."
        raise table.lacks([encoding.batch], cause, "Add it, or use the source-only model.")
    source_only = model.source_only_
    return [
        Route(model.batches.get(name, source_only), rows, name, name in model.batches)
        for name, rows in batches_in(table, encoding.batch, model.batches).items()
    ]


def gathered(ways: Sequence[Route], X: Rows, function: Callable[[Model, Rows], Any]) -> np.ndarray:
    """`function` of each model and its own rows of `X`, in the order of `X`."""
    if len(ways) == 1:
        return function(ways[0].model, X)
    found = np.concatenate([function(way.model, X[way.rows]) for way in ways])
    return found[np.argsort(np.concatenate([way.rows for way in ways]))]


def routed_scores(ways: Sequence[Route], X: Rows) -> np.ndarray:
    return gathered(ways, X, lambda model, rows: model.landmark_model.scores(rows))


def routed_probabilities(ways: Sequence[Route], scores: np.ndarray) -> np.ndarray:
    return gathered(ways, scores, lambda model, own: model.head.probabilities(own))


def routed_familiarity(ways: Sequence[Route], X: Rows) -> np.ndarray | None:
    if any(way.model.profile is None for way in ways):
        return None
    return gathered(ways, X, lambda model, rows: model.profile and model.profile.familiarity(rows))


def without_model(batches: Sequence[str]) -> str:
    """The warning for batches that are new, or were too small to adapt to."""
    noun = "batch" if len(batches) == 1 else "batches"
    return (
        f"The source-only model labelled the {noun} {listed(batches)}, which the fit did not adapt "
        "to. To adapt, fit again with these rows as the target."
    )
