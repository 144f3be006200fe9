"""False and true alarms of `predict --fail-on-drift`."""

import warnings
from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed

import dasf
from benchmarks import raw
from benchmarks.cache import cached
from benchmarks.run import arguments
from benchmarks.suite import GIVEN_ROWS, cases
from benchmarks.tables import publish
from dasf.encode.drift import DriftTally
from dasf.workflow.status import status_of

SIZES, FILES = (1, 10, 100, 1000), 20


def drift(case, data):
    """The share of files that drift. Half of the target is fitted, and files are of the rest."""
    source, whole = (
        raw.read(data, case.suite, case.family, name, 2 * GIVEN_ROWS, 0)
        for name in case.name.split(">")
    )
    source, rng = source[:GIVEN_ROWS], np.random.default_rng(0)
    target, fresh = whole[: len(whole) // 2], whole[len(whole) // 2 :]
    with warnings.catch_warnings(action="ignore"):
        model = dasf.fit(source, target, label="label", jobs=1).model.predictor
    columns = model.inputs.columns
    numbers = [column.name for column in columns if column.kind == "number"]
    name = max(numbers, key=lambda name: target[name].nunique())
    cells = fresh[name].replace("", np.nan).astype(float)
    kinds = fresh, fresh.assign(**{name: 10 * cells}), fresh.assign(**{name: -5000.0}), source

    def warned(rows, size):
        files = (rows.take(rng.permutation(len(rows))[:size]) for _ in range(FILES))
        each = map(model.predict, files)
        return np.mean([status_of(model, p.outlook, DriftTally.of(p)).drifted for p in each])

    marked = np.mean(model.predict(model.inputs.read(fresh)).unfamiliarity > 0)
    return [
        [warned(rows, size) for size in SIZES] for rows in map(model.inputs.read, kinds)
    ], marked


def each(measure, suite, options):
    return Parallel(options.jobs)(
        delayed(cached)(measure.__name__, astuple(case), partial(measure, case, options.data))
        for case in cases(suite, [0])
    )


def main():
    options = arguments(__doc__).parse_args()
    shares, marked = zip(
        *each(drift, "tables", options), *each(drift, "cells", options), strict=True
    )
    titles = "Fresh rows of the target", "One column times 10", "One column -5000", "Source rows"
    means = 100 * np.mean(shares, axis=0)
    rows = [[title, *(f"{x:.1f}" for x in row)] for title, row in zip(titles, means, strict=True)]
    rows.append(["Fresh rows marked unfamiliar", f"{100 * np.mean(marked):.1f}", "", "", ""])
    publish("drift", ["Rows in a file", *(f"{size:,}" for size in SIZES)], rows)


if __name__ == "__main__":
    main()
