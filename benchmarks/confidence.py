"""Whether probabilities hold on the target, and what becomes of a class that the source lacks."""

import warnings
from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import f1_score, roc_auc_score

import dasf
from benchmarks import raw
from benchmarks.cache import cached
from benchmarks.encoders import IMAGES
from benchmarks.peers import PEERS
from benchmarks.regression import AWKWARD
from benchmarks.run import arguments, mean, run
from benchmarks.shifts import DEFAULT, MAIN, OURS, SEEDS
from benchmarks.suite import cases, suite_mean
from benchmarks.tables import publish

MEASURES = {
    "score": "Macro F",
    "auc": "AUC",
    "brier": "Brier",
    "gap": "Gap",
    "overconfident": "Overconfident, %",
}
LABELLED = 10

# Families that played no part in the classifier's design. Outcomes are cut into thirds.
UNUSED = {"blood": IMAGES["blood"], "pacs": IMAGES["pacs"], **AWKWARD}


def measure_removal(case, data):
    """One class at random, of those with 30 or more target rows but under 40% of them."""
    task, rng = case.load(data), np.random.default_rng(case.seed)
    truth, classes = task.y_test[: task.X_target.shape[0]], np.unique(task.y_source)
    sizable = [one for one in classes if 30 <= np.sum(truth == one) < 0.4 * len(truth)]
    if len(classes) < 3 or not sizable:
        return None
    gone = rng.choice(sizable)
    own, kept = truth == gone, task.y_source != gone
    known = rng.permutation(np.flatnonzero(own))[:LABELLED]
    rest = np.setdiff1d(np.arange(len(truth)), known)
    with warnings.catch_warnings(action="ignore"):
        whole, without, told = (
            DEFAULT().fit(**task.fit_arguments(*given)) for given in ((), ((), kept), (known, kept))
        )
    sure = without.predict_proba(task.X_target).max(axis=1)
    found = [f1_score(own[rest], one.predict(task.X_target)[rest] == gone) for one in (whole, told)]
    return [100 * x for x in (roc_auc_score(own, -sure), np.mean(sure[own] >= 0.9), *found)]


def measure_estimate(family, pair, data):
    """How far the expected accuracy is from the true one, in points."""
    names, options = pair.split(">"), {}
    if family in ("blood", "pacs"):
        source, target = (data / "raw/images" / family / name for name in names)
    else:
        frames = [raw.read(data, "awkward_regression", family, name, 1000, 0) for name in names]
        edges = np.quantile(frames[0]["label"].astype(float), [1 / 3, 2 / 3])
        source, target = (
            one.assign(label=np.digitize(one["label"].astype(float), edges, True)) for one in frames
        )
        options = raw.options(family, source)
    with warnings.catch_warnings(action="ignore"):
        run = dasf.fit(source, target, **options)
    table = run.predictions
    expected = np.mean(
        [row[f"probability_{row.prediction}"] for _, row in table.astype(object).iterrows()]
    )
    return 100 * (expected - run.summary["scores"]["model"]["accuracy"])


def main():
    options, rows = arguments(__doc__).parse_args(), []
    for family, pairs in UNUSED.items():
        jobs = (partial(measure_estimate, family, pair, options.data) for pair in pairs)
        errors = [cached("estimate", (family, p), job) for p, job in zip(pairs, jobs, strict=True)]
        rows.append([family, ", ".join(f"{x:+.0f}" for x in errors), np.abs(errors).mean()])
    rows.append(["Mean", "", np.mean([row[-1] for row in rows])])
    rows = [[*row[:2], f"{row[2]:.0f}"] for row in rows]
    publish("estimate", ["Family", "Expected less true accuracy", "Mean size"], rows)

    rows = []
    forest = next(peer for peer in PEERS if peer.name == "Forest")
    for suite in "tables", "awkward", "cells":
        results = run([OURS, forest], cases(suite, SEEDS), options.data, options.jobs)
        rows += [
            [f"{MAIN[suite]}: {name}", *(f"{mean(own, key):.1f}" for key in MEASURES)]
            for name, own in results.items()
        ]
    publish("confidence", ["No target labels", *MEASURES.values()], rows)

    rows = []
    groups = {"Raw tables": ("tables", "awkward", "cells"), "No shift": ("no-shift",)}
    for title, suites in groups.items():
        chosen = [case for suite in suites for case in cases(suite, SEEDS[:2])]
        found = Parallel(options.jobs)(
            delayed(cached)("removal", astuple(case), partial(measure_removal, case, options.data))
            for case in chosen
        )
        found = {case: own for case, own in zip(chosen, found, strict=True) if own}
        means = (suite_mean({case: own[at] for case, own in found.items()}) for at in range(4))
        rows.append([title, len(found), *(f"{value:.0f}" for value in means)])
    header = ["A class removed", "Runs", "AUC of low confidence", "Its rows at 0.9 or more, %"]
    publish("removal", [*header, "Its F when present", f"With {LABELLED} labels"], rows)


if __name__ == "__main__":
    main()
