"""Predictions against any true labels of a file, in sums that do not grow with it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dasf.core.fitted import Model, is_source_only
from dasf.core.heads import ValueHead, best_class
from dasf.core.metrics import n_covered
from dasf.core.rows import Rows
from dasf.encode.labels import Classes
from dasf.read.numbers import NUMBER
from dasf.read.table import Table
from dasf.report.wording import true_errors, true_scores
from dasf.utils.errors import counted, listed
from dasf.utils.limits import MAX_CLASSES
from dasf.workflow.predictions import Predictions, source_only_scores


@dataclass(frozen=True, eq=False)
class Marks:
    """Predictions against true labels: the model's, then any source-only model's."""

    true: np.ndarray  # rows of each class, and last those of a class that the source lacks
    called: np.ndarray  # (models, classes + 1)
    right: np.ndarray
    strangers: frozenset[str]  # the classes that the source lacks

    def __add__(self, other: "Marks") -> "Marks":
        strangers = frozenset(sorted(self.strangers | other.strangers)[:MAX_CLASSES])
        sums = self.true + other.true, self.called + other.called, self.right + other.right
        return Marks(*sums, strangers)

    @property
    def line(self) -> str:
        n_rows, present = int(self.true.sum()), np.flatnonzero(self.true[:-1])
        if len(present) == 0:
            return f"Not scored: the labels, {listed(sorted(self.strangers))}, are not the model's."
        each = 2 * self.right[:, present] / (self.true + self.called)[:, present]
        macro = each.sum(axis=1) / (len(present) + len(self.strangers))
        pairs = list(zip(macro, self.right.sum(axis=1) / n_rows, strict=True))
        return true_scores(counted(n_rows, "row"), pairs, int(self.true[-1]))


@dataclass(frozen=True, eq=False)
class ValueMarks:
    """The same for a regressor."""

    rows: int
    errors: np.ndarray  # each model's sum of absolute errors
    covered: int

    def __add__(self, other: "ValueMarks") -> "ValueMarks":
        return ValueMarks(
            self.rows + other.rows, self.errors + other.errors, self.covered + other.covered
        )

    @property
    def line(self) -> str:
        errors = (self.errors / self.rows).tolist()
        return true_errors(counted(self.rows, "row"), errors, self.covered / self.rows)


def mark(
    model: Model,
    table: Table,
    label: str,
    missing: frozenset[str],
    X: Rows,
    predictions: Predictions,
) -> Marks | ValueMarks | None:
    """Of the rows that have a label, if any has."""
    scores = [predictions.scores]
    if (
        not is_source_only(model)
        and (theirs := source_only_scores(model, X, scores[0])) is not None
    ):
        scores.append(theirs)
    if isinstance(model.head, ValueHead):
        # A cell that is no number costs its row's score, and not the whole file's predictions.
        values, status = table.parsed(label, missing)
        return _mark_values(
            np.where(status == NUMBER, values, np.nan), scores, predictions.uncertainty
        )
    labels, places = Classes.of_model(model.classes_, missing).distinct(table, label)
    return _mark_classes(model.classes_, labels, places, list(map(best_class, scores)))


def _mark_values(
    truth: np.ndarray, scores: list[np.ndarray], limits: np.ndarray
) -> ValueMarks | None:
    if not (known := np.isfinite(truth)).any():
        return None
    errors = np.array([np.abs(own[known, 0] - truth[known]).sum() for own in scores])
    return ValueMarks(int(known.sum()), errors, n_covered(truth, limits))


def _mark_classes(
    classes: np.ndarray, labels: list[Any], places: np.ndarray, calls: list[np.ndarray]
) -> Marks | None:
    code_of = {None: -1} | {label: code for code, label in enumerate(classes.tolist())}
    size = len(code_of)
    truth = np.array([code_of.get(label, size - 1) for label in labels])[places]
    if not (known := truth >= 0).any():
        return None
    return Marks(
        np.bincount(truth[known], minlength=size),
        np.array([np.bincount(codes[known], minlength=size) for codes in calls]),
        np.array([np.bincount(truth[codes == truth], minlength=size) for codes in calls]),
        frozenset(label for label in labels if label not in code_of),
    )
