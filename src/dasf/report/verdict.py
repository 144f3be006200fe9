"""Did adapting help? The answer that leads the page and the terminal, and the next step."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from dasf.core.head import Finding, Head, Measurement, Scores
from dasf.report.study import Study
from dasf.report.summary import Adapting, Batch, Change, ClassCount, Result, Tone
from dasf.utils.errors import Option, Spelling, as_keyword, counted

# The classes, and the changes of label, that are listed when the two models are compared.
LISTED = 8

MEANING = {
    "little changed": "The model predicts nearly what a source-only model does, one that learns "
    "from the source alone.",
    "cannot tell": "The model may do better or worse on the target than a source-only model, one "
    "that learns from the source alone.",
}

UNADAPTED = (
    "The target gave no reason to depart from the source's rule, so this is a source-only model. "
    "That does not show that the rule holds there."
)

# The headline, tone and next step of each finding. Without a step, the head chooses it.
_ANSWERS: dict[Finding | None, tuple[str, Tone, str]] = {
    "better": ("Yes, it helped", "good", "use"),
    "worse": ("No, it did harm", "bad", "source-only"),
    "alike": ("It made little difference", "same", ""),
    "better macro F only": (
        "It raised the macro F-measure, but lowered the accuracy",
        "same",
        "use",
    ),
    "better accuracy only": (
        "It raised the accuracy, but lowered the macro F-measure",
        "same",
        "source-only",
    ),
    "undecided": ("Too few rows have labels to tell", "unknown", "audit"),
    None: ("Cannot tell without a source-only model", "unknown", ""),
}

# Each step for a command, for `dasf.fit`, and for an estimator.
ADVICE: dict[str, tuple[str, ...]] = {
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


def without_labels(study: Study, batches: Sequence[Batch] = ()) -> tuple[Adapting, list[str]]:
    """The verdict and its evidence, and then its meaning. That of `batches` needs them all."""
    predictor, account, theirs = study.predictor, study.predictor.account, study.source_only
    answer, evidence = study.head.explain_fit(account, study.predicted)
    verdict, meaning = "cannot tell", account.note
    if known := account.shift is not None:
        verdict = study.predictions.verdict(study.predicted[-1])
        meaning = MEANING[verdict] if predictor.adapted else UNADAPTED
    if batches:
        verdicts = {one.adaptation.verdict for one in batches if one.fitted}
        verdict = verdicts.pop() if len(verdicts) == 1 else "cannot tell"
        counts = Counter(one.adaptation.headline.lower() for one in batches).most_common()
        each = "; ".join(f"{headline} ({count:,})" for headline, count in counts)
        meaning = f"The verdicts on {counted(len(batches), 'batch', 'batches')}: {each}."
    unadapted = "Nothing was adapted" if account.adapts else "This model does not adapt"
    adapting = Adapting(
        verdict=verdict,
        shift=None if account.shift is None else float(account.shift),
        kind=account.kind if known else None,
        trust=float(account.trust) if known else None,
        headline=verdict.capitalize() if predictor.adapted else unadapted,
        evidence=evidence,
        disagreements=None if theirs is None else int(study.head.differ(*study.predicted).sum()),
        counts=[],
        changes=[],
    )
    if theirs is not None and len(study.head.classes):
        _add_changes(adapting, study, theirs)
    return adapting, [meaning, *answer]


def _add_changes(adapting: Adapting, study: Study, source_only: np.ndarray) -> None:
    names, codes = study.head.groups(study.source_labels)
    both = codes(source_only), study.groups[2]
    theirs, ours = (np.bincount(own, minlength=len(names)) for own in both)
    widest = sorted(np.argsort(-np.abs(ours - theirs), kind="stable")[:LISTED])
    adapting.counts = [
        ClassCount(name=names[c], source_only=int(theirs[c]), model=int(ours[c])) for c in widest
    ]
    pairs = Counter(pair for pair in zip(*both, strict=True) if pair[0] != pair[1])
    adapting.changes = [
        Change(source_only=names[a], model=names[b], rows=n)
        for (a, b), n in pairs.most_common(LISTED)
    ]


def answer(study: Study, adapting: Adapting, meaning: list[str], scores: Scores | None) -> Result:
    """A measurement outranks the verdict."""
    given, measured = study.target.has_label, scores is not None
    usual = study.head.next_step(measured=measured, given=bool(given.any()))
    settled = not study.predictor.adapted or adapting.verdict == "little changed"
    tone: Tone = "same" if settled else "unknown"
    headline, step = adapting.headline, ""
    if scores is not None and study.predictor.adapted:
        headline, tone, step = _ANSWERS[scores.finding]
    return Result(
        headline=headline,
        tone=tone,
        statements=[*(meaning if scores is None else [scores.text]), *study.predictor.caveats],
        step="use" if given.all() else step or usual,  # or else no row is left to audit
        measured=measured,
    )


def audited(found: Measurement, n_labels: int, head: Head, cautions: list[str]) -> Result:
    """The answer of an audit."""
    (headline, tone, step), (first, *rest) = _ANSWERS[found.finding], found.statements
    statements, more = [f"Audited with {counted(n_labels, 'label')}: {first}", *rest], 0
    if found.identical:
        headline, tone = f"It changed no {head.label_noun}", "same"
        step = "learn" if head.next_step(measured=True, given=False) == "suggest" else "use"
    elif found.finding == "undecided":
        headline, step, more = "Cannot tell yet", "more labels", found.more_labels
        statements.append(
            f"About {counted(more, 'more label')} would decide, if they fall as these did."
        )
    return Result(
        headline=headline,
        tone=tone,
        statements=statements,
        step=step or "use",
        cautions=cautions,
        more_labels=more,
    )


def advice(result: Result, spelling: Spelling | None, **names: str) -> str:
    """The next step, in terms of an estimator if there is no `spelling` of a run's options."""
    spell = spelling or as_keyword
    words = {"run": "RUN", "target": "TARGET", "sheet": "SHEET", "count": str(result.more_labels)}
    words |= {"model": "RUN/model.dasf", "source_only": "RUN/source_only.dasf"}
    words |= dict.fromkeys(("new_labels", "new_sheet", "new_values"), "CSV")
    words |= {name: spell(Option(name)) for name in ("out", "labels", "target_labels")}
    words["twenty"] = spell(Option("count", 20))
    template = ADVICE[result.step][2 if spelling is None else int(spelling is as_keyword)]
    return "Next, " + template.format_map(words | names)


def result_lines(result: Result, spelling: Spelling, **names: str) -> list[str]:
    """For a terminal. A command's `names` are those of its run, target and other files."""
    headline = f"Did adapting help? {result.headline}."
    return [headline, *result.statements, advice(result, spelling, **names)]
