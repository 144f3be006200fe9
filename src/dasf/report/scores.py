"""True scores: the only use that the report makes of the target's labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dasf.core.inputs import is_missing
from dasf.core.metrics import class_f, macro_f
from dasf.report import curves
from dasf.report.study import Study
from dasf.report.wording import true_scores
from dasf.utils.errors import counted

STRANGERS = "(not in the source)"


@dataclass(frozen=True)
class ModelScores:
    """One model's scores, as shares. A class with no scored row has no F-measure."""

    accuracy: float
    macro_f: float
    class_f: list[float | None]
    auc: float | None = None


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
    positive: str | None  # of two classes, the source's rarer, which the next two are about
    calibration: list[curves.Bin]
    thresholds: list[curves.Threshold]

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
        ours, theirs = self.model, self.source_only
        pairs = [(one.macro_f, one.accuracy) for one in (ours, theirs) if one is not None]
        return true_scores(counted(self.rows, "target row"), pairs, self.strangers)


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
    chances, others = study.uncertainty[rows], study.source_only_probabilities
    others = None if others is None else others[rows]
    rare = int(np.concatenate(study.source_codes).mean() <= 0.5)
    about = rare if n_classes == 2 else ours
    return Scores(
        rows=len(rows),
        left_out_given=int(study.given.sum()),
        left_out_unlabelled=int(np.sum(~known & ~study.given)),
        strangers=int(np.sum(truth >= n_classes)),
        model=_model_scores(truth, ours, n_classes, chances),
        source_only=None if theirs is None else _model_scores(truth, theirs, n_classes, others),
        mended=None if theirs is None else int(np.sum((ours == truth) & (theirs != truth))),
        spoiled=None if theirs is None else int(np.sum((ours != truth) & (theirs == truth))),
        true_classes=true_classes,
        confusion=confusion.tolist(),
        positive=study.classes[rare] if n_classes == 2 else None,
        calibration=curves.calibration(chances[np.arange(len(rows)), about], truth == about),
        thresholds=curves.thresholds(chances[:, rare], ours == rare, truth == rare)
        if n_classes == 2
        else [],
    )


def is_known(labels: Any) -> np.ndarray:
    """Whether each of `labels` is one, rather than None, NaN or pandas' NA."""
    return np.array([not is_missing(label) for label in labels], dtype=bool)


def _model_scores(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int, chances: np.ndarray | None
) -> ModelScores:
    each, present = class_f(truth, predicted, n_classes), set(truth.tolist())
    return ModelScores(
        accuracy=float(np.mean(truth == predicted)),
        macro_f=macro_f(truth, predicted),
        class_f=[float(each[code]) if code in present else None for code in range(n_classes)],
        auc=None if chances is None else curves.auc(truth, chances),
    )
