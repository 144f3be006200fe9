"""Several sources, weighed or pooled, with and without one whose labels are shuffled."""

from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks.cache import cached
from benchmarks.run import arguments
from benchmarks.shifts import DEFAULT, with_best
from benchmarks.suite import ARRAYS, GIVEN_ROWS, SHIFTS, Task, preprocessing, read_domain
from benchmarks.tables import publish

SOURCES, SOURCE_ROWS, TARGETS = 3, 500, 3
VARIANTS = ["Pooled", "Weighed", "Pooled, with shuffled", "Weighed, with shuffled"]


def domains_of(data, family):
    return sorted(path.stem for path in (data / ARRAYS / family).glob("*.npz"))


def measure(data, family, number):
    """Adapt to the family's domain `number` from the ones that follow it."""
    target, *others = np.roll(domains_of(data, family), -number)
    parts = [read_domain(data, family, name, SOURCE_ROWS, 0) for name in others[:SOURCES]]
    # The shuffled source is another draw of the first, so its rows look as good as any.
    X_shuffled, y_shuffled = read_domain(data, family, others[0], SOURCE_ROWS, 1)
    parts.append((X_shuffled, np.random.default_rng(0).permutation(y_shuffled)))
    parts.append(read_domain(data, family, target, GIVEN_ROWS, 0))
    ids = np.repeat([*range(1, len(parts)), -1], [len(y) for _, y in parts])
    X, y = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    sound = ids != len(parts) - 1
    X = preprocessing(family).fit(X[sound]).transform(X)
    task = Task(None, None, None, X[ids < 0], y[ids < 0])
    hidden, scores = np.where(ids < 0, y[0], y), []
    for rows in np.flatnonzero(sound), np.arange(len(y)):
        for domain in np.sign(ids), ids:
            model = DEFAULT().fit(X[rows], hidden[rows], sample_domain=domain[rows])
            scores.append(task.score(model.predict(task.X_test)))
    return scores


def main():
    options = arguments(__doc__).parse_args()
    families = [name for name in SHIFTS if len(domains_of(options.data, name)) >= 3]
    found = Parallel(options.jobs)(
        delayed(cached)("sources", (family, n), partial(measure, options.data, family, n))
        for family in families
        for n in range(TARGETS)
    )
    means = np.reshape(found, (len(families), TARGETS, -1)).mean(axis=1)
    rows = [
        [name, *with_best(scores[:2]), *with_best(scores[2:])]
        for name, scores in zip([*families, "Mean"], [*means, means.mean(axis=0)], strict=True)
    ]
    publish("sources", ["Family", *VARIANTS], rows)


if __name__ == "__main__":
    main()
