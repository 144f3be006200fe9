"""The default beside what people use today, on every suite."""

from functools import partial

import numpy as np

from benchmarks.peers import PEERS
from benchmarks.run import Method, arguments, mean, run
from benchmarks.suite import cases, moons_cases
from benchmarks.tables import publish
from dasf import AutoDASFClassifier
from dasf.baselines import DASVMClassifier

SEEDS = (0, 1, 2)
DEFAULT = partial(AutoDASFClassifier, random_state=0)
# On raw tables it is run through `dasf.fit`, which reads and encodes them.
OURS = Method("dasf", DEFAULT)
DASVM = Method("DASVM", partial(DASVMClassifier, class_weight="balanced", random_state=0))
METHODS = [*PEERS, DASVM, OURS]
NAMES = [method.name for method in METHODS]

MAIN = {
    "tables": "28 raw tables",
    "awkward": "14 awkward tables",
    "cells": "4 raw cell tables",
    "shifts": "31 real shifts",
}
SUITES = MAIN | {
    "both": "Real shifts with new proportions",
    "no-shift": "No shift",
    "proportions": "Only class proportions shift",
    "concepts": "Pascal VOC concepts",
    "unseen": "17 unseen pairs",
}
# These take most of the time, so they run only on the main suites, and the arrays' seed 0.
SLOW = ("Boosting", "DASVM")
ANGLES = (20, 30, 40, 50, 70, 90, -50)


def suite_cases(suite):
    return cases(suite, [0] if suite == "unseen" else SEEDS)


def with_best(values, best=max, digits=1):
    """The best in bold, and nothing for None."""
    texts = ["" if value is None else f"{value:.{digits}f}" for value in values]
    top = f"{best(value for value in values if value is not None):.{digits}f}"
    return [f"**{text}**" if text == top else text for text in texts]


def means(results, field="score", **where):
    return [mean(results[name], field, **where) if name in results else None for name in NAMES]


def behind_the_forest(results):
    """Tasks whose mean over seeds is more than 2 points below the forest's."""
    tasks = {(case.family, case.name) for case in results["Forest"]}
    scores = np.array([means(results, family=family, name=name) for family, name in tasks])
    counts = np.sum(scores < scores[:, [NAMES.index("Forest")]] - 2, axis=0).tolist()
    return [None if name == "Forest" else count for name, count in zip(NAMES, counts, strict=True)]


def table_measures(results, awkward):
    return [
        ["AUC", *with_best(means(results, "auc"))],
        ["Brier score (lower is better)", *with_best(means(results, "brier"), min)],
        ["Tasks over 2 points behind the forest", *with_best(behind_the_forest(results), min, 0)],
        ["The same, of the awkward tables", *with_best(behind_the_forest(awkward), min, 0)],
    ]


def beside_peers(scores):
    *peers, ours = scores
    best = int(np.argmax(peers))
    return f"{ours:.1f}", f"{peers[NAMES.index('Forest')]:.1f}", f"{peers[best]:.1f}, {NAMES[best]}"


def costs(title, results):
    sizes = [f"{size:.0f}" if size else "" for size in means(results, "size")]
    seconds = [f"{value:.1f}" for value in means(results, "seconds")]
    return [[f"Size, {title}", *sizes], [f"Seconds, {title}", *seconds]]


def main():
    options, results = arguments(__doc__).parse_args(), {}
    slow = [method for method in METHODS if method.name in SLOW]
    quick = [method for method in METHODS if method not in slow]
    for suite in SUITES:
        results[suite] = run(quick, suite_cases(suite), options.data, options.jobs)
        if suite in MAIN:
            chosen = cases(suite, [0] if suite == "shifts" else SEEDS)
            results[suite] |= run(slow, chosen, options.data, options.jobs)
    scores = {suite: [title, *with_best(means(results[suite]))] for suite, title in SUITES.items()}
    publish("suites", ["Suite", *NAMES], scores.values())
    measures = table_measures(results["tables"], results["awkward"])
    publish("measures", ["On the raw tables", *NAMES], measures)
    rows = [
        [family, *beside_peers(means(results[suite], family=family))]
        for suite in MAIN
        for family in sorted({case.family for case in results[suite]["dasf"]})
    ]
    publish("families", ["Family", "dasf", "Forest", "Best peer"], rows)
    sizes = costs("raw tables", results["tables"]) + costs("real shifts", results["shifts"])
    typical = [*[""] * (len(NAMES) - 1), f"{mean(results['tables']['dasf'], 'typical'):.0f}"]
    publish("costs", ["", *NAMES], [*sizes, ["Typical landmarks, raw tables, %", *typical]])

    shown = [
        0,
        *(1 + NAMES.index(name) for name in NAMES if name not in ("OT mapping", "Subspace")),
    ]
    measures = [[f"&emsp;{title}", *cells] for title, *cells in measures[:-1]]
    header, *rows = [["", *NAMES], scores["tables"], *measures, *map(scores.get, list(MAIN)[1:])]
    pick = lambda row: [row[at] for at in shown]  # noqa: E731
    publish("headline", pick(header), [*map(pick, rows), pick(scores["no-shift"])])

    svm = METHODS[NAMES.index("SVM")]
    moons = run([svm, OURS], moons_cases(ANGLES), None, options.jobs)
    rows = [
        [name, *(f"{mean(each, name=str(angle)):.1f}" for angle in ANGLES)]
        for name, each in moons.items()
    ]
    publish("moons", ["Degrees", *map(str, ANGLES)], rows)


if __name__ == "__main__":
    main()
