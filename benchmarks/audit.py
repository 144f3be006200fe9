"""Whether an audit's intervals hold the truth, and whether a decision keeps its promise."""

import warnings
from collections import defaultdict
from dataclasses import astuple
from functools import partial

import numpy as np
from joblib import Parallel, delayed
from scipy import special
from scipy.stats import binom

import dasf
from benchmarks.cache import cached
from benchmarks.run import arguments
from benchmarks.suite import cases
from benchmarks.tables import publish
from dasf.core.head import Audited
from dasf.core.rule import for_precision, for_sensitivity
from dasf.core.sampling import Sample, chances, draw

COUNTS, DECIDED, DRAWS = (40, 100, 300), (100, 200), 200
PRECISION, SENSITIVITY = 0.9, 0.8
WHOLE = {"accuracy": "Accuracy", "macro_f": "Macro F", "auc": "AUC", "gain": "Gain"}
EACH = {"share": "Share", "sensitivity": "Sensitivity", "precision": "Precision"}


def exact_width(hits, count):
    """That of Clopper and Pearson's 90% interval."""
    high = special.betaincinv(hits + 1, count - hits, 0.95) if hits < count else 1
    return high - (special.betaincinv(hits, count - hits + 1, 0.05) if hits else 0)


def figures(head, sample, truth, ours):
    predicted = [ours.labels, ours.source_only.labels]
    found = head.audit(Audited(sample, truth[sample.rows], predicted, ours.uncertainty)).figures
    each = {(key, name): own[key] for name, own in found["classes"].items() for key in EACH}
    return {(key, None): found[key] for key in WHOLE} | each


def sheets(ours, groups, count, rng):
    head, predicted = ours.predictor.head, [ours.labels, ours.source_only.labels]
    interest, strata = head.design(predicted, ours.uncertainty)
    own = chances(interest, count)
    for rows in (draw(own, strata, rng) for _ in range(DRAWS)):
        yield Sample(rows, 1 / own[rows], groups[rows])


def audits(ours, truth, groups, rng):
    """How often each kind of interval holds, its width, and that of a random sample's exact one."""
    head, size, right = ours.predictor.head, len(truth), ours.labels == truth
    whole = figures(head, Sample.simple(size, size), truth, ours)
    for count in (count for count in COUNTS if count < size):
        for sample in sheets(ours, groups, count, rng):
            rows = rng.permutation(size)[:count]
            for (key, name), own in figures(head, sample, truth, ours).items():
                if (true := whole[key, name]["estimate"]) is None:
                    continue
                yield f"{key} {count} held", own["low"] - 1e-9 <= true <= own["high"] + 1e-9
                among = {"sensitivity": truth, "precision": ours.labels}.get(key)
                kept = rows if among is None else rows[among[rows].astype(str) == name]
                hits = truth[kept].astype(str) == name if key == "share" else right[kept]
                yield f"{key} {count} width", own["high"] - own["low"]
                yield f"{key} {count} exact", exact_width(int(hits.sum()), len(kept))


def plain_sequence(confidence, right):
    """Fixed-sequence testing, from the fewest labels that could pass."""
    order, least = np.argsort(-confidence), int(np.ceil(np.log(0.1) / np.log(PRECISION)))
    risks = binom.cdf(np.cumsum(~right[order]), np.arange(len(order)) + 1, 1 - PRECISION)
    passed = np.cumprod(risks[least - 1 :] <= 0.1).sum()
    return confidence[order][least + passed - 2] if passed else np.inf


def decisions(ours, truth, groups, rng):
    size, right, confidence = len(truth), ours.labels == truth, ours.confidence
    precisions = np.cumsum(right[np.argsort(-confidence)]) / np.arange(1, size + 1)
    classes = ours.predictor.head.classes
    rare = min((c for c in classes if c in truth), key=lambda c: np.sum(truth == c))
    inside, scores = truth == rare, ours.uncertainty[:, classes.tolist().index(rare)]
    for count in (count for count in DECIDED if count < size):
        yield (
            f"allowed {count}",
            (np.flatnonzero(precisions >= PRECISION).max(initial=-1) + 1) / size,
        )
        for sheet in sheets(ours, groups, count, rng):
            rows = rng.permutation(size)[:count]
            random = Sample(rows, np.full(count, size / count), groups[rows])
            thresholds = {
                name: for_precision(one, confidence[one.rows], right[one.rows], PRECISION)
                for name, one in (("sheet", sheet), ("random", random))
            }
            thresholds["plain"] = plain_sequence(confidence[rows], right[rows])
            for name, threshold in thresholds.items():
                accepted = confidence >= threshold
                yield f"{name} {count} accepted", accepted.mean()
                yield (
                    f"{name} {count} failed",
                    accepted.any() and right[accepted].mean() < PRECISION,
                )
            least = for_sensitivity(sheet, scores[sheet.rows], inside[sheet.rows], SENSITIVITY)[0]
            yield f"sensitivity {count} failed", np.mean(scores[inside] >= least) < SENSITIVITY


def measure(case, data):
    task, found, rng = case.load(data), defaultdict(list), np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        model = dasf.fit(*task.frames, jobs=1, **task.options).model.predictor
    target = model.inputs.read(task.frames[1])
    given = model.predict(target), task.y_test, model.inputs.groups_in([target.table])[0], rng
    for key, value in (*audits(*given), *decisions(*given)):
        found[key].append(value)
    return {key: float(np.mean(values)) for key, values in found.items()}


def main():
    options, chosen = arguments(__doc__).parse_args(), cases("tables", [0]) + cases("awkward", [0])
    results = Parallel(options.jobs)(
        delayed(cached)("audit", astuple(case), partial(measure, case, options.data))
        for case in chosen
    )

    def by_family(key):
        found = defaultdict(list)
        for case, own in zip(chosen, results, strict=True):
            found[case.family] += [own[key]] if key in own else []
        return 100 * np.array([np.mean(values) for values in found.values() if values])

    def held(key, count):
        own = by_family(f"{key} {count} held")
        return f"{own.mean():.0f} ({own.min():.0f})"

    def width(key, count):
        ours, exact = (by_family(f"{key} {count} {kind}").mean() for kind in ("width", "exact"))
        return f"{ours:.0f}" + f" ({exact:.0f})" * (key == "accuracy" or key in EACH)

    rows = [
        [title, *(cell(key, count) for cell in (held, width) for count in COUNTS)]
        for key, title in (WHOLE | EACH).items()
    ]
    publish("audit", ["", *(f"{t}, {n}" for t in ("Held", "Width") for n in COUNTS)], rows)

    def failed(name, count):
        own = by_family(f"{name} {count} failed")
        return f"{own.mean():.1f} ({own.max():.0f})"

    def accepted(name, count):
        ours, most = by_family(f"{name} {count} accepted"), by_family(f"allowed {count}")
        return f"{ours.mean() / most.mean():.2f}"

    titles = {
        "sheet": "An audit's sheet",
        "random": "Random labels",
        "plain": "Random, plain sequence",
    }
    rows = [
        [t, *(cell(name, n) for cell in (failed, accepted) for n in DECIDED)]
        for name, t in titles.items()
    ]
    rows.append(
        ["Sensitivity, an audit's sheet", *(failed("sensitivity", n) for n in DECIDED), "", ""]
    )
    publish("decide", ["", *(f"{t}, {n}" for t in ("Failed", "Accepted") for n in DECIDED)], rows)


if __name__ == "__main__":
    main()
