"""How often an audit's intervals cover the truth, and how often it names the better model."""

from dataclasses import astuple
from functools import partial

import numpy as np
from benchsubsets.cache import cached
from benchsubsets.run import arguments
from benchsubsets.shifts import DEFAULT, MAIN, SEEDS
from benchsubsets.suite import cases
from benchsubsets.tables import publish
from joblib import Parallel, delayed

from dasf.core.sampling import Strata, Stratum, draw

COUNTS, DRAWS = (20, 40, 100), 200

# Models differ if their accuracies are this far apart.
APART = 0.05


def outcomes(case, data):
    """For each target row: whether the models disagree, and whether each is right."""
    task = case.load(data)
    model = DEFAULT().fit(task.X_source, task.y_source, X_target=task.X_target)
    ours, theirs = model.predict(task.X_target), model.adaptation_.source_only_labels
    truth = task.y_test[: len(ours)]
    return np.array([ours != theirs, ours == truth, theirs == truth]).tolist()


def simulate(disagrees, ours, theirs, count):
    """The true gain, and the means over many draws of what the table shows."""
    rng, strata = np.random.default_rng(0), (disagrees, ~disagrees)
    counts = Strata(*(Stratum(int(rows.sum())) for rows in strata)).allocate(count)
    accuracy, gain, found = ours.mean(), round(ours.mean() - theirs.mean(), 12), []
    better, worse = ("better", "worse")[:: 1 if gain > 0 else -1]
    for _ in range(DRAWS):
        drawn = np.isin(np.arange(len(ours)), draw(disagrees, counts, rng))
        subsets = True, drawn, drawn & ours, drawn & theirs
        audit = Strata(*(Stratum(*(int(np.sum(rows & m)) for m in subsets)) for rows in strata))
        intervals, choice = (audit.accuracy(), audit.gain()), audit.finding()
        pairs = zip(intervals, (accuracy, gain), strict=True)
        covered = [one.low - 1e-9 <= truth <= one.high + 1e-9 for one, truth in pairs]
        widths = [one.high - one.low for one in intervals]
        found.append([*covered, *widths, choice == better, choice == worse])
    return [gain, *np.mean(found, axis=0)]


def main():
    options, rows = arguments(__doc__).parse_args(), []
    for suite, seeds, counts in (("tables", SEEDS, COUNTS), ("shifts", [0], [40])):
        runs = Parallel(options.jobs)(
            delayed(cached)("audit", astuple(case), partial(outcomes, case, options.data))
            for case in cases(suite, seeds)
        )
        for count in counts:
            jobs = (delayed(simulate)(*np.array(run), count) for run in runs)
            found = 100 * np.array(Parallel(options.jobs)(jobs))
            apart = found[np.abs(found[:, 0]) >= 100 * APART]
            cover = [f"{found[:, at].mean():.0f} ({found[:, at].min():.0f})" for at in (1, 2)]
            widths = [f"{found[:, at].mean():.0f}" for at in (3, 4)]
            named = f"{apart[:, 5].mean():.0f}", f"{apart[:, 6].mean():.1f}"
            rows.append([MAIN[suite], count, *cover, *widths, len(apart), *named])
    header = ["Tasks", "Labels", "Accuracy covered", "Gain covered", "Accuracy width", "Gain width"]
    publish("audit", [*header, "Runs apart", "Better named", "Worse named"], rows)


if __name__ == "__main__":
    main()
