"""Gather the four answers, and give them as a page, a summary and a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

import numpy as np

from dasf import __version__
from dasf.core.fitted import Model
from dasf.encode.encoding import encoding_of
from dasf.report.answers import answer
from dasf.report.batches import batch_rows, batch_summary, overall_forecast
from dasf.report.checks import choose_checks
from dasf.report.neighbours import with_captions
from dasf.report.page import render
from dasf.report.picture import draw
from dasf.report.result import Result
from dasf.report.sample import Sample
from dasf.report.study import make_study
from dasf.report.verdict import make_forecast
from dasf.utils.errors import Option, Spelling, as_keyword

# Landmarks that get a table of their own; the rest get a line. 600 then make a page of 0.6 MB.
DETAILED_LANDMARKS = 40


@dataclass(frozen=True)
class Report:
    """One account of a fit, three ways."""

    html: str
    summary: dict[str, Any]
    result: Result


def build_report(
    model: Model,
    sources: Sequence[Sample],
    target: Sample,
    *,
    given: Any = None,
    source_only: Any = None,
    notes: Sequence[str] = (),
    warnings: Sequence[str] = (),
    first_row: int = 1,
    spelling: Spelling | None = None,
) -> Report:
    """Report on `model`, given rows as it takes them.

    `sources` are in the order of their domain ids. `given` marks the target rows whose labels went
    into the fit, `source_only` holds a source-only model's labels for the target, and `notes` and
    `warnings` say how the files were read.
    Rows and unnamed columns are numbered from `first_row`. `spelling`
    words the options of a whole run; without it, the page speaks of an estimator's arguments.
    """
    *sources, target = _without_folders([*sources, target])
    if (encoding := encoding_of(model)) is not None:
        *sources, target = (sample.read_with(encoding) for sample in (*sources, target))
    model = with_captions(model, sources, target)
    study = make_study(model, sources, target, given, source_only)
    batches = batch_rows(model, study, first_row)
    forecast = overall_forecast(make_forecast(model, study), batches) if batches else None
    whole = answer(model, study, first_row, DETAILED_LANDMARKS, forecast)
    checks = choose_checks(study)
    pins = [] if batches else [one for one, *_ in whole.landmarks if not one.trend]
    html = render(
        **vars(whole),
        method=model.method,
        n_landmarks=model.n_landmarks_,
        batches=batches,
        spelling=spelling,
        picture=draw(study, whole.field_map, pins),
        checks=checks,
        unfamiliar=0 if study.familiarity is None else np.count_nonzero(study.familiarity),
        notes=notes,
        warnings=warnings,
        option=spelling and (lambda *given: spelling(Option(*given))),
        command_line=spelling not in (None, as_keyword),
        version=__version__,
    )
    summary = {
        "dasf_version": __version__,
        "estimator": model.method,
        "sources": [{"name": source.name, "rows": source.size} for source in sources],
        "target": {"name": target.name, "rows": target.size, "given": int(study.given.sum())},
        "task": "regression" if study.outcomes else "classification",
        "classes": [] if study.outcomes else study.classes,
        **whole.summary(),
        "checks": checks.summary(target, first_row),
    }
    if batches:
        summary |= batch_summary(whole, batches)
    return Report(html, summary, whole.result)


def _without_folders(samples: list[Sample]) -> list[Sample]:
    """Call files by their names alone, unless only their folders tell them apart."""
    short = [replace(sample, name=PurePath(sample.name).name or sample.name) for sample in samples]
    distinct = len({sample.name for sample in short}) == len({sample.name for sample in samples})
    return short if distinct else samples
