"""How good a model's probabilities are, given true labels."""

from dataclasses import dataclass

import numpy as np

from dasf.core.metrics import one_hot

CALIBRATION_BINS = 10
THRESHOLDS = np.arange(1, 20) / 20


@dataclass(frozen=True)
class Bin:
    """Rows of about one `probability`, and the share of them for which it came true."""

    probability: float
    observed: float
    rows: int


@dataclass(frozen=True)
class Threshold:
    """The result of calling a row positive at this probability or more; None for its own label."""

    probability: float | None
    sensitivity: float
    specificity: float


def auc(truth: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean AUC of each class against the rest, if any class has rows on both sides."""
    from sklearn.metrics import roc_auc_score

    members = one_hot(truth, probabilities.shape[1]).astype(bool)
    mixed = np.flatnonzero(members.any(axis=0) & ~members.all(axis=0))
    areas = [roc_auc_score(members[:, code], probabilities[:, code]) for code in mixed]
    return float(np.mean(areas)) if areas else None


def calibration(chances: np.ndarray, happened: np.ndarray) -> list[Bin]:
    """The bins of equal width that hold a row."""
    bins = np.minimum(chances * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    groups = (bins == one for one in np.unique(bins))
    return [Bin(float(chances[g].mean()), float(happened[g].mean()), int(g.sum())) for g in groups]


def thresholds(chances: np.ndarray, called: np.ndarray, positive: np.ndarray) -> list[Threshold]:
    """The rows that the model `called` positive, then each threshold; none for one class."""
    if positive.all() or not positive.any():
        return []
    rules = [(None, called), *((float(level), chances >= level) for level in THRESHOLDS)]
    return [
        Threshold(level, float(calls[positive].mean()), float(1 - calls[~positive].mean()))
        for level, calls in rules
    ]
