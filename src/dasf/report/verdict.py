"""Did adapting help? The forecast, which sees no true target label."""

import json
from collections import Counter
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np

from dasf.core.adaptation import Adaptation
from dasf.core.fitted import Model, adapts, is_source_only
from dasf.report.study import Outcomes, Study
from dasf.report.wording import describe, describe_values, disagreement, number, percent
from dasf.utils.errors import counted

# The classes, and the changes of label, that are listed when the two models are compared.
LISTED = 8

MEANING = {
    "little changed": "The model is expected to score within 2 points of a source-only model, one "
    "that learns its labels from the source alone.",
    "cannot tell": "The model may label the target better or worse than a source-only model, one "
    "that learns its labels from the source alone.",
}

VALUES_MEANING = (
    "The model may predict the target better or worse than a source-only model, one that learns "
    "from the source alone."
)

UNADAPTED = (
    "The target gave no reason to depart from the source's rule, so this is a source-only model. "
    "That does not show that the rule holds there."
)

RECORD = {
    "little changed": "the two models did score within 2 points of each other",
    "cannot tell": "the model turned out better than the source-only one",
}


@dataclass(frozen=True)
class Record:
    """Of the held-out benchmark runs `given` a verdict, the number in which `RECORD` held."""

    right: int
    given: int


@dataclass(frozen=True)
class Change:
    """Target rows that the source-only model puts in one class, and ours in another."""

    source_only: str
    model: str
    rows: int


@dataclass(frozen=True)
class ClassCount:
    """The target rows that each model puts in one class."""

    name: str
    source_only: int
    model: int


@dataclass(frozen=True)
class Forecast:
    """The verdict and its evidence."""

    verdict: str
    adapts: bool
    adapted: bool  # False if the model is the source-only one
    meaning: str
    record: Record | None
    record_text: str | None
    evidence: list[str]
    shift: float | None
    kind: str | None
    trust: float | None
    disagreements: int | None
    tallies: list[ClassCount]
    changes: list[Change]

    @property
    def headline(self) -> str:
        if not self.adapted:
            return "Nothing was adapted" if self.adapts else "This model does not adapt"
        return self.verdict.capitalize()


def verdict_record(verdict: str) -> Record:
    """How often `verdict` was right, as `benchmarks.verdicts` measured."""
    records = json.loads(files("dasf.report").joinpath("verdicts.json").read_text(encoding="utf-8"))
    return Record(*records.get(verdict, (0, 0)))


def make_forecast(model: Model, study: Study) -> Forecast:
    """State the model's own verdict, or why there is none."""
    if study.outcomes is not None:
        return _value_forecast(model, study, study.outcomes)
    account = study.adaptation
    changes = _changes(study)
    n_changed = None if study.source_only is None else sum(change.rows for change in changes)
    if account is None:
        verdict, meaning, record, record_text = "cannot tell", _why_not(model), None, None
        evidence = [] if n_changed is None else [disagreement(n_changed, study.target.size)]
    else:
        verdict, meaning = account.verdict, MEANING[account.verdict]
        record = verdict_record(account.verdict)
        proportions = model.training is not None and model.training.given_proportions
        record_text = _record_text(verdict, record, told=proportions or bool(study.given.any()))
        evidence = describe(account, study.classes, given_proportions=proportions)
        if is_source_only(model):
            meaning, record, record_text = UNADAPTED, None, None
    return Forecast(
        verdict=verdict,
        adapts=adapts(model),
        adapted=adapts(model) and not is_source_only(model),
        meaning=meaning,
        record=record,
        record_text=record_text,
        evidence=evidence,
        **_found(account),
        disagreements=n_changed,
        tallies=_tallies(study),
        changes=changes[:LISTED],
    )


def _value_forecast(model: Model, study: Study, outcomes: Outcomes) -> Forecast:
    """A regression has no record to go by, so it only says whether anything was adapted."""
    account, theirs = study.adaptation, outcomes.source_only
    verdict = "cannot tell" if account is None else account.verdict
    adapted = not is_source_only(model) and verdict != "little changed"
    meaning = _why_not(model) if account is None else VALUES_MEANING if adapted else UNADAPTED
    evidence = [] if account is None else describe_values(account)
    errors = None if model.training is None or account is None else model.training.errors
    if errors is not None:
        evidence.append(
            f"On held-out source rows the mean absolute error is {number(errors.source, 3)}. "
            f"Always predicting their median would give {number(errors.median, 3)}."
        )
    if errors is not None and errors.target is not None and errors.source_only is not None:
        meaning += (
            " On the target's labels, each left out in turn, its mean absolute error is "
            f"{number(errors.target, 3)}, and the source-only model's "
            f"{number(errors.source_only, 3)}."
        )
    if theirs is not None and adapted:
        change = outcomes.predicted - theirs
        evidence.append(
            f"Adapting {'raised' if change.mean() > 0 else 'lowered'} the mean prediction by "
            f"{number(abs(change.mean()), 3)}, and moved a row's by "
            f"{number(np.abs(change).mean(), 3)} on average."
        )
    return Forecast(
        verdict=verdict,
        adapts=True,
        adapted=adapted,
        meaning=meaning,
        record=None,
        record_text=None,
        evidence=evidence,
        **_found(account),
        disagreements=None if theirs is None else int(outcomes.changed.sum()),
        tallies=[],
        changes=[],
    )


def _found(account: Adaptation | None) -> dict[str, Any]:
    """The fields of a forecast that come straight from the fit's account."""
    if account is None:
        return dict.fromkeys(("shift", "kind", "trust"))
    return {"shift": float(account.shift), "kind": account.kind, "trust": float(account.trust)}


def _why_not(model: Model) -> str:
    if (training := model.training) is None:
        return "A model file keeps no forecast: see the report that was made when it was fitted."
    if not adapts(model):
        return "It is itself a source-only model, so there is no gain or loss to forecast."
    if not training.forecasts:
        return (
            "This method makes no forecast, since no record was measured for it. Only the default "
            "method says whether adapting is likely to have helped."
        )
    if training.adaptation is None:
        return "The model was fitted without a target, so it learned from the source alone."
    return "The model adapted to other target rows than these, so its forecast does not apply."


def _record_text(verdict: str, record: Record, *, told: bool) -> str:
    if record.given == 0:
        return "This verdict has no record: no benchmark run was given it."
    text = (
        f"Its record, on data sets that played no part in setting it: in {record.right:,} of the "
        f"{counted(record.given, 'run')} given this verdict "
        f"({percent(record.right / record.given)}), {RECORD[verdict]}."
    )
    caveat = "Those runs, unlike this one, had no target labels or proportions."
    return f"{text} {caveat}" if told else text


def _tallies(study: Study) -> list[ClassCount]:
    if study.source_only is None:
        return []
    theirs, ours = (
        np.bincount(codes, minlength=len(study.classes))
        for codes in (study.source_only, study.predicted)
    )
    widest = np.argsort(-np.abs(ours - theirs), kind="stable")[:LISTED]
    return [ClassCount(study.classes[c], int(theirs[c]), int(ours[c])) for c in sorted(widest)]


def _changes(study: Study) -> list[Change]:
    if study.source_only is None:
        return []
    rows = np.flatnonzero(study.source_only != study.predicted)
    pairs = Counter(zip(study.source_only[rows], study.predicted[rows], strict=True))
    return [
        Change(study.classes[theirs], study.classes[ours], n)
        for (theirs, ours), n in pairs.most_common()
    ]
