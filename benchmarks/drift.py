"""False and true alarms of the warnings about drift, and about clusters that the source lacks."""

import warnings
from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed

from benchmarks import raw
from benchmarks.cache import cached
from benchmarks.run import ESTIMATORS, arguments
from benchmarks.shifts import MAIN
from benchmarks.suite import GIVEN_ROWS, cases
from benchmarks.tables import publish
from dasf import TableEncoder
from dasf.core.profile import Familiarity
from dasf.encode.drift import drift_warnings
from dasf.estimators.inputs import gather_domains
from dasf.estimators.profiling import make_profile

PAGE = "docs/drift.md"
SIZES, FILES = (1, 10, 100, 1000), 20
CODE = (*ESTIMATORS, "src/dasf/encode", "benchmarks/drift.py", "benchmarks/suite.py")


def profile_of(X, y, X_target):
    return make_profile(
        gather_domains(X, y, X_target, None, None, None)[0], np.random.default_rng(0)
    )


def drift(case, data):
    """The share of files that warn. Half of the target is fitted, and files are of the rest."""
    source, whole = (
        raw.read(data, case.suite, case.family, name, 2 * GIVEN_ROWS, 0)
        for name in case.name.split(">")
    )
    source, rng = source[:GIVEN_ROWS], np.random.default_rng(0)
    y, target, fresh = source.pop("label"), whole[: len(whole) // 2], whole[len(whole) // 2 :]
    with warnings.catch_warnings(action="ignore"):
        encoder = TableEncoder().fit(source, X_target=target)
    columns, encode = encoder.fitted_inputs().columns, encoder.transform
    profile = profile_of(encode(source), y, encode(target))
    numbers = [column.name for column in columns if column.kind == "number"]
    name = max(numbers, key=lambda name: target[name].nunique())
    cells = fresh[name].replace("", np.nan).astype(float)
    kinds = fresh, fresh.assign(**{name: 10 * cells}), fresh.assign(**{name: -5000.0}), source

    def warned(X, size):
        files = (X[rng.permutation(X.shape[0])[:size]] for _ in range(FILES))
        return np.mean(
            [bool(drift_warnings(columns, profile, profile.count(f), {}, {})) for f in files]
        )

    marked = np.mean(profile.familiarity(encode(fresh)) > 0)
    return [[warned(X, size) for size in SIZES] for X in map(encode, kinds)], marked


def clusters(case, data):
    """Whether a cluster is named; and for two classes taken from the source, whether each is."""
    task, found = case.load(data), []
    truth, classes = task.y_test[: task.X_target.shape[0]], np.unique(task.y_source)
    small = [c for c in classes if 10 <= np.sum(truth == c) < 0.4 * len(truth) and len(classes) > 2]
    for lost in (-1, *small[:2]):
        kept = task.y_source != lost
        profile = profile_of(task.X_source[kept], task.y_source[kept], task.X_target)
        new = profile.familiarity(task.X_target) == Familiarity.NEW_CLUSTER
        found.append(bool(new.any() if lost == -1 else new[truth == lost].mean() > 0.5))
    return found


def each(measure, suite, options):
    return Parallel(options.jobs)(
        delayed(cached)(measure.__name__, astuple(case), partial(measure, case, options.data), CODE)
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
    publish(PAGE, "drift", ["Rows in a file", *(f"{size:,}" for size in SIZES)], rows)
    rows = []
    for suite, title in (MAIN | {"no-shift": "No shift"}).items():
        found = each(clusters, suite, options)
        named, lost = [one[0] for one in found], [hit for one in found for hit in one[1:]]
        rows.append([title, f"{sum(named)} of {len(named)}", f"{sum(lost)} of {len(lost)}"])
    publish(PAGE, "clusters", ["Tasks", "A cluster is named", "A removed class is found"], rows)


if __name__ == "__main__":
    main()
