"""What a landmark model's scores mean.

There is one output for two classes, positive for the second, and one for each class otherwise. For
regression there is one, which is the predicted value.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

# The share of true values that a prediction interval should hold, and the fewest labels that can
# show it: a further error exceeds the largest of nine one time in ten.
COVERAGE, FEWEST_LABELS = 0.9, 9

# Predictions differ if they are this share of the interval's half-width apart.
NOTABLE_CHANGE = 0.1

VALUE_COLUMNS = ("prediction", "lower", "upper")


@dataclass(frozen=True, eq=False)
class ClassHead:
    """Scores as labels, and as the probabilities softmax(scores / temperature + offsets).

    With offsets, a rare class can be the label where it is not the likeliest.
    """

    classes: np.ndarray
    temperature: float = 1.0
    offsets: np.ndarray | None = None

    def predict(self, scores: np.ndarray) -> np.ndarray:
        """The label of each row."""
        return self.classes[best_class(scores)]

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """A column for each class."""
        offsets = 0 if self.offsets is None else self.offsets
        return softmax(class_scores(scores) / self.temperature + offsets, axis=1)

    @property
    def output_names(self) -> list[str]:
        """The columns of a table of predictions."""
        return ["prediction", *(f"probability_{label}" for label in self.classes.tolist())]


@dataclass(frozen=True, eq=False)
class ValueHead:
    """Scores as values, each with an interval.

    Its half-width runs straight between `half_widths` at the predictions `knots`, and is constant
    beyond them.
    """

    knots: np.ndarray
    half_widths: np.ndarray
    target_labels: int = 0  # that it was calibrated on; with none, it is calibrated on the source

    def predict(self, scores: np.ndarray) -> np.ndarray:
        """The value of each row."""
        return scores[:, 0]

    def half_width(self, predicted: np.ndarray) -> np.ndarray:
        return np.interp(predicted, self.knots, self.half_widths)

    def intervals(self, scores: np.ndarray) -> np.ndarray:
        """A column of lower limits, and one of upper limits."""
        return scores + self.half_width(scores) * [-1, 1]

    def differ(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Whether another model's predictions are notably unlike this one's."""
        return np.abs(ours - theirs) > NOTABLE_CHANGE * self.half_width(ours)

    @property
    def output_names(self) -> list[str]:
        """The columns of a table of predictions."""
        return list(VALUE_COLUMNS)


Head = ClassHead | ValueHead


def uncertainty(head: Head, scores: np.ndarray) -> np.ndarray:
    """The columns that follow the prediction: probabilities, or the limits of an interval."""
    return head.intervals(scores) if isinstance(head, ValueHead) else head.probabilities(scores)


def output_classes(n_classes: int) -> list[int]:
    """The class that each output sets against the rest."""
    return [1] if n_classes == 2 else list(range(n_classes))


def class_scores(scores: np.ndarray) -> np.ndarray:
    """One column for each class, also when two classes share one output."""
    return np.hstack([-scores / 2, scores / 2]) if scores.shape[1] == 1 else scores


def best_class(scores: np.ndarray) -> np.ndarray:
    """The code of the class that each row of `scores` predicts."""
    return class_scores(scores).argmax(axis=1)
