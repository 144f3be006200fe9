"""Show that `dasf predict` holds the same memory however long the file is.

    python -m benchmarks.streaming [--rows 10000000]

Each run is the real command in a process of its own, on made-up rows with an id, two numbers and
a category. The table goes to docs/scale.md.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import publish

DASF = [sys.executable, "-m", "dasf"]

# In a process of its own, because a child's peak memory starts from its parent's.
WRITE_ROWS = """
import sys, duckdb
duckdb.sql('SET enable_progress_bar = false')
rows = duckdb.sql('''
    SELECT id, x, y, shade, (x + y + (shade = 'dark')::INT / 4 > 1.1)::INT AS label
    FROM (
        SELECT range AS id, hash(range) % 10000 / 10000 AS x, hash(-range) % 1000 / 1000 AS y,
            ['dark', 'mid', 'pale'][range % 3 + 1] AS shade
        FROM range(?)
    )
''', params=[int(sys.argv[1])])
(rows.write_parquet if sys.argv[2].endswith('.parquet') else rows.write_csv)(sys.argv[2])
"""


def write_rows(n_rows: int, path: Path) -> Path:
    subprocess.run([sys.executable, "-c", WRITE_ROWS, str(n_rows), path], check=True)
    return path


def measure(model: Path, file: Path, out: Path) -> tuple[float, float]:
    """The processor seconds and the peak megabytes of one `dasf predict`."""
    command = [*DASF, "predict", model, file, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return usage.ru_utime + usage.ru_stime, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000, help="the longest file")
    longest = parser.parse_args().rows
    table = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        source, out = write_rows(500, folder / "source.csv"), folder / "out.csv"
        fit = ["fit", source, source, "--label", "label", "--id", "id", "--method", "sf"]
        subprocess.run([*DASF, *fit, "--out", folder], check=True)
        for suffix, title in ((".csv", "CSV"), (".parquet", "Parquet")):
            for n_rows in (longest // 10, longest):
                file = write_rows(n_rows, folder / f"rows{suffix}")
                seconds, peak = measure(folder / "model.dasf", file, out)
                with out.open("rb") as lines:
                    if sum(1 for _ in lines) != n_rows + 1:
                        raise RuntimeError(f"{title}: the output lacks some of {n_rows} rows")
                figures = (n_rows, file.stat().st_size / 1e6, peak, seconds, n_rows / seconds)
                table.append([title, *(f"{figure:,.0f}" for figure in figures)])
    header = ["Format", "Rows", "File, MB", "Peak memory, MB", "CPU seconds", "Rows a second"]
    publish("docs/scale.md", "streaming", header, table)


if __name__ == "__main__":
    main()
