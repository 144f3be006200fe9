"""Regression. There is one output, which is the predicted value."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from dasf.core.domain import UNKNOWN, is_missing
from dasf.core.head import Measurement, Predicted
from dasf.core.predictor import Account
from dasf.heads.classes import FOUND
from dasf.heads.value_scores import COVERAGE, ErrorSample, ValueScores, ValueTotals, score_values
from dasf.utils.errors import counted
from dasf.utils.wording import number, percent

if TYPE_CHECKING:
    from dasf.core.sampling import Strata

# The fewest labels that can show a 90% interval: an error exceeds nine others one time in ten.
FEWEST_LABELS = 9

# Predictions differ if they are this share of the interval's half-width apart.
NOTABLE_CHANGE = 0.1

# The ranges that an outcome is cut into, where a step needs classes.
RANGES = 4


@dataclass(frozen=True, eq=False)
class ValueHead:
    """Scores as values, each with an interval.

    Its half-width runs straight between `half_widths` at the predictions `knots`, and is constant
    beyond them.
    """

    task: ClassVar[str] = "regression"
    uncertainty_method: ClassVar[str] = "predict_interval"
    label_noun: ClassVar[str] = "prediction"
    fewest_audited: ClassVar[int] = 2
    classes: ClassVar[np.ndarray] = np.zeros(0)

    knots: np.ndarray
    half_widths: np.ndarray
    target_labels: int = 0  # that it was calibrated on; with none, it is calibrated on the source

    @property
    def output_names(self) -> list[str]:
        return ["prediction", "lower", "upper"]

    @property
    def precision(self) -> float:
        return float(self.half_widths.min())

    @property
    def digits(self) -> int:
        """Those that it takes to tell an interval's ends apart."""
        return int(
            np.clip(np.ceil(2 + np.log10(1 + abs(self.knots.mean()) / self.precision)), 4, 10)
        )

    def half_width(self, predicted: np.ndarray) -> np.ndarray:
        return np.interp(predicted, self.knots, self.half_widths)

    def predict(self, scores: np.ndarray) -> np.ndarray:
        return scores[:, 0]

    margins = predict

    def uncertainty(self, scores: np.ndarray) -> np.ndarray:
        return scores + self.half_width(scores) * [-1, 1]

    def weights(self, coef: np.ndarray) -> dict[str, float]:
        return {"prediction": float(coef[0])}

    def as_labels(self, entries: np.ndarray, name: str) -> np.ndarray:
        values = as_values(entries, name)
        return np.where(np.isnan(values), None, values)  # type: ignore[call-overload]

    def groups(self, labels: np.ndarray) -> tuple[list[str], Callable[[np.ndarray], np.ndarray]]:
        edges = range_edges(labels.astype(float))
        cuts = list(map(self.text, edges[1:]))
        between = [f"{low} to {high}" for low, high in pairwise(cuts)]
        names = [f"under {cuts[0]}", *between, f"{cuts[-1]} or more"] if cuts else ["all values"]
        return names, lambda values: range_codes(values.astype(float), edges)

    def differ(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return np.abs(ours - theirs) > NOTABLE_CHANGE * self.half_width(ours)

    def alike(self, ours: np.ndarray, theirs: np.ndarray) -> bool:
        return not self.differ(ours, theirs).any()

    def doubts(
        self, scores: np.ndarray, theirs: np.ndarray, source_labels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        middle = np.median(source_labels.astype(float))
        return np.abs(scores[:, 0] - middle), np.abs(scores[:, 0] - theirs)

    def score(self, truth: np.ndarray, predicted: np.ndarray, weights: Any) -> float:
        from sklearn.metrics import r2_score

        return float(r2_score(truth.astype(float), predicted, sample_weight=weights))

    def totals(self, truth: np.ndarray, predicted: Predicted, uncertainty: Any) -> ValueTotals:
        return ErrorSample.of(len(truth), truth, predicted, uncertainty).totals

    def evaluate(
        self,
        truth: np.ndarray,
        predicted: Predicted,
        uncertainties: Predicted,
        source_labels: np.ndarray,
        n_unlabelled: int,
    ) -> ValueScores:
        return score_values(truth.astype(float), predicted, uncertainties[0], n_unlabelled)

    def oversampled(self, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
        return np.ones(len(ours), dtype=bool)  # any two values differ

    def audit(
        self, strata: "Strata", truth: np.ndarray, predicted: Predicted, uncertainty: np.ndarray
    ) -> Measurement:
        sample = ErrorSample.of(strata.rows, truth, predicted, uncertainty)
        error, coverage, gain = sample.error(), sample.coverage(), sample.gain()
        identical = np.array_equal(predicted[0], predicted[1])
        statements = [
            f"the model's mean absolute error on the target is {error.in_units()}.",
            f"Its {COVERAGE:.0%} intervals hold {coverage.as_percent('.0f', '%')} of the true "
            "values.",
            "The source-only model predicts the same."
            if identical
            else f"Its gain over the source-only model is {gain.in_units()}.",
        ]
        figures = {"error": asdict(error), "coverage": asdict(coverage), "gain": asdict(gain)}
        return Measurement(figures, statements, sample.finding(), sample.labels_needed(), identical)

    def describe(self) -> str:
        return "regression"

    def caveats(self, batches: Sequence["ValueHead"]) -> list[str]:
        counts = [head.target_labels for head in batches or [self]]
        intervals = f"The {COVERAGE:.0%} intervals"
        assumed = "calibrated on the source, so they hold only if the rule has not changed"
        if not any(counts):
            return [f"{intervals} are {assumed}."]
        text = f"{intervals} are calibrated on {counted(sum(counts), 'target label')}."
        if min(filter(None, counts)) < FEWEST_LABELS:
            text += f" A model needs {FEWEST_LABELS} or more for that, so they may be too narrow."
        return [text + f" Those of a batch with no label are {assumed}." * bool(batches)]

    def effect(self, name: str, weight: float) -> str:
        return "raises it" if weight > 0 else "lowers it"

    def details(self, scores: np.ndarray, uncertainty: np.ndarray) -> dict[str, Any]:
        return dict(zip(("lower", "upper"), uncertainty.tolist(), strict=True))

    def text(self, label: Any) -> str:
        return number(label, self.digits)

    def explain_fit(self, account: Account, predicted: Predicted) -> tuple[list[str], list[str]]:
        answer, evidence = [], []
        errors = {name: number(error, 3) for name, error in account.errors.items()}
        if account.shift is not None:
            found = FOUND["none"] if account.kind == "none" else "The measurements have shifted."
            size = number(max(account.shift, 0), digits=2)
            evidence = [
                f"{found} The gap between the domains is {size} times what chance would give.",
                "The domains were not aligned: nothing showed that the instrument had changed."
                if account.trust < 0.005
                else "Moving the target's mean onto the source's was given "
                f"{percent(account.trust)} of the weight. That undoes an instrument's offset, and "
                "any real change in the mean too.",
                f"On held-out source rows the mean absolute error is {errors['source']}. Always "
                f"predicting their median would give {errors['median']}.",
            ]
        if "target" in errors:
            answer.append(
                "On the target's labels, each left out in turn, its mean absolute error is "
                f"{errors['target']}, and the source-only model's {errors['source_only']}."
            )
        if account.adapted and (change := predicted[0] - predicted[-1]).any():
            evidence.append(
                f"Adapting {'raised' if change.mean() > 0 else 'lowered'} the mean prediction by "
                f"{number(abs(change.mean()), 3)}, and moved a row's by "
                f"{number(np.abs(change).mean(), 3)} on average."
            )
        return answer, evidence

    def next_step(self, *, measured: bool, given: bool) -> str:
        return "suggest" if not given else "use" if measured else "audit"


def as_values(entries: np.ndarray, name: str) -> np.ndarray:
    """Labels as floats, with NaN where missing. Text or infinity is an error that names its row."""
    numbers = np.full(len(entries), np.nan)
    for row, entry in enumerate(entries):
        try:
            numbers[row] = np.nan if is_missing(entry) else float(entry)
        except (TypeError, ValueError):
            raise ValueError(f"{name} has {entry!r} in row {row}, which is not a number.") from None
    if (infinite := np.isinf(numbers)).any():
        raise ValueError(f"{name} has infinity in row {infinite.argmax()}. Values must be finite.")
    return numbers


def range_edges(values: np.ndarray) -> np.ndarray:
    """The lower limits of up to `RANGES` ranges that each hold about as many of the `values`."""
    return np.unique(np.quantile(values, np.arange(RANGES) / RANGES, method="lower"))


def range_codes(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The range of each value, or UNKNOWN for NaN."""
    return np.where(np.isnan(values), UNKNOWN, np.searchsorted(edges[1:], values, side="right"))
