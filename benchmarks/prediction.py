"""Rows predicted a second by the default and by the tuned `SVC`, on one core."""

import time
import timeit
from dataclasses import astuple
from functools import partial

from scipy.stats import gmean
from sklearn.svm import SVC

from benchmarks.cache import cached
from benchmarks.peers import tune
from benchmarks.run import arguments
from benchmarks.shifts import DEFAULT
from benchmarks.suite import SHIFTS, Case
from benchmarks.tables import publish
from dasf.utils.parallel import single_threaded


def measure(case, data):
    task = case.load(data)
    C, gamma = tune(task.X_source, task.y_source)
    svc = SVC(C=C, gamma=gamma, class_weight="balanced").fit(task.X_source, task.y_source)
    ours = DEFAULT().fit(task.X_source, task.y_source, X_target=task.X_target)
    with single_threaded():
        calls = (partial(model.predict, task.X_test) for model in (svc, ours))
        times = [timeit.repeat(call, timer=time.process_time, number=1, repeat=5) for call in calls]
    return [len(task.y_test) / min(each) for each in times]


def main():
    data, rows, ratios = arguments(__doc__).parse_args().data, [], []
    for family, pairs in SHIFTS.items():
        case = Case("shifts", family, pairs[0], 0)
        theirs, ours = cached("prediction", astuple(case), partial(measure, case, data))
        ratios.append(ours / theirs)
        rows.append([family, f"{theirs:,.0f}", f"{ours:,.0f}", f"{ratios[-1]:.0f}"])
    rows = [rows[ratios.index(end(ratios))] for end in (min, max)]
    rows.append(["Geometric mean", "", "", f"**{gmean(ratios):.0f}**"])
    publish("prediction", ["Family", "SVC", "dasf", "Ratio"], rows)


if __name__ == "__main__":
    main()
