"""Write a benchmark's table into the docs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]


def publish(page: str, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, and put it between `<!-- table: NAME -->` and `<!-- end -->` in `page`."""
    rule = ["---", *["--:"] * (len(header) - 1)]
    table = "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, rule, *rows])
    print(f"\n{name}\n{table}", flush=True)
    path, opening, closing = ROOT / page, f"<!-- table: {name} -->", "<!-- end -->"
    before, found, rest = path.read_text(encoding="utf-8").partition(opening)
    if not found:
        raise ValueError(f"{page} has no line {opening}")
    after = rest.partition(closing)[2]
    path.write_text(f"{before}{opening}\n\n{table}\n\n{closing}{after}", encoding="utf-8")
