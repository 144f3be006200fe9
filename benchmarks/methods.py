"""The paper's five methods, on the 31 real shifts."""

from functools import partial

from benchmarks.run import Method, arguments, mean, run
from benchmarks.shifts import SEEDS
from benchmarks.suite import SHIFTS, cases
from benchmarks.tables import publish
from dasf import DASFClassifier, SFClassifier
from dasf.baselines import DASVMClassifier, SVMClassifier, TSVMClassifier

PAGE = "docs/experiments.md"
BALANCED = {"class_weight": "balanced", "random_state": 0}


class SFOnTargetLandmarks(SFClassifier):
    """DASF's landmarks without its pairs and iterations."""

    def fit(self, X, y, X_target):
        self.landmarks = X_target
        return super().fit(X, y, X_target=X_target)


METHODS = {
    "svm": partial(SVMClassifier, **BALANCED),
    "sf": partial(SFClassifier, similarity="auto", **BALANCED),
    "tsvm": partial(TSVMClassifier, **BALANCED),
    "dasvm": partial(DASVMClassifier, **BALANCED),
    "dasf": partial(DASFClassifier, similarity="auto", **BALANCED),
    "sf-literal": partial(SFClassifier, **BALANCED),
    "dasf-literal": partial(DASFClassifier, **BALANCED),
    "sf-target": partial(SFOnTargetLandmarks, similarity="auto", **BALANCED),
}
NAMES = {
    "svm": "SVM",
    "sf": "SF",
    "tsvm": "T-SVM",
    "dasvm": "DASVM",
    "dasf": "DASF",
    "sf-literal": "SF, literal",
    "dasf-literal": "DASF, literal",
    "sf-target": "SF, target landmarks",
}
FIVE = list(METHODS)[:5]


def parse(description, *, data=True):
    """The shared options, and a way to leave methods out."""
    parser = arguments(description, data=data)
    parser.add_argument("--skip", nargs="+", default=[], choices=METHODS, help="methods to omit")
    return parser.parse_args()


def measure(methods, chosen, options):
    """Each method's results on the `chosen` cases, under the method's name in the tables."""
    data = getattr(options, "data", None)
    kept = [Method(NAMES[name], METHODS[name]) for name in methods if name not in options.skip]
    return run(kept, chosen, data, options.jobs)


def score_and_size(results, **where):
    return f"{mean(results, **where):.1f} ({mean(results, 'size', **where):.0f})"


def main():
    options = parse(__doc__)
    results = measure(METHODS, cases("shifts", SEEDS), options)
    unseen = measure(METHODS, cases("unseen", [0]), options)
    columns = results.values()
    rows = [[name, *(score_and_size(each, family=name) for each in columns)] for name in SHIFTS]
    rows.append(["**Mean**", *(f"**{score_and_size(each)}**" for each in columns)])
    rows.append(["17 other pairs", *map(score_and_size, unseen.values())])
    rows.append(["Seconds a task", *(f"{mean(each, 'seconds'):.1f}" for each in columns)])
    longest = [max(result.seconds for result in each.values()) for each in columns]
    rows.append(["Seconds, longest", *(f"{seconds:.1f}" for seconds in longest)])
    publish(PAGE, "shifts", ["Family", *results], rows)


if __name__ == "__main__":
    main()
