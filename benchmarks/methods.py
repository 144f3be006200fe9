"""The paper's five methods, on moons, image concepts and the real shifts."""

from functools import partial

from benchmarks.run import Method, arguments, mean, run
from benchmarks.shifts import SEEDS
from benchmarks.suite import SHIFTS, cases, moons_cases
from benchmarks.tables import publish
from dasf import DASFClassifier, SFClassifier
from dasf.baselines import DASVMClassifier, SVMClassifier, TSVMClassifier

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
ANGLES = (30, 70)


def measure(methods, chosen, options):
    """Each method's results on the `chosen` cases, under the method's name in the tables."""
    named = [Method(NAMES[name], METHODS[name]) for name in methods]
    return run(named, chosen, options.data, options.jobs)


def score_and_size(results, **where):
    return f"{mean(results, **where):.1f} ({mean(results, 'size', **where):.0f})"


def main():
    options = arguments(__doc__).parse_args()
    results = measure(METHODS, cases("shifts", SEEDS), options)
    unseen = measure(METHODS, cases("unseen", [0]), options)
    moons = measure(METHODS, moons_cases(ANGLES), options)
    concepts = measure(METHODS, cases("concepts", SEEDS), options)
    rows = [
        [
            name,
            *(score_and_size(moons[name], name=str(angle)) for angle in ANGLES),
            f"{mean(concepts[name]) / 100:.2f} ({mean(concepts[name], 'size'):.0f})",
            *map(score_and_size, (each, unseen[name])),
            f"{mean(each, 'seconds'):.1f}",
        ]
        for name, each in results.items()
    ]
    header = ["Method", *(f"Moons, {angle}°" for angle in ANGLES), "Concepts", "31 shifts"]
    publish("methods", [*header, "17 other pairs", "Seconds"], rows)
    five = [NAMES[method] for method in FIVE]
    rows = [[f, *(f"{mean(results[name], family=f):.1f}" for name in five)] for f in SHIFTS]
    publish("method-families", ["Family", *five], rows)


if __name__ == "__main__":
    main()
