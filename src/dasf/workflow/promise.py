"""Judge whether a decision rule's promise holds for a later file."""

from dataclasses import astuple, dataclass

import numpy as np
from scipy.special import betainc, ndtri

from dasf.core.outlook import Outlook
from dasf.core.predictor import Predictions, Predictor
from dasf.core.profile import FALSE_ALARMS, LEAST_GAP
from dasf.core.sampling import LEVEL
from dasf.encode.drift import DriftTally
from dasf.utils.errors import counted, listed

# A move of this share of the rows can take the accepted ones well below their promise.
LEAST_MOVE = 0.1

# Whether the promise holds, or None if that is unknown, and a sentence that says why.
Verdict = tuple[bool | None, str]


@dataclass(frozen=True)
class LabelCounts:
    """Sums over the labelled rows that a promise is about. Those of a file's chunks add up.

    For a precision these are the accepted rows, and a hit is a right prediction. For a sensitivity
    they are the rows of the flagged class, and a hit is one that is not accepted.
    """

    rows: int
    weight: float
    squared_weight: float
    hits: float

    @classmethod
    def of(
        cls,
        predictions: Predictions,
        rows: np.ndarray,
        truth: np.ndarray,
        weights: np.ndarray | None,
    ) -> "LabelCounts | None":
        """Count the `rows` of a mask, whose labels are `truth` and which may have audit weights."""
        head, rule = predictions.predictor.head, predictions.predictor.rule
        classes = head.classes.tolist()
        if rule is None or (classes and set(classes).isdisjoint(truth)):  # coded another way
            return None
        accepted = predictions.accepted[rows]
        if rule.flagged is None:
            kept, hits = accepted, head.is_right(truth, predictions.labels[rows], rule.tolerance)
        else:
            kept, hits = truth == classes[rule.flagged], ~accepted
        weights = (np.ones(len(truth)) if weights is None else weights)[kept]
        return cls(len(weights), weights.sum(), weights @ weights, weights @ hits[kept])

    def __add__(self, other: "LabelCounts") -> "LabelCounts":
        return LabelCounts(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def share(self) -> float:
        return self.hits / self.weight

    def p_values(self, promised: float) -> tuple[float, float]:
        """Return the binomial chances of so few hits, and of so many, at the `promised` share."""
        size = self.weight**2 / self.squared_weight  # Kish's effective sample size
        hits, misses = size * self.share, size * (1 - self.share)
        return (
            float(betainc(misses, hits + 1, 1 - promised)) if misses > 1e-9 else 1.0,
            float(betainc(hits, misses + 1, promised)) if hits > 1e-9 else 1.0,
        )


def check_promise(
    model: Predictor, now: Outlook, drift: DriftTally, labels: LabelCounts | None
) -> Verdict:
    """Judge by the file's labels if they settle it, and otherwise by whether its rows moved."""
    if (rule := model.rule) is None:
        return None, "The model has no decision rule."
    if rule.promised is None:
        return None, "The rule promises nothing, because its labels could not support a promise."
    holds, reason = _by_inputs(model, now, drift)
    if labels is None or labels.rows == 0:
        return holds, reason
    subject, hit = ("accepted row", "right") if rule.flagged is None else ("case", "found")
    evidence = (
        f"The file has labels for {counted(labels.rows, subject)}, with {labels.share:.1%} {hit} "
        f"against a promise of {100 * rule.promised:g}%."
    )
    so_few, so_many = labels.p_values(rule.promised)
    if so_few < FALSE_ALARMS:
        return False, f"{evidence} That refutes the promise."
    if so_many <= 1 - LEVEL:
        return True, f"{evidence} That supports the promise."
    if holds and labels.share < rule.promised:
        return None, f"{evidence} That is too few labels to refute the promise."
    return holds, f"{evidence} That is too few labels to settle it. {reason}"


def _by_inputs(model: Predictor, now: Outlook, drift: DriftTally) -> Verdict:
    profile, then = model.profile, model.outlook
    if profile is None or then is None:
        return None, "The model has no summary of its fitted rows to compare these with."
    if moves := _moves(now, then, drift, LEAST_MOVE):
        return False, f"These rows differ from the tested ones in {moves}."
    if moves := _moves(now, then, drift, 0):
        return None, f"These rows differ slightly from the tested ones in {moves}."
    if drift.has_unjudged_cells:
        return None, "The model does not record which empty cells and new categories matter."
    if not now.accepted:
        return None, "No row was accepted."
    if profile.least_gap(round(now.rows * (1 - now.unadapted)) or 1) > LEAST_GAP:
        return None, "This file, or the fit's target, has too few rows to show a shift."
    return True, (
        "Nothing that matters to the accepted rows has detectably moved. This rests only on "
        "unchanged inputs, which cannot show a change in the outcome itself."
    )


def _moves(now: Outlook, then: Outlook, drift: DriftTally, least: float) -> str:
    """Name whatever has moved beyond chance, and by over the share `least` of the rows."""
    names = drift.important_moves(least)
    moves = [f"the {'column' if len(names) == 1 else 'columns'} {listed(names)}"] * bool(names)
    # Many small moves, each within chance, can add up in what the model makes of the rows.
    shares = {"the share that is accepted": ([now.accepted or 0], [then.accepted or 0])}
    if len(now.predicted) > 1:
        shares["the predicted classes"] = now.predicted.tolist(), then.predicted.tolist()
    critical = ndtri(1 - FALSE_ALARMS / 2 / (1 + len(now.predicted)))
    for subject, (current, fitted) in shares.items():
        pooled = np.average([current, fitted], axis=0, weights=[now.rows, then.rows])
        error = np.sqrt(pooled * (1 - pooled) * (1 / now.rows + 1 / then.rows))
        # The continuity correction keeps one odd row of a tiny file from counting.
        chance = critical * error + (1 / now.rows + 1 / then.rows) / 2
        if np.any(np.abs(np.subtract(current, fitted)) > np.maximum(chance, least)):
            moves.append(subject)
    return " and ".join(moves)
