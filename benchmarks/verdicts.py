"""How often each of the default's verdicts was right. Reports print the record that this writes.

The record comes from families that played no part in setting the method or the verdict: every pair
of domains in `raw/text`, `raw/images` and `raw/regression`, whose outcomes are cut at the source's
median. It needs the pretrained extra.
"""

import json
import warnings
from functools import partial
from itertools import permutations

import numpy as np
from joblib import Parallel, delayed

import dasf
from benchmarks import raw
from benchmarks.cache import cached
from benchmarks.run import arguments, run
from benchmarks.shifts import OURS, PAGE, SUITES, suite_cases
from benchmarks.suite import GIVEN_ROWS
from benchmarks.tables import ROOT, publish

HELD_OUT = {
    "text": "Held out: text as words",
    "regression": "Held out: outcomes cut in two",
    "sentences": "Held out: text, embedded",
    "images": "Held out: images",
}
FOLDERS = {"sentences": "text"}

# What each verdict forecasts of the gain in points. "cannot tell" forecasts nothing, so its record
# is how often there was a gain.
HOLDS = {
    "little changed": lambda gain: abs(gain) <= 2,
    "cannot tell": lambda gain: gain > 0,
}


def pairs(data, suite):
    for folder in sorted((data / "raw" / FOLDERS.get(suite, suite)).iterdir()):
        domains = sorted(path.name.removesuffix(".csv.gz") for path in folder.iterdir())
        for pair in permutations(domains, 2):
            # The other languages translate the same sentences.
            if folder.name != "intents" or "english" in pair:
                yield suite, folder.name, *pair


def inputs(data, suite, family, domains):
    if suite == "images":
        return [data / "raw/images" / family / name for name in domains]
    folder = FOLDERS.get(suite, suite)
    tables = [raw.read(data, folder, family, name, GIVEN_ROWS, 0) for name in domains]
    if suite != "regression":
        return tables
    middle = tables[0]["label"].astype(float).median()
    return [table.assign(label=table["label"].astype(float) > middle) for table in tables]


def measure(data, suite, family, *domains):
    options = {"text": {"text": "text"}, "sentences": {"embed": "text"}}.get(suite, {})
    with warnings.catch_warnings(action="ignore"):
        try:
            tables = inputs(data, suite, family, domains)
            summary = dasf.fit(*tables, label="label", jobs=1, **options).summary
        except ValueError as error:
            if "nothing to learn from" not in str(error):
                raise
            return None  # Two languages share no words, so there is no model and no verdict.
    ours, theirs = (summary["scores"][model]["macro_f"] for model in ("model", "source_only"))
    return summary["adaptation"]["verdict"], 100 * (ours - theirs)


def record(runs):
    """For each verdict, the runs in which it held and the runs that were given it.

    A model that is the source-only one cannot differ from it, and earns no credit for that.
    """
    gains = {name: [gain for verdict, gain in runs if verdict == name and gain] for name in HOLDS}
    return {name: [sum(map(HOLDS[name], gains[name])), len(gains[name])] for name in HOLDS}


def row(title, runs):
    cells = (f"{held} of {given}" for held, given in record(runs).values())
    return [title, *cells, sum(gain == 0 for _, gain in runs)]


def main():
    options, code = arguments(__doc__).parse_args(), (*OURS.code, "benchmarks/verdicts.py")
    held_out, rows = [], []
    for suite, title in HELD_OUT.items():
        runs = Parallel(options.jobs)(
            delayed(cached)("verdicts", pair, partial(measure, options.data, *pair), code)
            for pair in pairs(options.data, suite)
        )
        runs = [each for each in runs if each is not None]
        held_out += runs
        rows.append(row(title, runs))
    rows.append([f"**{cell}**" for cell in row("The record", held_out)])
    gains = [[gain for verdict, gain in held_out if verdict == name and gain] for name in HOLDS]
    rows.append(["Its mean gain", *(f"{np.mean(each):+.1f}" if each else "" for each in gains), ""])
    (ROOT / "src/dasf/report/verdicts.json").write_text(json.dumps(record(held_out)) + "\n")
    designed = {}
    for suite in SUITES:
        designed |= run([OURS], suite_cases(suite), options.data, options.jobs)[OURS.name]
    for title, tables in (("Design: raw tables", True), ("Design: other suites", False)):
        chosen = (result for case, result in designed.items() if (case.suite == "tables") == tables)
        rows.append(row(title, [(result.verdict, result.gain) for result in chosen]))
    publish(PAGE, "verdicts", ["Runs", *(name.capitalize() for name in HOLDS), "No change"], rows)


if __name__ == "__main__":
    main()
