"""What a model file and a summary may be shared without."""

from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

from tests.fixtures.tables import HEADER, make_rows


@pytest.mark.parametrize("more", [[], ["--batch", "site"], ["--method", "sf"]])
def test_only_the_report_quotes_rows_and_only_from_columns_in_use(shell, more):
    for name, seed in ("source.csv", 0), ("target.csv", 1):
        table = pd.DataFrame(make_rows(60, seed), columns=HEADER)
        table["id"] = [f"secret{seed}-{row}" for row in table.index]
        table["note"] += [f" secretword{seed}x{row // 2}" for row in table.index]
        table.loc[5:6, "colour"] = "secret colour"
        table["email"] = [f"hidden{seed}.{row // 2}@example.org" for row in table.index]
        table["site"] = ["secret site"] * 2 + ["north"] * 58
        table.to_csv(name, index=False)
    roles = "--label", "kind", "--id", "id", "--text", "note"
    shell.run("fit", "source.csv", "target.csv", *roles, *more, "--out", "out")
    models = [ZipFile(path).read("dasf.json").decode() for path in Path("out").glob("*.dasf")]
    for text in (*models, Path("out/summary.json").read_text()):
        assert "ripe" in text
        assert "secret" not in text
        assert "hidden" not in text
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "secretword" in page
    assert "example.org" not in page
