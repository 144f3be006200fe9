"""What an output may replace: no input, and nothing that someone has added to an earlier one."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path

from dasf.persist.output import ANOTHER_OUTPUT, check_outputs, check_suffix
from dasf.persist.workbook import SHEETS, XLSX
from dasf.read.cells import tidy, value_key
from dasf.read.files import has_types, read_chunks
from dasf.read.options import ReadOptions
from dasf.read.table import Table
from dasf.read.workbook import sheet_names
from dasf.utils.errors import InputError, listed
from dasf.utils.limits import require_extra
from dasf.workflow.sheet import LABEL, heading_in

_OUR_OBS = re.compile(
    r"obs/(prediction|probability_.*|lower|upper|confidence|accepted|source_only|unfamiliar"
    r"|.* \(data\))"
)


def check_table_output(
    out: Path,
    inputs: list[Path],
    label: str | None,
    suffixes: Sequence[str] = (),
    copied: Iterable[Table] = (),
) -> None:
    """It is CSV, or has one of the `suffixes`. It will hold any labels of the `copied` rows."""
    check_outputs([out], inputs)
    others = "".join(f" or {suffix}" for suffix in suffixes if suffix != ".pq")
    check_suffix(out, f"a CSV{others} file", ".csv", ".txt", *suffixes)
    if _is_empty(out):
        return
    if out.suffix.lower() == XLSX and len(names := sheet_names(out)) > 1 and names != SHEETS:
        raise InputError(out, f"its sheets {listed(names)} would be lost.", ANOTHER_OUTPUT)
    # A spreadsheet may have saved text in any of these.
    for encoding in ("utf-8",) if has_types(out) else ("utf-8", "utf-16", "cp1252"):
        options = ReadOptions(skip_after_header=0, skip_footer=0, encoding=encoding)
        old, new = (
            _labels(read_chunks(out, options), label),
            chain(_labels(copied, label), repeat("")),
        )
        if any(one and one != other for one, other in zip(old, new, strict=False)):
            raise InputError(out, "it holds labels, which would be lost.", ANOTHER_OUTPUT)
        if next(_labels(read_chunks(out, options), label), None) is not None:
            break


def _labels(chunks: Iterable[Table], label: str | None) -> Iterator[str]:
    """Each row's, in one spelling, for as far as the table can be read."""
    with suppress(InputError):
        for table in chunks:
            heading = heading_in(table, label) or heading_in(table, LABEL)
            # In plain predictions, such a name is that of the id or of the prediction.
            ours = "prediction" in table.names[:3] and heading in ("prediction", table.names[0])
            if heading is None or ours:
                return
            yield from (value_key(tidy(text).lstrip("'")) for text in table.text(heading))


def check_h5ad_output(out: Path, given: Path) -> None:
    """Refuse to lose an analysis that was saved into an earlier output."""
    lost = set() if _is_empty(out) else _parts(out) - _parts(given)
    if added := sorted(part for part in lost if not _OUR_OBS.fullmatch(part)):
        raise InputError(out, f"its {listed(added)} would be lost.", ANOTHER_OUTPUT)


def _parts(path: Path) -> set[str]:
    require_extra("lab", path, "reading an .h5ad file", "anndata")
    from anndata import read_h5ad

    with warnings.catch_warnings(action="ignore"):
        data = read_h5ad(path, backed="r")
    data.file.close()
    groups = ("obs", "var", "obsm", "varm", "obsp", "layers", "uns")
    return {f"{group}/{key}" for group in groups for key in getattr(data, group)}


def check_status_output(out: Path, inputs: list[Path]) -> None:
    check_suffix(out, "JSON", ".json")
    check_outputs([out], inputs)
    if not _is_empty(out):
        with out.open("rb") as file:
            if b'"dasf-status"' not in file.read(2**20):
                raise InputError(out, "it is no earlier status, and would be lost.", ANOTHER_OUTPUT)


def _is_empty(path: Path) -> bool:
    return not path.exists() or path.stat().st_size == 0
