"""What a set of labels can promise. `decide`, and every step that suggests it, asks here."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from dasf.core.head import Audited
from dasf.core.predictor import Predictions
from dasf.core.rule import NONE_ACCEPTED, Rule, for_precision, for_sensitivity

# The further labels that may be advised. Few users would label more.
MORE_LABELS = (50, 100, 200, 400, 800)


@dataclass(frozen=True)
class Promise:
    """A precision, within a regression's `tolerance`, or a sensitivity for the class `flagged`."""

    level: float
    tolerance: float | None = None
    flagged: int | None = None

    @property
    def refusal(self) -> Rule:
        """The rule that promises nothing: it accepts no row, or flags every row."""
        return Rule(NONE_ACCEPTED if self.flagged is None else 0.0, self.tolerance, self.flagged)


@dataclass(frozen=True, eq=False)
class RuleSearch:
    """Finds rules from the labels of `tested`, and counts their rows by the `final` predictions."""

    tested: Audited
    eligible: np.ndarray  # for each row of `tested`
    final: Predictions
    n_unlabelled: int  # the rows that a longer sheet could add

    def rule(self, promise: Promise, n_more: int = 0) -> Rule:
        """Return the rule that keeps a `promise`, or else its refusal.

        With `n_more`, forecast the rule after that many more labels, if they fall as these did.
        """
        head, tested, sample = self.final.predictor.head, self.tested, self.tested.sample
        growth = 1 + n_more / max(len(sample), 1)
        predicted, uncertainty = tested.predicted[0][sample.rows], tested.uncertainty[sample.rows]
        if promise.flagged is None:
            # No threshold accepts a row that is not eligible.
            confidence = head.confidence(predicted, uncertainty, promise.tolerance)
            confidence = np.where(self.eligible[sample.rows], confidence, -np.inf)
            right = head.is_right(tested.truth, predicted, promise.tolerance)
            threshold = for_precision(sample, confidence, right, promise.level, growth)
        else:
            # A rule flags a row by its probability alone, so every row counts here.
            in_class = tested.truth == head.classes.tolist()[promise.flagged]
            proba = uncertainty[:, promise.flagged]
            threshold = for_sensitivity(sample, proba, in_class, promise.level, growth)
        rule = replace(promise.refusal, threshold=threshold, promised=promise.level)
        refused = threshold == promise.refusal.threshold
        return promise.refusal if refused or not self.apply(rule).accepted.any() else rule

    def apply(self, rule: Rule) -> Predictions:
        """Return the target's predictions under a `rule`."""
        return replace(self.final, predictor=replace(self.final.predictor, rule=rule))

    def best_rule(self, promise: Promise, levels: Iterable[float]) -> Rule | None:
        """Return the rule for the first of the `levels` that the labels support, if any."""
        rules = (self.rule(replace(promise, level=float(level))) for level in levels)
        return next((rule for rule in rules if rule.promised is not None), None)

    def labels_needed(self, promise: Promise) -> int:
        """Estimate the further labels for a `promise`, or return 0 if none would do."""
        counts = sorted({min(count, self.n_unlabelled) for count in MORE_LABELS} - {0})
        return next((count for count in counts if self.rule(promise, count).promised), 0)
