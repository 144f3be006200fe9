"""True scores: the only use that the report makes of the target's labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dasf.core.inputs import is_missing
from dasf.core.metrics import class_f, macro_f
from dasf.report.study import Study
from dasf.utils.errors import counted

STRANGERS = "(not in the source)"


@dataclass(frozen=True)
class ModelScores:
    """One model's scores, as shares. A class with no scored row has no F-measure."""

    accuracy: float
    macro_f: float
    class_f: list[float | None]


@dataclass(frozen=True)
class Scores:
    """Both models against the target's true labels."""

    rows: int
    left_out_given: int
    left_out_unlabelled: int
    strangers: int  # scored rows whose class the source lacks
    model: ModelScores
    source_only: ModelScores | None
    mended: int | None  # rows that only our model gets right
    spoiled: int | None  # rows that only the source-only model gets right
    true_classes: list[str]  # the rows of `confusion`; its columns are the model's classes
    confusion: list[list[int]]

    @property
    def mistakes(self) -> list[tuple[int, int, int]]:
        """The true class, predicted class and count of each kind of mistake, commonest first."""
        counts = np.array(self.confusion)
        np.fill_diagonal(counts, 0)
        return sorted(
            ((true, called, counts[true, called]) for true, called in np.argwhere(counts)),
            key=lambda mistake: -mistake[2],
        )

    @property
    def line(self) -> str:
        """The scores for a terminal."""
        text = f"True scores on {counted(self.rows, 'target row')}: {_phrase(self.model)}"
        if self.source_only is not None:
            text += f"; the source-only model has {_phrase(self.source_only)}"
        return f"{text}. {self.caveat}".strip()

    @property
    def caveat(self) -> str:
        if not self.strangers:
            return ""
        return (
            f"The source lacks the true class of {counted(self.strangers, 'row')}, which no model "
            "could get right."
        )

    def outcome(self, verdict: str) -> str | None:
        """Whether the scores bear out the verdict, if it forecast anything."""
        if self.source_only is None or verdict == "cannot tell":
            return None
        gain = 100 * (self.model.macro_f - self.source_only.macro_f)
        if gain > 0 if verdict == "likely helped" else abs(gain) <= 2:
            return "The scores bear out the forecast above."
        return "The scores do not bear out the forecast above; go by the scores."


def score(study: Study, classes: np.ndarray) -> Scores | None:
    """Score the target rows whose label is known and was not given to the fit, if there are any."""
    if study.target.labels is None:
        return None
    labels = np.asarray(study.target.labels, dtype=object).ravel()
    known = is_known(labels)
    rows = np.flatnonzero(known & ~study.given)
    if len(rows) == 0:
        return None
    # Labels that the source lacks take the codes after its classes, and count against the model.
    n_classes = len(classes)
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    truth = np.array([code_of.setdefault(label, len(code_of)) for label in labels[rows]])
    ours = study.predicted[rows]
    theirs = None if study.source_only is None else study.source_only[rows]

    true_classes = study.classes + [STRANGERS] * (len(code_of) > n_classes)
    confusion = np.zeros((len(true_classes), n_classes), dtype=int)
    np.add.at(confusion, (np.minimum(truth, n_classes), ours), 1)
    return Scores(
        rows=len(rows),
        left_out_given=int(study.given.sum()),
        left_out_unlabelled=int(np.sum(~known & ~study.given)),
        strangers=int(np.sum(truth >= n_classes)),
        model=_model_scores(truth, ours, n_classes),
        source_only=None if theirs is None else _model_scores(truth, theirs, n_classes),
        mended=None if theirs is None else int(np.sum((ours == truth) & (theirs != truth))),
        spoiled=None if theirs is None else int(np.sum((ours != truth) & (theirs == truth))),
        true_classes=true_classes,
        confusion=confusion.tolist(),
    )


def is_known(labels: Any) -> np.ndarray:
    """Whether each of `labels` is one, rather than None, NaN or pandas' NA."""
    return np.array([not is_missing(label) for label in labels], dtype=bool)


def _model_scores(truth: np.ndarray, predicted: np.ndarray, n_classes: int) -> ModelScores:
    each, present = class_f(truth, predicted, n_classes), set(truth.tolist())
    return ModelScores(
        accuracy=float(np.mean(truth == predicted)),
        macro_f=macro_f(truth, predicted),
        class_f=[float(each[code]) if code in present else None for code in range(n_classes)],
    )


def _phrase(scores: ModelScores) -> str:
    return f"macro F-measure {100 * scores.macro_f:.1f} and accuracy {scores.accuracy:.1%}"
