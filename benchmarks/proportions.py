"""What the target's true class proportions add."""

from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks.cache import cached
from benchmarks.run import arguments, mean, run
from benchmarks.shifts import DEFAULT, OURS, SEEDS, SUITES
from benchmarks.suite import cases, suite_mean
from benchmarks.tables import publish


def measure(case, data):
    task = case.load(data)
    classes, truth = np.unique(task.y_source), task.y_test[: task.X_target.shape[0]]
    counts = np.sum(truth[:, None] == classes, axis=0)
    model = DEFAULT(class_proportions=dict(zip(classes, counts / counts.sum(), strict=True)))
    model.fit(task.X_source, task.y_source, X_target=task.X_target)
    return task.score(model.predict(task.X_test))


def main():
    options, rows = arguments(__doc__).parse_args(), []
    for suite in ("tables", "both"):
        chosen = cases(suite, SEEDS)
        scores = Parallel(options.jobs)(
            delayed(cached)("proportions", astuple(c), partial(measure, c, options.data))
            for c in chosen
        )
        without = mean(run([OURS], chosen, options.data, options.jobs)[OURS.name])
        given = suite_mean(dict(zip(chosen, scores, strict=True)))
        rows.append([SUITES[suite], f"{without:.1f}", f"{given:.1f}"])
    publish("proportions", ["Tasks", "Not given", "Given"], rows)


if __name__ == "__main__":
    main()
