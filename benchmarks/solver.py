"""The solver beside HiGHS, on one core: `python -m benchmarks.solver DATA`.

Features are Gaussian similarities, normalised per landmark and clipped to [-1, 1], and the labels
are the even classes against the odd. Times are CPU seconds, and every pair of objectives is
compared. The solver is charged for its whole call. Except in one row and in `linprog`, HiGHS is
not charged for loading its model.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from threadpoolctl import threadpool_limits

from benchmarks.cache import cached
from benchmarks.highs import DualForm, solve_primal_form
from benchmarks.suite import ARRAYS, Case, preprocessing, read_domain
from benchmarks.tables import publish
from dasf.solver import solve_hinge_l1

# One task from each family whose source has 1,000 rows.
TASKS = {
    "cytof": "p1_baseline_day1>p1_baseline_day2",
    "gas_drift": "batch6>batch9",
    "mushroom": "enlarging>tapering",
    "wine": "white>red",
    "mnist_usps": "mnist>usps",
    "msrc_voc": "voc2007>msrc",
    "office_caltech_surf": "caltech>webcam",
    "amazon_reviews": "books>kitchen",
    "newsgroups_rec_sci": "autos_crypt>hockey_space",
    "spam_mail_sms": "mail>sms",
}
# A table, images and text, for the slower comparisons.
FEW = ["cytof", "mnist_usps", "amazon_reviews"]
PENALTIES = [0.03, 0.01, 0.005]
PATH = [0.03, 0.02, 0.014, 0.01, 0.007, 0.005]
# HiGHS's interior-point method needs seconds, so it is tried where its simplex needs this many.
SLOW = 2.0

FIRST_CALL = """
import time
from dasf.solver import solve_hinge_l1
start = time.process_time()
solve_hinge_l1([[1.0], [-1.0]], [1, -1], 0.1)
print(time.process_time() - start)
"""


def similarities(X, landmarks, others):
    """The features of `X`; the scale and the normalisation also see the rows `others`."""
    distances = np.vstack([euclidean_distances(Z, landmarks, squared=True) for Z in (X, *others)])
    K = np.exp(-distances / distances.mean())
    return ((K[: X.shape[0]] - K.mean(axis=0)) / K.std(axis=0)).clip(-1, 1)


def square_problem(data, family):
    task = Case("shifts", family, TASKS[family], 0).load(data)
    features = similarities(task.X_source, task.X_source, [task.X_target])
    return features, np.where(task.y_source % 2, -1.0, 1.0)


def tall_problem(data, n_rows=10_000, n_landmarks=300):
    """Cells pooled from every cytometry sample."""
    domains = sorted(path.stem for path in (data / ARRAYS / "cytof").glob("*.npz"))
    parts = [read_domain(data, "cytof", domain, n_rows, 0) for domain in domains]
    X, y = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
    rows = np.random.default_rng(0).permutation(len(y))[:n_rows]
    X = preprocessing("cytof").fit_transform(X[rows])
    return similarities(X, X[:n_landmarks], []), np.where(y[rows] % 2, -1.0, 1.0)


def timed(prepare):
    """Time the call that `prepare` returns: the best of three, or of as many as start in 1 s."""
    times = []
    while len(times) < 3 and sum(times) < 1:
        call = prepare()
        start = time.process_time()
        value = call()
        times.append(time.process_time() - start)
    return min(times), value


def our_path(features, y, penalties):
    result = None
    for penalty in penalties:
        result = solve_hinge_l1(features, y, penalty, warm_start=result)
    return result


def their_path(form, penalties):
    return [form.solve(penalty) for penalty in penalties][-1]


def dual_form(features, y, penalties):
    """The time and objective of HiGHS's faster method."""
    best = timed(lambda: partial(their_path, DualForm(features, y), penalties))
    if len(penalties) == 1 and best[0] > SLOW:
        interior = partial(DualForm, features, y, solver="ipm", run_crossover="off")
        best = min(best, timed(lambda: partial(interior().solve, *penalties)))
    return best


def primal_form(features, y, penalties):
    return timed(lambda: partial(solve_primal_form, features, y, *penalties))


def race(name, problem, penalties, opponent=dual_form):
    """Solve for each of `penalties` in turn, both ways, and check the last objectives."""

    def measure():
        theirs, objective = opponent(*problem, penalties)
        ours, result = timed(lambda: partial(our_path, *problem, penalties))
        if abs(result.objective - objective) > 1e-6:
            raise RuntimeError(f"{name}: {result.objective} differs from HiGHS's {objective}")
        return {"ours": ours, "theirs": theirs}

    return cached("solver", (name, penalties, opponent.__name__), measure)


def summary(label, races):
    ratios = [one["theirs"] / one["ours"] for one in races]
    times = (geometric_mean(one[side] for one in races) for side in ("ours", "theirs"))
    return [
        label,
        *(f"{1000 * seconds:,.0f} ms" for seconds in times),
        f"{geometric_mean(ratios):.1f}",
        f"{min(ratios):.1f}",
    ]


def first_calls():
    """The seconds that a process's first call takes: with nothing on disk, then with the cache."""
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": folder}
        command = [sys.executable, "-c", FIRST_CALL]
        return [float(subprocess.check_output(command, env=environment)) for _ in range(2)]


def main(data):
    problems = {family: square_problem(data, family) for family in TASKS}
    our_path(*problems["wine"], [0.1])  # compilation is timed apart

    def races(families, penalties, opponent=dual_form):
        return [race(family, problems[family], penalties, opponent) for family in families]

    cold = {penalty: races(TASKS, [penalty]) for penalty in PENALTIES}
    tall = [race("tall", tall_problem(data), [penalty]) for penalty in PENALTIES]
    compiling, loading = cached("solver", "first calls", first_calls)
    rows = [
        summary("**Cold, lambda 0.03 to 0.005**", [one for part in cold.values() for one in part]),
        summary("Cold, 10,000 x 300, lambda 0.03 to 0.005", tall),
        summary("Warm path of six lambdas, 0.03 to 0.005", races(FEW, PATH)),
        summary("Cold, lambda 0.01, `linprog`'s primal form", races(TASKS, [0.01], primal_form)),
        ["First call after installing (compiles)", f"{compiling:.1f} s", "", "", ""],
        ["First call of a later process", f"{loading:.1f} s", "", "", ""],
    ]
    header = ["Case", "dasf", "HiGHS", "Ratio", "Lowest ratio"]
    publish("solver", header, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the suite's data folder")
    with threadpool_limits(1):
        main(parser.parse_args().data)
