"""Time `dasf predict` beside DuckDB, and show that its memory does not grow with the file.

    python -m benchmarks.streaming [--rows 5000000]

Each run is a process of its own, on all cores, and the best of three. The made-up rows have an id,
20 numbers and a category. DuckDB reads those columns, and writes a CSV of them all, or of only four
columns, as the predictions have.
"""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.tables import publish

DASF = [sys.executable, "-m", "dasf"]

# In a process of its own, because a child's peak memory starts from its parent's.
WRITE_ROWS = """
import sys, duckdb
duckdb.sql('SET enable_progress_bar = false')
numbers = ', '.join(f'hash(range * 20 + {j}) % 100000 / 10000 AS x{j}' for j in range(20))
label = ", (x0 + x1 + (shade = 'dark')::INT > 10)::INT AS label" if 'source' in sys.argv[2] else ''
rows = duckdb.sql(f'''
    SELECT * {label} FROM (
        SELECT 'r' || range AS id, {numbers}, ['dark', 'mid', 'pale'][range % 3 + 1] AS shade
        FROM range({int(sys.argv[1])})
    )
''')
(rows.write_parquet if sys.argv[2].endswith('.parquet') else rows.write_csv)(sys.argv[2])
"""
COPY = """
import sys, duckdb
duckdb.sql('SET enable_progress_bar = false')
read = duckdb.read_parquet if sys.argv[1].endswith('.parquet') else duckdb.read_csv
read(sys.argv[1]).select(sys.argv[3]).write_csv(sys.argv[2])
"""
TOTAL = " + ".join(f"x{j}" for j in range(20))
WRITTEN = {"all columns": "*", "four columns": f"id, shade, {TOTAL} AS a, 1 - ({TOTAL}) AS b"}


def write_rows(n_rows: int, path: Path) -> Path:
    subprocess.run([sys.executable, "-c", WRITE_ROWS, str(n_rows), path], check=True)
    return path


def measure(command: list, out: Path, n_rows: int) -> tuple[float, float]:
    """The seconds and the peak megabytes of a command that writes `n_rows` to `out`."""
    out.unlink(missing_ok=True)
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    with out.open("rb") as lines:
        if sum(1 for _ in lines) != n_rows + 1:
            raise RuntimeError(f"{command}: the output lacks some of {n_rows} rows")
    return seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=5_000_000, help="the longest file")
    longest, table = parser.parse_args().rows, []
    with TemporaryDirectory() as name:
        folder = Path(name)
        source, out = write_rows(1000, folder / "source.csv"), folder / "out.csv"
        fit = ["fit", source, write_rows(1000, folder / "target.csv"), "--label", "label"]
        subprocess.run([*DASF, *fit, "--id", "id", "--out", folder], check=True)
        for suffix, title in ((".csv", "CSV"), (".parquet", "Parquet")):
            for n_rows in (longest // 5, longest):
                file = write_rows(n_rows, folder / f"rows{suffix}")
                predict = [*DASF, "predict", folder / "model.dasf", file, "--out", out]
                copies = ([sys.executable, "-c", COPY, file, out, c] for c in WRITTEN.values())
                (ours, peak), *peers = (
                    min(measure(command, out, n_rows) for _ in range(3))
                    for command in (predict, *copies)
                )
                sizes = (f"{size:,.0f}" for size in (n_rows, file.stat().st_size / 1e6, peak))
                ratios = (f"{theirs:.1f} ({ours / theirs:.1f})" for theirs, _ in peers)
                table.append([title, *sizes, f"{ours:.1f}", *ratios])
    header = ["Format", "Rows", "File, MB", "Peak memory, MB", "Seconds"]
    header += [f"DuckDB, {name}" for name in WRITTEN]
    publish("streaming", header, table)


if __name__ == "__main__":
    main()
