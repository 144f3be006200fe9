"""The default beside the tuned SVM and skada's adapters, on every suite."""

import time
from functools import partial

import numpy as np

from benchmarks.cache import cached
from benchmarks.peers import PEERS
from benchmarks.run import arguments, mean, run
from benchmarks.suite import SHIFTS, cases, moons_cases, suite_mean
from benchmarks.tables import publish
from dasf import AutoDASFClassifier

PAGE = "docs/benchmarks.md"
SEEDS = (0, 1, 2)
DEFAULT = partial(AutoDASFClassifier, random_state=0)
METHODS = {**PEERS, "auto": DEFAULT}
NAMES = ["SVM", "CORAL", "Linear OT", "OT mapping", "Subspace", "dasf"]
SUITES = {
    "shifts": "31 real shifts",
    "no-shift": "No shift",
    "proportions": "Only class proportions shift",
    "concepts": "Pascal VOC concepts",
}
# Checks on the others, with one seed.
FURTHER = {"unseen": "17 unseen pairs", "both": "Real shifts with new proportions"}
ANGLES = (20, 30, 40, 50, 70, 90, -50)


def with_best(values):
    """One decimal each, and the highest in bold."""
    texts = [f"{value:.1f}" for value in values]
    return [f"**{text}**" if text == f"{max(values):.1f}" else text for text in texts]


def with_spread(results):
    """Each method's mean over seeds, and the standard deviation between seeds."""
    by_seed = np.array([[mean(each, seed=seed) for seed in SEEDS] for each in results])
    spreads = by_seed.std(axis=1, ddof=1)
    return [f"{m} ± {s:.1f}" for m, s in zip(with_best(by_seed.mean(axis=1)), spreads, strict=True)]


def wall_seconds(case, data):
    """The default's elapsed time with two jobs."""
    task = case.load(data)
    start = time.perf_counter()
    DEFAULT(n_jobs=2).fit(task.X_source, task.y_source, X_target=task.X_target)
    return time.perf_counter() - start


def publish_families(real):
    """Scores, sizes and times by family."""
    rows = [[name, *with_best([mean(each, family=name) for each in real])] for name in SHIFTS]
    gains = [[mean(each, family=f) - mean(real[0], family=f) for f in SHIFTS] for each in real[1:]]
    rows.append(["Worst family, against the SVM", "", *(f"{min(each):+.1f}" for each in gains)])
    losses = [sum(each[case].score < real[0][case].score - 1 for case in each) for each in real[1:]]
    rows.append([f"Runs of {len(real[0])} over a point below the SVM", "", *losses])
    publish(PAGE, "families", ["Family", *NAMES], rows)

    def cost(results, **where):
        return f"{mean(results, 'size', **where):.0f} / {mean(results, 'seconds', **where):.1f}"

    rows = [[name, *(cost(each, family=name) for each in real)] for name in SHIFTS]
    publish(PAGE, "costs", ["Family", *NAMES], [*rows, ["Mean", *map(cost, real)]])


def main():
    options = arguments(__doc__).parse_args()

    def measure(chosen, names=METHODS):
        return [run(name, METHODS[name], chosen, options.data, options.jobs) for name in names]

    results = {suite: measure(cases(suite, SEEDS)) for suite in SUITES}
    rows = [[title, *with_spread(results[suite])] for suite, title in SUITES.items()]
    for suite, title in FURTHER.items():
        rows.append([title, *with_best([mean(each) for each in measure(cases(suite, [0]))])])
    publish(PAGE, "suites", ["Suite", *NAMES], rows)
    publish_families(results["shifts"])

    rows = [[SUITES[suite], *with_best([mean(e) for e in results[suite]])] for suite in SUITES]
    sizes = [f"{mean(each, 'size'):.0f}" for each in results["shifts"]]
    publish("README.md", "headline", ["", *NAMES], [*rows[:3], ["Model size on shifts", *sizes]])

    moons = measure(moons_cases(ANGLES), ["svc", "auto"])
    rows = [
        [name, *(f"{mean(each, name=str(angle)):.1f}" for angle in ANGLES)]
        for name, each in zip(["SVM", "dasf"], moons, strict=True)
    ]
    publish(PAGE, "moons", ["Degrees", *map(str, ANGLES)], rows)

    seconds = {
        case: cached("auto-wall", case, partial(wall_seconds, case, options.data))
        for case in cases("shifts", [0])
    }
    row = ["dasf, `n_jobs=2`", f"{suite_mean(seconds):.1f}", f"{max(seconds.values()):.1f}"]
    publish(PAGE, "wall", ["Elapsed seconds a task", "Mean", "Longest"], [row])


if __name__ == "__main__":
    main()
