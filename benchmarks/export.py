"""Exported models beside dasf: their agreement on every raw table, and their speed."""

import subprocess
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import dasf
from benchmarks import raw
from benchmarks.engines import ENGINES, exported, postgres
from benchmarks.regression import PAIRS, load
from benchmarks.run import arguments
from benchmarks.streaming import DASF, measure, write_rows
from benchmarks.suite import Case, cases
from benchmarks.tables import publish

TITLES = ("ONNX Runtime", "DuckDB", "PostgreSQL", "SQLite")
ROWS = 1_000_000


def agreement(source, target, options):
    """For each engine, the labels that differ and the largest gap in a number; or its refusal."""
    with warnings.catch_warnings(action="ignore"):
        model = dasf.fit(source, target, jobs=1, **options).model
        expected = model.predict_table(target)
    numbers, found = expected.select_dtypes(float), []
    # A regression's gaps are in standard deviations of its predictions.
    unit = numbers["prediction"].std() if "lower" in numbers else 1
    numbered = target.assign(place=np.arange(len(target)))
    with postgres() as server:
        for engine in ENGINES:
            try:
                table = exported(model, numbered, engine, server, id="place")[0]
            except ValueError as error:
                print(engine, error, flush=True)
                found.append(None)
                continue
            differ = table["prediction"].to_numpy() != expected["prediction"].to_numpy()
            gaps = np.abs(table[list(numbers)].to_numpy(float) - numbers.to_numpy())
            found.append((0 if "lower" in numbers else differ.sum(), gaps.max() / unit))
    return found


def speeds():
    """On the rows of `benchmarks.streaming`, which are already loaded in each engine."""
    with TemporaryDirectory() as name, postgres() as server:
        folder = Path(name)
        given = (write_rows(1000, folder / f"{side}.csv") for side in ("source", "target"))
        fit = [*DASF, "fit", *given, "--label", "label", "--id", "id", "--out", folder]
        subprocess.run(fit, check=True)
        rows, out = write_rows(ROWS, folder / "rows.parquet"), folder / "out.csv"
        own = measure([*DASF, "predict", folder / "model.dasf", rows, "--out", out], out, ROWS)[0]
        model, frame = dasf.load(folder / "model.dasf"), pd.read_parquet(rows)
        return [*(exported(model, frame, engine, server)[1] for engine in ENGINES), own]


def main():
    options = arguments(__doc__).parse_args()
    seconds = speeds()  # first, since a child's memory starts from its parent's
    loaded = (case.load(options.data) for s in ("tables", "awkward") for case in cases(s, [0]))
    tasks = [(*task.frames, task.options) for task in loaded]
    for family, pair in ((name, one) for name in PAIRS for one in PAIRS[name]):
        source, target, _ = load(Case("regression", family, pair, 0), options.data)
        tasks.append((source, target, raw.options(family, source) | {"task": "regression"}))
    found = Parallel(options.jobs)(delayed(agreement)(*task) for task in tasks)
    each = [[one for one in own if one is not None] for own in zip(*found, strict=True)]
    rows = [
        [f"Tasks exported, of {len(tasks)}", *map(len, each), ""],
        ["Labels that differ", *(sum(count for count, _ in own) for own in each), ""],
        ["Largest difference", *(f"{np.max([gap for _, gap in own]):.0e}" for own in each), ""],
        ["Seconds for a million rows", *(f"{one:.1f}" for one in seconds)],
    ]
    publish("export", ["", *TITLES, "`dasf predict`"], rows)


if __name__ == "__main__":
    main()
