"""Slips that people make on the command line get a message, and never a quietly wrong result."""

from pathlib import Path

import pytest

from tests.fixtures.tables import HEADER, ROLES, make_rows, read_csv, write_csv

SOURCE, TARGET = make_rows(60, seed=0), make_rows(40, seed=1, shift=0.5)
FIT = ["fit", "source.csv", "target.csv", *ROLES, "--out", "out"]


@pytest.mark.parametrize(
    "lines", [[["Harvest"], HEADER, *SOURCE], [HEADER, *SOURCE, ["Total", *[""] * 5]]]
)
def test_the_advice_to_skip_a_line_spares_the_other_file(shell, lines):
    write_csv(Path("source.csv"), lines, None)
    advice = shell.error(*FIT).rpartition("alone: ")[2]
    assert "Warning" not in shell.fit(*advice.split())
    assert [row["id"] for row in read_csv(Path("out/predictions.csv"))] == [r[0] for r in TARGET]


def test_a_skip_given_once_is_said_to_cut_the_target_too(shell):
    assert "the target, like every file, lost 1 row at its end" in shell.fit("--skip-footer", 1)
    write_csv(Path("source.csv"), [HEADER, *SOURCE], ["Harvest"])
    assert "--skip-rows, given once, holds for every file" in shell.error(*FIT, "--skip-rows", 1)
    write_csv(Path("source.csv"), SOURCE)
    write_csv(Path("target.csv"), TARGET, None)
    words = "--no-header --skip-rows 1 --label 6 --id 1 --method svm --out out"
    assert "lost 1 line at its start" in shell.run(*FIT[:3], *words.split())


def test_one_file_as_both_source_and_target_is_warned_of(shell):
    assert "is also a source" in shell.fit(files=("source.csv", "./source.csv"))
