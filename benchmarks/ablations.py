"""The default with one step removed, changed or added."""

from contextlib import ExitStack, contextmanager
from dataclasses import astuple, replace
from functools import partial
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from benchmarks.cache import cached
from benchmarks.run import arguments
from benchmarks.sharing import sharing_slow_steps
from benchmarks.shifts import DEFAULT
from benchmarks.suite import cases, moons_cases, suite_mean
from benchmarks.tables import publish
from dasf import DASFClassifier
from dasf.auto import (
    candidates,
    distil,
    graph,
    method,
    projection,
    ridge,
    self_training,
    shift,
    source_only,
)
from dasf.auto.training_set import make_training_set

SEED = 2
PAIRS_PER_CLASS = 100


def setting(module, **values):
    """A variant that gives some of a module's names other values."""
    return partial(patch.multiple, module, **values)


def trusting(trust):
    measure = shift.measure_shift
    return setting(shift, measure_shift=lambda *given: replace(measure(*given), trust=trust))


def without_source_rows(domains, beliefs, weights, _, source_beliefs):
    return make_training_set(domains, beliefs, weights, 1.0, source_beliefs)


@contextmanager
def with_algorithm_1():
    """Offer DASF's own labels as one more candidate."""
    propose = candidates.propose

    def more(batch, distances, name, mixture):
        found, n = propose(batch, distances, name, mixture), batch.n_source
        if name != ("given", 2.0):
            return found
        model = DASFClassifier(class_weight="balanced", fit_intercept=True, random_state=0)
        model.fit(batch.X[:n], batch.y_source, X_target=batch.X[n:])
        beliefs, K = model.predict_proba(batch.X[n:]), ridge.kernel(distances, name[1])
        root = ridge.inverse_root(K[n:, n:], ridge.RIDGE * ridge.variance(K[n:, n:]))
        score = candidates._validation_score(K[:n, n:], root, batch, beliefs.argmax(axis=1))
        return [*found, candidates.Candidate(name, beliefs, score)]

    with patch.object(candidates, "propose", more):
        yield


def match_within_classes(domains, phi, training):
    """Source and target rows, paired by minimum-cost matching in the projection space `phi`."""
    target = training.take(training.rows >= domains.n_source)
    pairs = []
    for code in np.unique(target.labels):
        ours = np.flatnonzero(domains.y_source == code)[:PAIRS_PER_CLASS]
        theirs = target.rows[target.labels == code][:PAIRS_PER_CLASS] - domains.n_source
        costs = cdist(phi(domains.X_source[ours]), phi(domains.X_target[theirs]))
        left, right = linear_sum_assignment(costs)
        pairs.append([ours[left], theirs[right]])
    return np.hstack(pairs)


@contextmanager
def with_pair_penalty():
    """Problem (3), with beta set so that the pair term equals lambda on average.

    Raising a column's penalty is the same as shrinking the column, which needs no other program.
    """
    features, model, state = distil._features, distil.LandmarkModel, {}

    def shrunk(phi, domains, training):
        if not state:  # the first call has all candidates
            state["pairs"] = match_within_classes(domains, phi, training)
        source, target = state["pairs"]
        gaps = np.abs(phi(domains.X_source[source]) - phi(domains.X_target[target]))
        state["factors"] = 1 + gaps.mean(axis=0) / state.setdefault("unit", gaps.mean())
        return features(phi, domains, training) / np.r_[1, state["factors"]].astype("f")

    def restored(phi, coef, *rest):
        return model(phi, coef / state["factors"], *rest)

    with patch.multiple(distil, _features=shrunk, LandmarkModel=restored):
        yield


# These change only the adapted labels, which a fit that does not trust adaptation never makes.
ADAPTING = {
    "No view as given": setting(candidates, VIEWS=("centred", "whitened")),
    "No centred view": setting(candidates, VIEWS=("given", "whitened")),
    "No whitened view": setting(candidates, VIEWS=("given", "centred")),
    "Only the wide kernel": setting(candidates, SHARPNESSES=(0.5,)),
    "Only the narrow kernel": setting(candidates, SHARPNESSES=(2.0,)),
    "No self-training": setting(self_training, SHARES=()),
    "Only the first bet on proportions": setting(candidates, PRIORS=candidates.PRIORS[:1]),
    "No reverse validation: equal weights": setting(candidates, SCORE_STEP=np.inf),
    "The best candidate alone": setting(candidates, SCORE_STEP=1e-9),
    "No smoothing": setting(graph, smooth=lambda _, beliefs: beliefs),
    "Added: Algorithm 1 as a candidate": with_algorithm_1,
}
VARIANTS = {
    "The default": ExitStack,
    "No test for shift: always adapt": trusting(1.0),
    "Never adapt": trusting(0.0),
    "No estimate of proportions": setting(source_only, estimate_proportions=lambda _, p: p),
    **ADAPTING,
    "No source rows in the program": setting(method, make_training_set=without_source_rows),
    "One lambda, 0.025": setting(distil, PENALTIES=(0.025,)),
    "A fixed, wide final Gaussian": setting(projection, SHARPEST=1.0),
    "No relaxed refit": setting(distil, RELAXATION=1.0),
    "Added: the pair penalty": with_pair_penalty,
}


def measure(case, data):
    """Each variant's score and size."""
    task, found, still = case.load(data), {}, False
    with sharing_slow_steps():
        for name, variant in VARIANTS.items():
            if still and name in ADAPTING:
                found[name] = found["The default"]
                continue
            with variant():
                model = DEFAULT().fit(task.X_source, task.y_source, X_target=task.X_target)
            found[name] = task.score(model.predict(task.X_test)), model.n_landmarks_
            still |= name == "The default" and model.adaptation_.trust == 0
    return found


def main():
    options = arguments(__doc__).parse_args()
    suites = [cases(suite, [SEED]) for suite in ("shifts", "no-shift", "proportions")]
    suites.append(moons_cases([50, -50], draws=4))
    chosen = [case for suite in suites for case in suite]
    found = Parallel(options.jobs)(
        delayed(cached)("ablations", astuple(case), partial(measure, case, options.data))
        for case in chosen
    )
    results, rows = dict(zip(chosen, found, strict=True)), []
    for name in VARIANTS:
        scores = [suite_mean({case: results[case][name][0] for case in each}) for each in suites]
        size = suite_mean({case: results[case][name][1] for case in suites[0]})
        rows.append([name, f"{scores[0]:.1f}", f"{size:.0f}", *(f"{s:.1f}" for s in scores[1:])])
    header = ["Change", "Real shifts", "Landmarks", "No shift", "Proportions", "Moons at ±50°"]
    publish("docs/default.md", "ablations", header, rows)


if __name__ == "__main__":
    main()
