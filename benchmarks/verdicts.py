"""How often each of the default's verdicts was right. Reports print the record that this writes."""

import json

import numpy as np

from benchmarks.run import arguments, run
from benchmarks.shifts import OURS, PAGE, SUITES, suite_cases
from benchmarks.tables import ROOT, publish

# What each verdict forecasts of the gain in points. "cannot tell" forecasts nothing, so its record
# is how often there was a gain.
HOLDS = {
    "likely helped": lambda gain: gain > 0,
    "little changed": lambda gain: abs(gain) <= 2,
    "cannot tell": lambda gain: gain > 0,
}


def record(results):
    """For each verdict, the runs in which it held and the runs that were given it."""
    gains = {name: [r.gain for r in results.values() if r.verdict == name] for name in HOLDS}
    return {name: [sum(map(HOLDS[name], gains[name])), len(gains[name])] for name in HOLDS}


def main():
    options = arguments(__doc__).parse_args()
    everything, rows = {}, []
    for suite, title in SUITES.items():
        results = run([OURS], suite_cases(suite), options.data, options.jobs)[OURS.name]
        everything |= results
        rows.append([title, *(f"{held} of {given}" for held, given in record(results).values())])
    whole = record(everything)
    rows.append(["**All**", *(f"**{held} of {given}**" for held, given in whole.values())])
    groups = [[case for case, r in everything.items() if r.verdict == name] for name in HOLDS]
    gains = [np.mean([everything[case].gain for case in group]) for group in groups]
    rows.append(["Mean gain in points", *(f"{gain:+.1f}" for gain in gains)])
    publish(PAGE, "verdicts", ["Suite", *(name.capitalize() for name in HOLDS)], rows)
    (ROOT / "src/dasf/report/verdicts.json").write_text(json.dumps(whole) + "\n")


if __name__ == "__main__":
    main()
