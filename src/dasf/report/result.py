"""The answer that leads the page and the terminal. A measurement outranks a forecast."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from dasf.core.heads import COVERAGE
from dasf.core.sampling import LEVEL, NEGLIGIBLE, Interval, Strata, Stratum
from dasf.core.value_sampling import NEGLIGIBLE_SHARE, Errors
from dasf.report.scores import Scores
from dasf.report.value_scores import Scored
from dasf.report.verdict import Forecast
from dasf.report.wording import disagreement, number
from dasf.utils.errors import Option, Spelling, as_keyword, counted

Tone = Literal["good", "bad", "same", "unknown"]
Step = Literal["use", "source-only", "audit", "more labels", "suggest", "learn"]

# Each step for a command, for `dasf.fit`, and for an estimator.
_ADVICE: dict[Step, tuple[str, ...]] = {
    "use": (
        "use the labels in predictions.csv, and model.dasf for later rows.",
        "use run.predictions, and run.model for later rows.",
        "use this model.",
    ),
    "source-only": (
        "use the source-only model: dasf predict {source_only} {target} {out} {new_labels}",
        "use the source-only model: run.model.source_only_.predict(target)",
        "use the source-only model, which the default keeps as model.source_only_.",
    ),
    "audit": (
        "to measure it, label up to 40 rows: dasf audit {run} {target} {out} {new_sheet}",
        "to measure it, label up to 40 rows: dasf.audit(run, target).sheet",
        "to measure it, label some rows at random, and give them as y_true=.",
    ),
    "suggest": (
        "measure up to 20 rows, and fit again with them: "
        "dasf suggest {model} {target} {twenty} {out} {new_values}",
        "measure up to 20 rows, and give them as target_labels=: "
        "dasf.suggest(run.model, target, count=20)",
        "measure up to 20 rows, such as those of dasf.suggest, and give them as y_target=.",
    ),
    "learn": (
        "correct the model and its intervals, by fitting again with: {target_labels} {sheet}",
        "correct the model and its intervals, by fitting again with: target_labels=sheet",
    ),
    "more labels": (
        "draw them: dasf audit {run} {target} {labels} {sheet} {out} {new_sheet}",
        "draw them: dasf.audit(run, target, labels=sheet, count={count}).sheet",
    ),
}


@dataclass(frozen=True)
class Result:
    """Whether adapting helped, and what to do next."""

    headline: str
    tone: Tone
    statements: list[str]
    step: Step
    measured: bool = True
    cautions: Sequence[str] = ()
    more_labels: int = 0

    def advice(self, spelling: Spelling | None, **names: str) -> str:
        """The next step, in terms of an estimator if there is no `spelling` of a run's options."""
        words = {"run": "RUN", "target": "TARGET", "sheet": "SHEET", "count": str(self.more_labels)}
        words |= {"source_only": "RUN/source_only.dasf", "new_labels": "CSV", "new_sheet": "CSV"}
        words |= {
            name: (spelling or as_keyword)(Option(name))
            for name in ("out", "labels", "target_labels")
        }
        words |= {"model": "RUN/model.dasf", "new_values": "CSV"}
        words["twenty"] = (spelling or as_keyword)(Option("count", 20))
        template = _ADVICE[self.step][2 if spelling is None else int(spelling is as_keyword)]
        return "Next, " + template.format_map(words | names)

    def lines(self, spelling: Spelling, **names: str) -> list[str]:
        """For a terminal. A command's `names` are those of its run, target and other files."""
        answer = f"Did adapting help? {self.headline}."
        return [answer, *self.statements, self.advice(spelling, **names)]


def from_forecast(forecast: Forecast, n_rows: int) -> Result:
    """The answer where no true label is known."""
    statements = [forecast.meaning]
    if forecast.disagreements:
        statements.append(disagreement(forecast.disagreements, n_rows))
    if forecast.record_text and forecast.verdict != "cannot tell":
        statements.append(forecast.record_text)
    alike = forecast.verdict == "little changed"
    return Result(forecast.headline, "same" if alike else "unknown", statements, "audit", False)


def from_scores(scores: Scores, forecast: Forecast) -> Result:
    """The answer where the target came with true labels."""
    ours, theirs, statements = scores.model, scores.source_only, [scores.line]
    if not forecast.adapted:
        return Result(forecast.headline, "same", statements, "use")
    if theirs is None:
        return Result("Cannot tell without a source-only model", "unknown", statements, "use")
    gains = ours.macro_f - theirs.macro_f, ours.accuracy - theirs.accuracy
    if scores.left_out_unlabelled and _may_be_chance(scores):
        return Result("Too few rows have labels to tell", "unknown", statements, "audit")
    if max(gains) > NEGLIGIBLE and min(gains) < -NEGLIGIBLE:
        up, down = ("macro F-measure", "accuracy")[:: 1 if gains[0] > 0 else -1]
        step: Step = "use" if gains[0] > 0 else "source-only"
        return Result(f"It raised the {up}, but lowered the {down}", "same", statements, step)
    if max(gains) > NEGLIGIBLE:
        return Result("Yes, it helped", "good", statements, "use")
    if min(gains) < -NEGLIGIBLE:
        return Result("No, it did harm", "bad", statements, "source-only")
    return Result("It made little difference", "same", statements, "use")


def from_audit(strata: Strata, cautions: Sequence[str]) -> Result:
    """The answer of an audit."""
    accuracy, gain = strata.accuracy(), strata.gain()
    statements = [
        f"Audited with {counted(strata.labelled, 'label')}: the model's accuracy on the target is "
        f"{_with_interval(accuracy, '.1f', '%')}."
    ]
    if strata.disagree.rows == 0:
        statements.append("The source-only model agrees with it on every row.")
        return Result("It changed no label", "same", statements, "use", cautions=cautions)
    statements.append(
        f"Its gain over the source-only model is {_with_interval(gain, '+.1f', ' points')}."
    )
    return _decided(strata, statements, cautions)


def from_values(
    forecast: Forecast, scored: Scored | None, intervals: list[str], *, told: bool
) -> Result:
    """The answer for a regression, which was `told` some target values or not."""
    step: Step = "use" if told else "suggest"
    if scored is None:
        tone: Tone = "unknown" if forecast.adapted else "same"
        statements = [forecast.meaning, *intervals]
        return Result(forecast.headline, tone, statements, "audit" if told else step, False)
    errors, statements = scored.errors, [scored.scores.line, *intervals]
    if not forecast.adapted:
        return Result(forecast.headline, "same", statements, step)
    if scored.scores.source_only is None:
        return Result("Cannot tell without a source-only model", "unknown", statements, step)
    if errors.choice() == "undecided":
        return Result("Too few rows have labels to tell", "unknown", statements, "audit")
    if abs(errors.gain().estimate) <= NEGLIGIBLE_SHARE * errors.theirs.mean():
        return Result("It made little difference", "same", statements, step)
    return _decided(errors, statements, ())


def from_value_audit(errors: Errors, cautions: Sequence[str]) -> Result:
    """The answer of a regression's audit."""
    statements = [
        f"Audited with {counted(errors.labelled, 'label')}: the model's mean absolute error on the "
        f"target is {_in_units(errors.error())}.",
        f"Its {COVERAGE:.0%} intervals hold {_with_interval(errors.coverage(), '.0f', '%')} of the "
        "true values.",
    ]
    if np.array_equal(errors.ours, errors.theirs):
        statements.append("The source-only model predicts the same.")
        return Result("It changed no prediction", "same", statements, "learn", cautions=cautions)
    statements.append(f"Its gain over the source-only model is {_in_units(errors.gain())}.")
    return _decided(errors, statements, cautions)


def _decided(sample: Strata | Errors, statements: list[str], cautions: Sequence[str]) -> Result:
    if (choice := sample.choice()) == "adapted":
        return Result("Yes, it helped", "good", statements, "use", cautions=cautions)
    if choice == "source-only":
        return Result("No, it did harm", "bad", statements, "source-only", cautions=cautions)
    if choice == "either":
        return Result("It made little difference", "same", statements, "use", cautions=cautions)
    more = sample.labels_needed()
    statements.append(
        f"About {counted(more, 'more label')} would decide, if they fall as these did."
    )
    return Result("Cannot tell yet", "unknown", statements, "more labels", True, cautions, more)


def _may_be_chance(scores: Scores) -> bool:
    """Whether other rows could well reverse the result, taking the labelled ones as random."""
    rows = scores.rows + scores.left_out_unlabelled
    labelled = Stratum(rows, scores.rows, scores.mended or 0, scores.spoiled or 0)
    return Strata(labelled, Stratum(0)).choice() == "undecided"


def _with_interval(share: Interval, form: str, unit: str) -> str:
    estimate, low, high = (format(100 * x, form) for x in (share.estimate, share.low, share.high))
    return f"{estimate}{unit} ({LEVEL:.0%} interval: {low} to {high})"


def _in_units(error: Interval) -> str:
    estimate, low, high = (number(x, 3) for x in (error.estimate, error.low, error.high))
    return f"{estimate} ({LEVEL:.0%} interval: {low} to {high})"
