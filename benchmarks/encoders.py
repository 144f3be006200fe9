"""Sentences, images and gene counts from their raw files, beside logistic regression."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import sparse
from sklearn.metrics import f1_score
from sklearn.preprocessing import normalize

import dasf
from benchmarks import raw
from benchmarks.cache import cached
from benchmarks.peers import SourceOnly
from benchmarks.run import arguments
from benchmarks.shifts import SEEDS, with_best
from benchmarks.suite import GIVEN_ROWS
from benchmarks.tables import publish

TEXT = {
    "airlines": ["usairways>virgin", "southwest>usairways"],
    "emotion": ["isear>reddit", "reddit>isear"],
    "intents": ["english>german", "english>turkish"],
    "news": ["bbc>ag", "ag>bbc"],
    "reviews": ["amazon>imdb", "imdb>yelp"],
    "spam": ["psy>eminem", "sms>katyperry"],
}
IMAGES = {
    "blood": ["jiangxi>cellavision", "cellavision>jiangxi"],
    "office": ["amazon>webcam", "webcam>caltech"],
    "pacs": ["photo>sketch", "photo>cartoon"],
}


def fit(*tables, **options):
    with warnings.catch_warnings(action="ignore"):
        return dasf.fit(*tables, jobs=1, **options)


def scores(run, names=("source_only", "model")):
    return [100 * run.summary["scores"][name]["macro_f"] for name in names]


def beside_logistic(run, domains, labels):
    """Logistic regression on the encoder's own vectors, with a tuned penalty; then both of ours."""
    [column] = (inputs := run.model.predictor.inputs).columns
    X, target = (normalize(inputs.read(d).X * column.scale + column.centre) for d in domains)
    classes, codes = np.unique(labels[0], return_inverse=True)
    predicted = classes[SourceOnly("logistic").fit(X, codes, X_target=target).predict(target)]
    score = f1_score(labels[1], predicted, labels=np.unique(labels[1]), average="macro")
    return [100 * score, *scores(run)]


def text(data, family, pair):
    tables = [raw.read(data, "text", family, name, GIVEN_ROWS, 0) for name in pair.split(">")]
    run, labels = fit(*tables, label="label", embed="text"), [t["label"] for t in tables]
    words = scores(fit(*tables, label="label", text="text"), ["model"])
    return words + beside_logistic(run, tables, labels)


def images(data, family, pair):
    folders = [data / "raw/images" / family / name for name in pair.split(">")]
    labels = [np.array([p.parent.name for p in sorted(f.rglob("*.jpg"))]) for f in folders]
    return beside_logistic(fit(*folders), folders, labels)


def counts(data, family, pair):
    """The same counts as plain columns, and as an AnnData."""
    from anndata import AnnData

    def as_cells(table):
        genes = table.drop(columns="label").astype(float)
        return AnnData(
            sparse.csr_matrix(genes), table[["label"]], pd.DataFrame(index=genes.columns)
        )

    found = []
    for seed in SEEDS:
        tables = [raw.read(data, "cells", family, n, GIVEN_ROWS, seed) for n in pair.split(">")]
        with warnings.catch_warnings(action="ignore"):
            forms = tables, list(map(as_cells, tables))
        found.append([scores(fit(*form, label="label"))[1] for form in forms])
    return np.mean(found, axis=0).tolist()


def table(measure, tasks, options):
    keys = [(family, pair) for family, pairs in tasks.items() for pair in pairs]
    found = Parallel(options.jobs)(
        delayed(cached)(measure.__name__, key, partial(measure, options.data, *key)) for key in keys
    )
    means = pd.DataFrame(found).groupby([family for family, _ in keys]).mean()
    if len(means) > 1:
        means.loc["Mean"] = means.mean()
    return [[name, *with_best(list(row))] for name, row in means.iterrows()]


def main():
    options, compared = arguments(__doc__).parse_args(), ["Logistic", "Source-only", "dasf"]
    rows = table(text, TEXT, options)
    publish("text", ["Sentences", "dasf on words", *compared], rows)
    publish("images", ["Images", *compared], table(images, IMAGES, options))
    rows = table(counts, {"pbmc": raw.SUITES["cells"]["pbmc"]}, options)
    publish("counts", ["Counts", "As CSV", "As `.h5ad`"], rows)


if __name__ == "__main__":
    main()
