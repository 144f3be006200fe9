"""A model, the rows that it is reported on, and what it makes of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from dasf.core.adaptation import Adaptation
from dasf.core.domains import range_codes, range_edges
from dasf.core.fitted import Model, is_source_only
from dasf.core.heads import ClassHead, ValueHead, best_class, class_scores
from dasf.core.model import LandmarkModel
from dasf.core.rows import Rows, sample, stack
from dasf.encode.batches import routed_familiarity, routed_scores, routed_uncertainty, routes
from dasf.report.sample import Sample
from dasf.report.wording import number

# Rows of each domain behind the column statistics: 5,000 settle a share to about one point.
SAMPLE_ROWS = (200, 5000)

# Stored cells in each domain's sample, so that wide tables cost no more than narrow ones.
SAMPLE_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Draw:
    """Random rows of one domain in random order, so that any first part is a fair sample too."""

    X: Rows
    as_given: Rows
    codes: np.ndarray


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A regression's values: those of each source, and each model's for the target."""

    sources: list[np.ndarray]
    predicted: np.ndarray
    source_only: np.ndarray | None
    changed: np.ndarray  # whether the two models differ notably on each row
    digits: int  # the significant ones that it takes to tell an interval's ends apart


@dataclass(frozen=True, eq=False)
class Study:
    """All that the label-free sections draw on. Classes are positions in `classes`.

    A regression has `outcomes`, and its classes are ranges of the source's values.
    """

    model: LandmarkModel
    classes: list[str]
    sources: Sequence[Sample]
    source_codes: list[np.ndarray]
    target: Sample
    scores: np.ndarray  # a column for each class
    uncertainty: np.ndarray  # probabilities, or the limits of intervals
    predicted: np.ndarray
    source_only: np.ndarray | None
    source_only_probabilities: np.ndarray | None
    familiarity: np.ndarray | None  # of each target row, if the model has a profile
    given: np.ndarray  # whether each target row's label went into the fit
    adaptation: Adaptation | None  # None too if it is an account of other target rows
    some_source: Draw
    some_target: Draw
    outcomes: Outcomes | None

    @property
    def has_holes(self) -> bool:
        return any(s.holes is not None and s.holes.nnz for s in (*self.sources, self.target))

    def label(self, source: int | None, row: int) -> str:
        """That of a row of one source, or the prediction for a row of the target."""
        if (own := self.outcomes) is not None:
            return number(
                (own.predicted if source is None else own.sources[source])[row], own.digits
            )
        return self.classes[(self.predicted if source is None else self.source_codes[source])[row]]

    @property
    def n_source(self) -> int:
        return sum(source.size for source in self.sources)


def make_study(
    model: Model, sources: Sequence[Sample], target: Sample, given: Any, source_only: Any
) -> Study:
    """Predict the target once, and draw the samples that the costlier statistics use."""
    ways = routes(model, target.table, target.X)
    scores = routed_scores(ways)
    calls = model.head.predict(scores)
    adaptation = _account_of(model, calls)
    if adaptation is not None:
        if source_only is not None:
            raise ValueError(
                "This model has its own source-only labels, which its verdict is about. Pass none."
            )
        source_only = adaptation.source_only_labels
    theirs = outcomes = None
    if (own := model.baseline) and (
        adaptation or (source_only is None and not is_source_only(model))
    ):
        their_scores = own.landmark_model.scores(target.X)
        source_only = model.head.predict(their_scores)
        if isinstance(own.head, ClassHead):
            theirs = own.head.probabilities(their_scores)
    if isinstance(model.head, ValueHead):
        outcomes = _outcomes(model.head, sources, calls, source_only)
        edges = range_edges(np.concatenate(outcomes.sources))
        classes, predicted, source_only = (
            _range_names(edges, outcomes.digits),
            range_codes(calls, edges),
            None,
        )
        source_codes = [range_codes(values, edges) for values in outcomes.sources]
    else:
        classes, predicted = [str(label) for label in model.classes_], best_class(scores)
        if source_only is not None:
            source_only = _codes(source_only, model.classes_, target.size, "the source-only labels")
        source_codes = [
            _codes(source.labels, model.classes_, source.size, "the source labels")
            for source in sources
        ]
    is_given = np.zeros(target.size, dtype=bool)
    if given is not None and len(given):
        is_given[np.asarray(given)] = True

    rng = np.random.default_rng(0)
    return Study(
        model=model.landmark_model,
        classes=classes,
        sources=sources,
        source_codes=source_codes,
        target=target,
        scores=class_scores(scores),
        uncertainty=routed_uncertainty(ways, scores),
        predicted=predicted,
        source_only=source_only,
        source_only_probabilities=theirs,
        familiarity=routed_familiarity(ways),
        given=is_given,
        adaptation=adaptation,
        some_source=_draw(sources, source_codes, rng),
        some_target=_draw([target], [predicted], rng),
        outcomes=outcomes,
    )


def _account_of(model: Model, labels: np.ndarray) -> Adaptation | None:
    """The model's own account, if `labels` are those of the target that it describes."""
    adaptation = None if model.training is None else model.training.adaptation
    if adaptation is None or len(adaptation.source_only_labels) != len(labels):
        return None
    differ = model.head.differ if isinstance(model.head, ValueHead) else np.not_equal
    changed = np.flatnonzero(differ(labels, adaptation.source_only_labels))
    return adaptation if np.array_equal(changed, adaptation.disagreements) else None


def _outcomes(
    head: ValueHead, sources: Sequence[Sample], ours: np.ndarray, theirs: Any
) -> Outcomes:
    known = [_numbers(source.labels, source.size, "the source labels") for source in sources]
    if theirs is not None:
        theirs = _numbers(theirs, len(ours), "the source-only labels")
    changed = head.differ(ours, ours if theirs is None else theirs)
    digits = 2 + np.log10(1 + np.median(np.abs(ours)) / head.half_widths.min())
    return Outcomes(known, ours, theirs, changed, int(np.clip(np.ceil(digits), 4, 10)))


def _numbers(labels: Any, n_rows: int, what: str) -> np.ndarray:
    values = np.asarray(labels, dtype=float).ravel()
    if len(values) != n_rows or not np.isfinite(values).all():
        raise ValueError(f"Expected {n_rows} of {what}: a number for each row.")
    return values


def _range_names(edges: np.ndarray, digits: int) -> list[str]:
    cuts = [number(edge, digits) for edge in edges[1:]]
    between = [f"{low} to {high}" for low, high in pairwise(cuts)]
    return [f"under {cuts[0]}", *between, f"{cuts[-1]} or more"] if cuts else ["all values"]


def _codes(labels: Any, classes: np.ndarray, n_rows: int, what: str) -> np.ndarray:
    entries = np.asarray(labels, dtype=object).ravel()
    if len(entries) != n_rows:
        raise ValueError(f"Expected {n_rows} of {what}, one for each row; got {len(entries)}.")
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    try:
        return np.array([code_of[label] for label in entries], dtype=int)
    except KeyError as error:
        raise ValueError(
            f"One of {what} is {error.args[0]!r}, but the model's classes are {list(code_of)}."
        ) from None


def _draw(samples: Sequence[Sample], codes: list[np.ndarray], rng: np.random.Generator) -> Draw:
    starts = np.cumsum([0, *map(len, codes)])
    cells_per_row = max(sum(part.X.size for part in samples) / starts[-1], 1)
    chosen = sample(starts[-1], int(np.clip(SAMPLE_CELLS / cells_per_row, *SAMPLE_ROWS)), rng)
    pieces = np.split(chosen, np.searchsorted(chosen, starts[1:-1]))
    parts = [(s, piece - at) for s, piece, at in zip(samples, pieces, starts, strict=False)]
    order = rng.permutation(len(chosen))
    return Draw(
        X=stack([part.X[rows] for part, rows in parts])[order],
        as_given=stack([part.as_given(rows) for part, rows in parts])[order],
        codes=np.concatenate(codes)[chosen[order]],
    )
