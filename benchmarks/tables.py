"""Write a benchmark's table into the docs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from subprocess import check_output

ROOT = Path(__file__).parents[1]


def publish(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, and put it between `<!-- table: NAME -->` and `<!-- end -->` in the docs."""
    rule = ["---", *["--:"] * (len(header) - 1)]
    table = "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, rule, *rows])
    print(f"\n{name}\n{table}", flush=True)
    opening, closing = f"<!-- table: {name} -->", "<!-- end -->"
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    [path] = (page for page in pages if opening in page.read_text(encoding="utf-8"))
    before, _, rest = path.read_text(encoding="utf-8").partition(opening)
    after = rest.partition(closing)[2]
    path.write_text(
        f"{before}{opening}\n\n{table}\n\n{stamp()}\n\n{closing}{after}", encoding="utf-8"
    )


def stamp() -> str:
    """Which source gave a table. One of uncommitted source says so, and the tests refuse it."""
    commit, changes = (
        check_output(["git", *words, "--", "src", "benchmarks"], cwd=ROOT, text=True).strip()
        for words in (["log", "-1", "--format=%h"], ["status", "--porcelain"])
    )
    return f"<small>Measured at commit {commit}{', with changes' * bool(changes)}.</small>"
