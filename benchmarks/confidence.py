"""Whether probabilities hold on the target, and what becomes of a class that the source lacks."""

import warnings
from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.cache import cached
from benchmarks.peers import PEERS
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


def main():
    options, rows = arguments(__doc__).parse_args(), []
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
