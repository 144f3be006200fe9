"""What a task must say about a model's scores. `dasf.heads` has one head for each task."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self

import numpy as np
from msgspec import Struct

if TYPE_CHECKING:
    from dasf.core.predictor import Account
    from dasf.core.sampling import Strata

# How a model compares with its source-only model, by true labels.
Finding = Literal[
    "better", "worse", "alike", "undecided", "better macro F only", "better accuracy only"
]

# Some rows' predictions by a model and then, if it has one, by its source-only model.
Predicted = Sequence[np.ndarray]


class Totals(Protocol):
    """Predictions against true labels, in sums that add up over the chunks of a file."""

    def __add__(self, other: Self) -> Self: ...

    def line(self, noun: str) -> str:
        """The scores in a sentence, which counts its rows as `noun`."""


class Scores(Struct, kw_only=True, tag_field="task"):
    """Both models against true labels. Each task adds its own measures."""

    rows: int
    left_out_given: int = 0
    left_out_unlabelled: int
    text: str
    finding: Finding | None  # None if there is no source-only model to compare with


@dataclass(frozen=True)
class Measurement:
    """What an audit's sample shows. `figures` are for audit.json."""

    figures: dict[str, Any]
    statements: list[str]
    finding: Finding
    more_labels: int
    identical: bool  # whether the two models predict the same


class Head(Protocol):
    """A task. True labels are objects, as the user spells them."""

    task: ClassVar[str]
    uncertainty_method: ClassVar[str]  # the public name of `uncertainty`
    label_noun: ClassVar[str]
    fewest_audited: ClassVar[int]

    # --- What scores mean

    @property
    def classes(self) -> np.ndarray:
        """None in a regression."""

    @property
    def output_names(self) -> list[str]:
        """The columns of a table of predictions."""

    @property
    def precision(self) -> float | None:
        """The least difference of values that matters; None for labels and probabilities."""

    @property
    def digits(self) -> int:
        """The significant digits that a predicted value is shown with."""

    def predict(self, scores: np.ndarray) -> np.ndarray: ...

    @property
    def heeds_distance(self) -> bool:
        """Whether `uncertainty` depends on how remote rows are."""

    def uncertainty(self, scores: np.ndarray, remote: np.ndarray) -> np.ndarray:
        """The columns that follow the prediction: probabilities, or the limits of an interval.

        `remote` runs from 0, for a row like the fitted ones, to 1, for one that is nothing like.
        """

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """How far each row is towards what the first one is predicted as."""

    def weights(self, coef: np.ndarray) -> dict[str, float]:
        """One landmark's weights by what they are added to, the strongest first."""

    def as_labels(self, entries: np.ndarray, name: str) -> np.ndarray:
        """Check the labels of an argument `name`, and put None for those that are missing."""

    def groups(self, labels: np.ndarray) -> tuple[list[str], Callable[[np.ndarray], np.ndarray]]:
        """The names of the classes, or of ranges of these `labels`, and what codes labels so."""

    # --- Comparing two models without true labels

    def differ(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """Whether another model's prediction for each row is notably unlike this one's."""

    def alike(self, ours: np.ndarray, theirs: np.ndarray) -> bool:
        """Whether they are much the same as a whole."""

    def doubts(
        self, scores: np.ndarray, theirs: np.ndarray, source_labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How much each row is worth checking, and how far it departs from `theirs`."""

    # --- Measuring them with true labels

    def score(self, truth: np.ndarray, predicted: np.ndarray, weights: Any) -> float:
        """scikit-learn's default score."""

    def totals(
        self, truth: np.ndarray, predicted: Predicted, uncertainty: np.ndarray
    ) -> Totals: ...

    def evaluate(
        self,
        truth: np.ndarray,
        predicted: Predicted,
        uncertainties: Predicted,
        source_labels: np.ndarray,
        n_unlabelled: int,
    ) -> Scores: ...

    def oversampled(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        """The rows that tell the models apart, which an audit draws more often."""

    def audit(
        self, strata: "Strata", truth: np.ndarray, predicted: Predicted, uncertainty: np.ndarray
    ) -> Measurement: ...

    # --- In words

    def describe(self) -> str:
        """What it predicts, in a word or two."""

    def caveats(self, batches: Sequence[Any]) -> list[str]:
        """What its uncertainty rests on, or that of the heads of its `batches`."""

    def effect(self, name: str, weight: float) -> str:
        """What one of a landmark's `weights` does."""

    def details(self, scores: np.ndarray, uncertainty: np.ndarray) -> dict[str, Any]:
        """One row's uncertainty, as fields of the summary's `Check`."""

    def text(self, label: Any) -> str:
        """A label or a prediction."""

    def explain_fit(self, account: "Account", predicted: Predicted) -> tuple[list[str], list[str]]:
        """Sentences for the answer to "Did adapting help?", and then the evidence."""

    def next_step(self, *, measured: bool, given: bool) -> str:
        """What to do if nothing is decided, by whether any labels were scored or learned from."""
