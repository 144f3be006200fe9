"""What a landmark model's scores mean.

There is one output for two classes, positive for the second, and one for each class otherwise.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax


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


def output_classes(n_classes: int) -> list[int]:
    """The class that each output sets against the rest."""
    return [1] if n_classes == 2 else list(range(n_classes))


def class_scores(scores: np.ndarray) -> np.ndarray:
    """One column for each class, also when two classes share one output."""
    return np.hstack([-scores / 2, scores / 2]) if scores.shape[1] == 1 else scores


def best_class(scores: np.ndarray) -> np.ndarray:
    """The code of the class that each row of `scores` predicts."""
    return class_scores(scores).argmax(axis=1)
