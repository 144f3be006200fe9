"""Tables of 15,000 rows, beside boosting. With no shift, a third of the source is the target."""

import time
import warnings
from functools import partial

import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from threadpoolctl import threadpool_limits

import dasf
from benchmarks import raw
from benchmarks.cache import cached
from benchmarks.run import arguments
from benchmarks.shifts import SEEDS
from benchmarks.suite import Task
from benchmarks.tables import publish

ROWS = 15_000
PAIRS = {"adult": ("men", "women"), "readmission": ("emergency", "referral")}

# The most that scikit-learn's boosting takes.
CATEGORIES = 255


def typed(source, codes):
    """A function from cells to the numbers and the categories that boosting takes."""
    numbers = source.replace("", None).apply(pd.to_numeric, errors="coerce")
    words = [c for c in source if c in codes or (numbers[c].isna() & (source[c] != "")).any()]
    known = {name: source[name].value_counts().index[:CATEGORIES] for name in words}

    def column(cells):
        if (own := known.get(cells.name)) is None:
            return pd.to_numeric(cells, errors="coerce")
        return cells.where(cells.isin(own)).astype(pd.CategoricalDtype(own))

    return lambda frame: pd.DataFrame({name: column(frame[name]) for name in source})


def measure(family, shifted, seed, data):
    source, target = (raw.read(data, "large", family, name, ROWS, seed) for name in PAIRS[family])
    if not shifted:
        source, target = source[len(source) // 3 :], source[: len(source) // 3]
    options = raw.options(family, source)
    X, cells = (
        source.drop(columns=["label", "group"], errors="ignore"),
        target.drop(columns="label"),
    )
    boosting = make_pipeline(
        FunctionTransformer(typed(X, options["categorical"])),
        HistGradientBoostingClassifier(class_weight="balanced", random_state=0),
    )
    fits = {
        "Boosting": partial(boosting.fit, X, source["label"]),
        "dasf": lambda: dasf.fit(source, cells, jobs=1, **options).model,
    }
    task, found = Task(None, None, None, None, target["label"].to_numpy()), {}
    for name, fit in fits.items():
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            start, model = time.process_time(), fit()
            found[name] = {"seconds": time.process_time() - start} | task.measures(model, cells)
    return found | {"size": model.n_landmarks_}


def main():
    options, rows = arguments(__doc__).parse_args(), []
    for key in ((family, shifted) for family in PAIRS for shifted in (True, False)):
        runs = Parallel(options.jobs)(
            delayed(cached)("large", (*key, seed), partial(measure, *key, seed, options.data))
            for seed in SEEDS
        )
        means = pd.json_normalize(runs).mean()
        figures = (
            f"{means[f'dasf.{name}']:.1f} ({means[f'Boosting.{name}']:.1f})"
            for name in ("score", "auc", "seconds")
        )
        rows.append([key[0] + ", no shift" * (not key[1]), *figures, f"{means['size']:.0f}"])
    publish("large", ["dasf (boosting)", "Macro F", "AUC", "Seconds", "Landmarks"], rows)


if __name__ == "__main__":
    main()
