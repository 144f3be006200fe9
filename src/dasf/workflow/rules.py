"""From an audit's labels to a rule, and to what can be said of it."""

from dataclasses import asdict, dataclass
from numbers import Real
from typing import Any

import numpy as np
from msgspec.structs import replace

from dasf.core.head import Audited, Figures, Head
from dasf.core.predictor import Predictions
from dasf.core.rule import NONE_ACCEPTED, OWN_RISK, Rule, for_precision, for_sensitivity
from dasf.core.sampling import LEVEL
from dasf.encode.outcome import Outcome
from dasf.read.conventions import UNKNOWN
from dasf.report.curve import precision_curve
from dasf.report.summary import Result, Tone
from dasf.utils.errors import InputError, Message, Option, counted, listed, quoted
from dasf.utils.wording import number, percent
from dasf.workflow.measure import Evidence

PRECISION, SENSITIVITY, TOLERANCE = map(Option, ("precision", "sensitivity", "tolerance"))

# The lesser precisions that are tried if that which was asked for cannot be promised.
LESSER = np.arange(99, 49, -1) / 100

# The further labels that are advised if nothing can be promised.
MORE_LABELS = 100


@dataclass(frozen=True)
class Goal:
    """What the user wants promised. `sensitivity` maps one class to a share."""

    precision: Any = None
    sensitivity: Any = None
    tolerance: Any = None

    def check(self, head: Head) -> None:
        if (self.precision is None) == (self.sensitivity is None):
            raise InputError(None, Message("Give either {} or {}.", PRECISION, SENSITIVITY))
        if len(head.classes) and self.tolerance is not None:
            raise InputError(TOLERANCE, "it is only for a regression.")
        if not len(head.classes) and (self.tolerance is None or self.precision is None):
            cause = Message("A regression needs {} and {}.", PRECISION, TOLERANCE)
            raise InputError(None, cause)
        if self.tolerance is not None and not _within(self.tolerance, np.inf):
            raise InputError(TOLERANCE, "it must be a number above 0.")
        option, share = PRECISION, self.precision
        if self.sensitivity is not None:
            if not hasattr(self.sensitivity, "items") or len(self.sensitivity) != 1:
                raise InputError(
                    SENSITIVITY, "it must map one class to a share, as in {'ill': 0.9}."
                )
            option, [share] = SENSITIVITY, self.sensitivity.values()
        if not _within(share, 1):
            raise InputError(option, f"{share!r} is not a share between 0 and 1, such as 0.9.")


def _within(value: Any, most: float) -> bool:
    return isinstance(value, Real) and 0 < float(value) < most


def find_rule(
    goal: Goal, final: Predictions, outcome: Outcome, evidence: Evidence, result: Result
) -> tuple[Rule, Result, dict[str, Any]]:
    """The rule, the audit's `result` with the rule's in front, and the rule's figures.

    Thresholds come from the audited predictions, and counts of rows from the `final` ones.
    """
    if goal.precision is not None:
        return _for_precision(goal, final, evidence, result)
    [(name, share)] = goal.sensitivity.items()
    classes = final.predictor.head.classes.tolist()
    [label] = outcome.read_entries(np.array([name], dtype=object), "sensitivity", UNKNOWN)
    if label not in classes:
        cause = (
            f"there is no class {quoted(name)}. The classes are {listed(classes, len(classes))}."
        )
        raise InputError(SENSITIVITY, cause)
    return _for_sensitivity(classes.index(label), float(share), final, evidence.audited, result)


def _for_precision(
    goal: Goal, final: Predictions, evidence: Evidence, result: Result
) -> tuple[Rule, Result, dict[str, Any]]:
    head, audited = final.predictor.head, evidence.audited
    sample, predicted, wanted = audited.sample, audited.predicted[0], float(goal.precision)
    tolerance = None if goal.tolerance is None else float(goal.tolerance)
    # No unfamiliar row is accepted, so the promise is for the others.
    familiar = final.familiar[evidence.rows]
    confidence = head.confidence(predicted, audited.uncertainty, tolerance) * familiar
    right = head.is_right(audited.truth, predicted[sample.rows], tolerance)
    own = sample, confidence[sample.rows], right
    threshold = max(for_precision(*own, wanted), 1e-300)
    sureness = head.confidence(final.labels, final.uncertainty, tolerance) * final.familiar
    accepted, kept = sureness >= threshold, confidence[sample.rows] >= threshold
    good = "right" if tolerance is None else f"off by at most {number(tolerance)}"
    found, curve = sample.take(kept).share(right[kept]), precision_curve(confidence, sample, right)
    figures: dict[str, Any] = {"promised_precision": wanted, "precision": asdict(found)}
    if threshold < NONE_ACCEPTED:
        curve.chosen = float(accepted.mean()), wanted
        headline = (
            f"Accept {percent(accepted.mean())} of rows, at least {100 * wanted:g}% of them {good}"
        )
        statements = [
            f"{_holds(audited)} A row is accepted if its confidence is {threshold:.3f} or more, "
            "unless it is unfamiliar.",
            f"By {counted(kept.sum(), 'label')} of such rows, {found.as_percent()} are {good}.",
        ]
    else:
        headline = f"No rows can be shown to be {good} in {100 * wanted:g}% of cases"
        statements = [f"These {counted(len(sample), 'label')} cannot promise even 50%."]
        for lesser in LESSER[wanted > LESSER]:
            if (least := for_precision(*own, lesser)) < NONE_ACCEPTED:
                share = percent(float(np.mean(sureness >= least)))
                statements = [f"These labels could promise {lesser:.0%}, for {share} of rows."]
                figures["possible_precision"] = float(lesser)
                break
        needed = int(np.ceil(np.log(OWN_RISK) / np.log(wanted)))
        statements.append(
            f"The promise takes {needed:,} or more labels of rows that are all {good}."
        )
    tables, lacking = [], []
    if len(head.classes):
        table, figures["classes"] = _by_class(final, accepted, audited, kept, right)
        tables = [table]
        lacking = [name for name, counts in figures["classes"].items() if not counts["accepted"]]
        if lacking and accepted.any():
            statements.append(f"No row is accepted as {listed(lacking, len(lacking))}.")
        if accepted.any():
            statements.append("The promise is for all accepted rows together, not for each class.")
    tone: Tone = "bad" if not accepted.any() else "same" if lacking else "good"
    parts = {"headline": headline, "statements": statements, "tables": tables, "curve": curve}
    return Rule(threshold, tolerance), _decided(result, tone, audited, accepted, **parts), figures


def _by_class(
    final: Predictions,
    accepted: np.ndarray,
    audited: Audited,
    passed: np.ndarray,
    right: np.ndarray,
) -> tuple[Figures, dict[str, Any]]:
    rows, figures = [], {}
    for label in final.predictor.head.classes.tolist():
        called, name = final.labels == label, str(label)
        kept = passed & (audited.predicted[0][audited.sample.rows] == label)
        found = audited.sample.take(kept).share(right[kept])
        size, count = int(called.sum()), int(np.sum(called & accepted))
        figures[name] = {"predicted": size, "accepted": count, "precision": asdict(found)}
        share = f"{count:,} ({percent(count / size)})" if size else "0"
        rows.append([name, f"{size:,}", share, found.as_percent() if count else "-"])
    header = ["Class", "Predicted", "Accepted", "Right among those"]
    return Figures("What is accepted of each class", header, rows), figures


def _for_sensitivity(
    code: int, wanted: float, final: Predictions, audited: Audited, result: Result
) -> tuple[Rule, Result, dict[str, Any]]:
    sample, chances, label = (
        audited.sample,
        audited.uncertainty[:, code],
        final.predictor.head.classes.tolist()[code],
    )
    inside, name = audited.truth == label, quoted(str(label))
    threshold, possible = for_sensitivity(sample, chances[sample.rows], inside, wanted)
    flagged, own = final.uncertainty[:, code] >= threshold, chances[sample.rows] >= threshold
    found = {
        "sensitivity": sample.take(inside).share(own[inside]),
        "false_alarms": sample.take(~inside).share(own[~inside]),
        "precision": sample.take(own).share(inside[own]),
    }
    headline = (
        f"Flag {percent(flagged.mean())} of rows, to find at least {100 * wanted:g}% of {name}"
    )
    statements = [
        f"{_holds(audited)} A row is labelled {name} and sent for "
        f"review if its probability of that is {threshold:.3g} or more.",
        f"The price: {found['false_alarms'].as_percent()} of the other rows are false alarms, and "
        f"{found['precision'].as_percent()} of the flagged rows are {name}.",
    ]
    figures: dict[str, Any] = {"class": str(label), "promised_sensitivity": wanted}
    if threshold == 0:
        headline = f"Only flagging every row is sure to find {100 * wanted:g}% of {name}"
        statements = [
            f"So this model labels every row {name}. The labels have {inside.sum():,} of them."
        ]
        figures["possible_sensitivity"] = possible = int(100 * possible) / 100
        if possible:
            least = for_sensitivity(sample, chances[sample.rows], inside, possible)[0]
            share = percent(float(np.mean(final.uncertainty[:, code] >= least)))
            statements.append(f"They could promise {possible:.0%}, by flagging {share} of rows.")
    tone: Tone = "good" if threshold else "bad"
    parts: dict[str, Any] = {"statements": statements, "tables": [], "curve": None}
    result = _decided(result, tone, audited, ~flagged & final.familiar, headline=headline, **parts)
    return Rule(threshold, flagged=code), result, figures | {k: asdict(x) for k, x in found.items()}


def _holds(audited: Audited) -> str:
    nearly = ", or nearly, since the labels taught the model too" * audited.cross_fitted
    return f"That holds with {LEVEL:.0%} confidence for rows like the target's{nearly}."


def _decided(
    result: Result, tone: Tone, audited: Audited, accepted: np.ndarray, **parts: Any
) -> Result:
    more = min(MORE_LABELS, len(audited.uncertainty) - len(audited.sample)) * (tone == "bad")
    step = "more labels" if more else "ask less" if tone == "bad" else "review"
    step = "use" if accepted.all() else step
    return replace(result, tone=tone, step=step, more_labels=more, **parts)
