"""Spectra, beside PLS and beside PCA with a linear model.

Each peer's preprocessing and number of components are tuned by five folds of whole groups.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import savgol_filter
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LinearRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, scale

import dasf
from benchmarks import raw
from benchmarks.cache import cached
from benchmarks.regression import relative_error
from benchmarks.run import arguments
from benchmarks.shifts import SEEDS, with_best
from benchmarks.suite import GIVEN_ROWS
from benchmarks.tables import publish

COMPONENTS = (1, 2, 3, 4, 6, 8, 11, 15, 20)

# One domain stands for its two halves.
TASKS = {
    "olive_oil: macro F": ("awkward", ["odd_oils>even_oils", "even_oils>odd_oils"]),
    "nir_tablets, one instrument": ("regression", ["instrument1", "instrument2"]),
    "nir_tablets, another": ("regression", ["instrument1>instrument2", "instrument2>instrument1"]),
    "nir_corn, one instrument": ("awkward_regression", ["m5", "mp5"]),
    "nir_corn, another": ("awkward_regression", ["m5>mp5", "m5>mp6"]),
}


def preprocessed(X, snv=False, order=0):
    """By the standard normal variate, and a Savitzky-Golay derivative."""
    X = scale(X, axis=1) if snv else X
    return savgol_filter(X, 15, 2, deriv=order) if order else X


def tuned(steps, X, y, groups, scoring="neg_mean_squared_error"):
    grid = {
        "first__kw_args": [{"snv": snv, "order": n} for snv in (False, True) for n in range(3)],
        "components__n_components": COMPONENTS,
    }
    pipeline = Pipeline([("first", FunctionTransformer(preprocessed)), *steps])
    return GridSearchCV(pipeline, grid, scoring=scoring, cv=GroupKFold(5)).fit(X, y, groups=groups)


def measure(family, suite, pair, seed, data):
    frames = [raw.read(data, suite, family, name, GIVEN_ROWS, seed) for name in pair.split(">")]
    source, target = frames if len(frames) == 2 else (frames[0][::2], frames[0][1::2])
    X, X_target = (one.filter(regex=r"\d").to_numpy(float) for one in (source, target))
    groups, classes = source.get("group", np.arange(len(X))), suite == "awkward"
    y, truth = (one["label"].to_numpy(str if classes else float) for one in (source, target))
    Y, task = (pd.get_dummies(y), "classification") if classes else (y, "regression")
    linear = LinearDiscriminantAnalysis() if classes else LinearRegression()
    with warnings.catch_warnings(action="ignore"):
        pls = tuned([("components", PLSRegression(scale=False))], X, Y, groups).predict(X_target)
        steps = [("components", PCA(random_state=0)), ("linear", linear)]
        pca = tuned(steps, X, y, groups, *["accuracy"] * classes).predict(X_target)
        options = raw.options(family, source)
        run = dasf.fit(source, target.drop(columns="label"), task=task, jobs=1, **options)
    ours = run.predictions["prediction"].to_numpy()
    if not classes:
        return [relative_error(truth, own, slice(None)) for own in (pls, pca, ours)]
    found = Y.columns[pls.argmax(axis=1)], pca, ours
    return [100 * f1_score(truth, own, average="macro") for own in found]


def main():
    options, rows = arguments(__doc__).parse_args(), []
    for title, (suite, pairs) in TASKS.items():
        family = title.replace(":", ",").partition(",")[0]
        keys = [(family, suite, pair, seed) for pair in pairs for seed in SEEDS]
        runs = Parallel(options.jobs)(
            delayed(cached)("spectra", key, partial(measure, *key, options.data)) for key in keys
        )
        form = (max, 1) if suite == "awkward" else (min, 2)
        rows.append([title, *with_best(np.mean(runs, axis=0), *form)])
    publish("spectra", ["Relative error", "PLS", "PCA, then LDA or least squares", "dasf"], rows)


if __name__ == "__main__":
    main()
