"""What a few target labels add, drawn at random or chosen by `dasf.suggest`."""

from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier

from benchmarks.cache import cached
from benchmarks.peers import TunedSVC
from benchmarks.run import arguments
from benchmarks.sharing import sharing_slow_steps
from benchmarks.shifts import DEFAULT, MAIN, SEEDS, with_best
from benchmarks.suite import cases, moons_cases, suite_mean
from benchmarks.tables import publish
from dasf import suggest
from dasf.core.rows import stack
from dasf.datasets import make_rotated_moons

COUNTS = (0, 5, 10, 20, 50)
SUGGESTED = (10, 20)
LINES = {"ours": "dasf", "forest": "forest", "svm": "SVM"}


def fit_default(task, truth, rows):
    """The default, told the `truth` of these target `rows` only."""
    known = np.full(task.X_target.shape[0], np.nan)
    known[rows] = truth[rows]
    return DEFAULT().fit(task.X_source, task.y_source, X_target=task.X_target, y_target=known)


def peer_predictions(task, rows):
    """A forest that counts each label five times, and the tuned SVM. Both have the source too."""
    X, y = stack([task.X_source, task.X_target[rows]]), np.r_[task.y_source, task.y_test[rows]]
    weights = np.r_[np.ones(len(task.y_source)), np.full(len(rows), 5.0)]
    forest = RandomForestClassifier(
        200, class_weight="balanced", min_samples_leaf=3, random_state=0
    )
    models = {"forest": forest.fit(X, y, weights), "svm": TunedSVC().fit(X, y)}
    return {name: model.predict(task.X_test) for name, model in models.items()}


def our_predictions(task, rows):
    return {"ours": fit_default(task, task.y_test, rows).predict(task.X_test)}


def measure_counts(predict, case, data):
    """Each method's score at each count, on the rows that were not labelled."""
    task, scores = case.load(data), {}
    order = np.random.default_rng(case.seed).permutation(task.X_target.shape[0])
    with sharing_slow_steps():
        for count in COUNTS:
            rest = np.setdiff1d(np.arange(len(task.y_test)), order[:count])
            for name, labels in predict(task, order[:count]).items():
                scores[f"{name} {count}"] = task.score(labels, rest)
    return scores


def measure_suggestions(case, data):
    """Each choice is scored on the rows that none labelled, so taking hard rows earns nothing."""
    task, scores = case.load(data), {}
    with sharing_slow_steps():
        model, n_rows = fit_default(task, task.y_test, []), task.X_target.shape[0]
        for count in SUGGESTED:
            choices = [suggest(model, task.X_target, count=count, random_state=0)]
            choices += [np.random.default_rng(draw).permutation(n_rows)[:count] for draw in (0, 1)]
            rest = np.setdiff1d(np.arange(len(task.y_test)), choices)
            labels = (our_predictions(task, rows)["ours"] for rows in choices)
            suggested, *random = (task.score(each, rest) for each in labels)
            scores |= {f"suggested {count}": suggested, f"random {count}": np.mean(random)}
    return scores


def measure_moons(case):
    """Accuracy with no labels, and with ten random ones."""
    task, rng = case.load(), np.random.default_rng(case.seed)
    truth = make_rotated_moons(float(case.name), random_state=case.seed).y_target
    models = (fit_default(task, truth, rng.permutation(len(truth))[:n]) for n in (0, 10))
    return [task.score(model.predict(task.X_test)) for model in models]


def suite_means(group, measure, chosen, options):
    found = Parallel(options.jobs)(
        delayed(cached)(group, astuple(case), partial(measure, case, options.data))
        for case in chosen
    )
    return {
        key: suite_mean({case: each[key] for case, each in zip(chosen, found, strict=True)})
        for key in found[0]
    }


def main():
    options, rows = arguments(__doc__).parse_args(), []
    for suite in ("tables", "shifts"):
        chosen = cases(suite, SEEDS)
        means = suite_means("labels", partial(measure_counts, our_predictions), chosen, options)
        peers = partial(measure_counts, peer_predictions)
        means |= suite_means("labels-peers", peers, chosen, options)
        columns = [with_best([means[f"{name} {n}"] for name in LINES]) for n in COUNTS]
        titles = [f"{MAIN[suite]}: {title}" for title in LINES.values()]
        rows += zip(titles, *columns, strict=True)
    publish("labels", ["Target labels", *map(str, COUNTS)], rows)
    means = suite_means("suggestions", measure_suggestions, cases("shifts", [0]), options)
    rows = [[n, *with_best([means[f"random {n}"], means[f"suggested {n}"]])] for n in SUGGESTED]
    publish("suggest", ["Labels", "Random", "Suggested"], rows)

    draws = moons_cases([90], draws=20)
    moons = np.array([cached("labels", astuple(c), partial(measure_moons, c)) for c in draws])
    rows = [
        [count, *(f"{summary(column):.1f}" for summary in (np.mean, np.median, np.min))]
        for count, column in zip((0, 10), moons.T, strict=True)
    ]
    publish("labelled-moons", ["Labels", "Mean accuracy", "Median", "Worst"], rows)


if __name__ == "__main__":
    main()
