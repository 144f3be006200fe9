"""Other people's methods, wrapped so that `benchmarks.run` can measure them.

Each is scikit-learn's `SVC`, tuned on the source, alone or behind one of skada's adapters.
"""

from functools import partial
from importlib import import_module

import numpy as np
from scipy import sparse
from sklearn import config_context
from sklearn.decomposition import TruncatedSVD
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from benchmarks.run import arguments, mean, run
from benchmarks.suite import cases
from dasf.core.rows import stack
from dasf.core.similarity import typical_distance

COSTS = (1, 10, 100)
GAMMAS = (0.25, 1, 4)  # over the median squared distance

# skada's adapters refuse sparse input, so text reaches them through an SVD of both domains.
TEXT_COMPONENTS = 200

# Subspace alignment's default keeps every direction, which only centres the domains, and fails
# when there are more columns than rows.
SUBSPACE_COMPONENTS = 100


def import_skada():
    """Import skada, and undo the change that it makes to scikit-learn's global configuration."""
    with config_context():
        return import_module("skada")


def tune(X, y):
    """The C and gamma with the best macro F-measure in 3-fold cross-validation."""
    distances = euclidean_distances(X, squared=True)
    folds = list(StratifiedKFold(3).split(distances, y))
    scores = {}
    for gamma in np.array(GAMMAS) / typical_distance(distances):
        kernel = np.exp(-gamma * distances)
        scores |= {(C, gamma): _validate(kernel, y, C, folds) for C in COSTS}
    return max(scores, key=scores.get)


class TunedSVC:
    """`SVC` with balanced classes, at a given `(C, gamma)` or else tuned on the source."""

    def __init__(self, setting=None):
        self.setting = setting

    def fit(self, X, y, X_target=None):
        self.C_, self.gamma_ = self.setting or tune(X, y)
        self.svc_ = _svc(self.C_).fit(rbf_kernel(X, gamma=self.gamma_), y)
        self.X_, self.n_landmarks_ = X, len(self.svc_.support_)
        return self

    def predict(self, X):
        return self.svc_.predict(rbf_kernel(X, self.X_, gamma=self.gamma_))


class Adapted:
    """`TunedSVC` on the source as the skada adapter of this name maps it.

    It is tuned before the mapping: tuning after it costs the adapters a point or two.
    """

    def __init__(self, adapter):
        self.adapter = getattr(import_skada(), adapter)()

    def fit(self, X, y, X_target):
        both = stack([X, X_target])
        self.reduce_ = dense_features(both)
        both = self.reduce_.transform(both)
        if "n_components" in self.adapter.get_params():
            size = min(SUBSPACE_COMPONENTS, both.shape[1], len(y), X_target.shape[0])
            self.adapter.set_params(n_components=size, random_state=0)
        domain = np.repeat([1, -2], [len(y), X_target.shape[0]])
        masked = np.concatenate([y, np.full(X_target.shape[0], -1)])
        mapped = self._map(both, masked, domain)
        self.svc_ = TunedSVC(tune(X, y)).fit(mapped[: len(y)], y)
        self.n_landmarks_ = self.svc_.n_landmarks_
        return self

    def _map(self, X, y, domain):
        # Linear OT's default ridge is lost in round-off when a covariance is singular.
        while True:
            try:
                return self.adapter.fit_transform(X, y, sample_domain=domain)
            except ValueError:
                ridge = self.adapter.get_params().get("reg")
                if not isinstance(ridge, float) or ridge >= 1:
                    raise
                self.adapter.set_params(reg=100 * ridge)

    def predict(self, X):
        domain = np.full(X.shape[0], -2)
        mapped = self.adapter.transform(self.reduce_.transform(X), sample_domain=domain)
        return self.svc_.predict(mapped)


def dense_features(X):
    """A fitted transformer that turns rows like `X` into ones that skada accepts."""
    if sparse.issparse(X):
        return TruncatedSVD(TEXT_COMPONENTS, random_state=0).fit(X)
    return FunctionTransformer().fit(X)


# The keys are also the groups in the cache.
PEERS = {
    "svc": TunedSVC,
    "coral": partial(Adapted, "CORALAdapter"),
    "linear-ot": partial(Adapted, "LinearOTMappingAdapter"),
    "ot-mapping": partial(Adapted, "OTMappingAdapter"),
    "subspace": partial(Adapted, "SubspaceAlignmentAdapter"),
}


def _svc(C):
    return SVC(C=C, kernel="precomputed", class_weight="balanced")


def _validate(kernel, y, C, folds):
    scores = []
    for train, test in folds:
        svc = _svc(C).fit(kernel[np.ix_(train, train)], y[train])
        predicted = svc.predict(kernel[np.ix_(test, train)])
        scores.append(f1_score(y[test], predicted, average="macro"))
    return np.mean(scores)


def main():
    options = arguments("Score the peers on every suite, for seeds 0 to 2.").parse_args()
    for name, make in PEERS.items():
        for suite in ("shifts", "no-shift", "proportions", "concepts"):
            results = run(name, make, cases(suite, range(3)), options.data, options.jobs)
            print(f"{name:12}{suite:12}{mean(results):6.1f}{mean(results, 'size'):6.0f}")


if __name__ == "__main__":
    main()
