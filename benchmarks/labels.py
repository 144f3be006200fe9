"""What a few target labels add, drawn at random or chosen by `dasf.suggest`."""

from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from benchmarks.cache import cached
from benchmarks.peers import TunedSVC, tune
from benchmarks.run import ESTIMATORS, arguments
from benchmarks.sharing import sharing_slow_steps
from benchmarks.shifts import DEFAULT, with_best
from benchmarks.suite import cases, moons_cases, suite_mean
from benchmarks.tables import ROOT, publish
from dasf import suggest
from dasf.core.rows import stack
from dasf.datasets import make_rotated_moons

PAGE = "docs/more-data.md"
COUNTS = (0, 5, 10, 20, 50)
SUGGESTED = (10, 20)
CODE = (*ESTIMATORS, "benchmarks/labels.py", "benchmarks/peers.py", "benchmarks/suite.py")
LINES = {"ours": "dasf", "pooled": "SVM on source and labels", "alone": "SVM on labels alone"}


def fit_default(task, truth, rows):
    """The default, told the `truth` of these target `rows` only."""
    known = np.full(task.X_target.shape[0], np.nan)
    known[rows] = truth[rows]
    return DEFAULT().fit(task.X_source, task.y_source, X_target=task.X_target, y_target=known)


def svm_predictions(task, rows, setting):
    """The SVM on the source and the labels, and on the labels alone (too few to tune on)."""
    X, y = task.X_target[rows], task.y_test[rows]
    pooled = TunedSVC().fit(stack([task.X_source, X]), np.r_[task.y_source, y])
    found = {"pooled": pooled.predict(task.X_test)}
    if len(set(y)) > 1:
        found["alone"] = TunedSVC(setting).fit(X, y).predict(task.X_test)
    elif len(y):
        found["alone"] = np.full(len(task.y_test), y[0])
    return found


def measure(case, data):
    """Each method's score at each count, on the rows that were not labelled."""
    with sharing_slow_steps():
        return measure_counts(case.load(data), case.seed)


def measure_counts(task, seed):
    scores = {}
    order = np.random.default_rng(seed).permutation(task.X_target.shape[0])
    setting, everything = tune(task.X_source, task.y_source), np.arange(len(task.y_test))
    models = {count: fit_default(task, task.y_test, order[:count]) for count in COUNTS}
    for count, model in models.items():
        rest = np.setdiff1d(everything, order[:count])
        found = {
            "ours": model.predict(task.X_test),
            **svm_predictions(task, order[:count], setting),
        }
        scores |= {f"{name} {count}": task.score(labels, rest) for name, labels in found.items()}
    return scores | measure_suggestions(task, models[0])


def measure_suggestions(task, model):
    """Each choice is scored on the rows that none labelled, so taking hard rows earns nothing."""
    scores, n_rows = {}, task.X_target.shape[0]
    for count in SUGGESTED:
        choices = [suggest(model, task.X_target, count=count, random_state=0)]
        choices += [np.random.default_rng(draw).permutation(n_rows)[:count] for draw in range(2)]
        rest = np.setdiff1d(np.arange(len(task.y_test)), choices)
        models = (fit_default(task, task.y_test, rows) for rows in choices)
        suggested, *random = (task.score(each.predict(task.X_test), rest) for each in models)
        scores |= {f"suggested {count}": suggested, f"random {count}": np.mean(random)}
    return scores


def measure_moons(case):
    """Accuracy with no labels, and with ten random ones."""
    task, rng = case.load(), np.random.default_rng(case.seed)
    truth = make_rotated_moons(float(case.name), random_state=case.seed).y_target
    models = (fit_default(task, truth, rng.permutation(len(truth))[:n]) for n in (0, 10))
    return [task.score(model.predict(task.X_test)) for model in models]


def plot(means):
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    for (name, title), marker in zip(LINES.items(), "os^", strict=True):
        counts = [count for count in COUNTS if f"{name} {count}" in means]
        axes.plot(counts, [means[f"{name} {n}"] for n in counts], marker=marker, label=title)
    axes.set(xlabel="Target labels", ylabel="Macro F-measure", xticks=COUNTS)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    figure.savefig(ROOT / "docs/images/labels.png", dpi=110)


def main():
    options = arguments(__doc__).parse_args()
    chosen = cases("shifts", [0])
    found = Parallel(options.jobs)(
        delayed(cached)("labels", astuple(case), partial(measure, case, options.data), CODE)
        for case in chosen
    )
    means = {
        key: suite_mean({case: each[key] for case, each in zip(chosen, found, strict=True)})
        for key in found[0]
    }
    rows = [
        [title, *(f"{means[key]:.1f}" if (key := f"{name} {n}") in means else "" for n in COUNTS)]
        for name, title in LINES.items()
    ]
    publish(PAGE, "labels", ["Target labels", *map(str, COUNTS)], rows)
    plot(means)
    rows = [[n, *with_best([means[f"random {n}"], means[f"suggested {n}"]])] for n in SUGGESTED]
    publish(PAGE, "suggest", ["Labels", "Random", "Suggested"], rows)

    draws = moons_cases([90], draws=20)
    moons = np.array([cached("labels", astuple(c), partial(measure_moons, c), CODE) for c in draws])
    rows = [
        [count, *(f"{summary(column):.1f}" for summary in (np.mean, np.median, np.min))]
        for count, column in zip((0, 10), moons.T, strict=True)
    ]
    publish(PAGE, "moons", ["Labels", "Mean accuracy", "Median", "Worst"], rows)


if __name__ == "__main__":
    main()
