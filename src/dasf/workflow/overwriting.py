"""Which tables an output may replace: none that is an input, or in which someone has put labels."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from dasf.persist.output import ANOTHER_OUTPUT, check_outputs, check_suffix
from dasf.persist.workbook import XLSX
from dasf.read.cells import tidy
from dasf.read.columns import distinct
from dasf.read.files import has_types, read_chunks
from dasf.read.options import ReadOptions
from dasf.read.table import Table
from dasf.utils.errors import InputError, NoRowsError
from dasf.workflow.sheet import LABEL, REVIEWED, heading_in


def check_table_output(
    out: Path,
    inputs: list[Path],
    label: str | None,
    suffixes: Sequence[str] = (),
    copies_labels: Callable[[], bool] = bool,
) -> None:
    """It is CSV, or has one of the `suffixes`.

    If the new output `copies_labels` from its input, an earlier one's are taken to be such copies.
    """
    check_outputs([out], inputs)
    others = "".join(f" or {suffix}" for suffix in suffixes if suffix != ".pq")
    check_suffix(out, f"a CSV{others} file", ".csv", ".txt", *suffixes)
    if not out.exists() or out.stat().st_size == 0:
        return
    # A spreadsheet may have saved text in any of these.
    for encoding in ("utf-8",) if has_types(out) else ("utf-8", "utf-16", "cp1252"):
        options = ReadOptions(skip_after_header=0, skip_footer=0, encoding=encoding)
        try:
            first = next(read_chunks(out, options))
            is_earlier = "prediction" in first and first.names[-2:] != REVIEWED
            lost = holds_labels(read_chunks(out, options), label)
        except NoRowsError:
            continue
        except InputError as error:
            if out.suffix.lower() == XLSX:  # it may have several sheets
                cause = "it is a workbook of more than one plain table, which would be lost."
                raise InputError(out, cause, ANOTHER_OUTPUT) from error
            continue
        if lost and not (is_earlier and copies_labels()):
            raise InputError(out, "it holds labels, which would be lost.", ANOTHER_OUTPUT)


def holds_labels(chunks: Iterable[Table], label: str | None) -> bool:
    """Whether any cell of a table's column of labels is filled in."""
    for table in chunks:
        heading = heading_in(table, label) or heading_in(table, LABEL)
        # In plain predictions, such a name is that of the id or of the prediction.
        ours = "prediction" in table.names[:3] and heading in ("prediction", table.names[0])
        if heading is None or ours:
            return False
        if any(map(tidy, distinct(table[heading])[0])):
            return True
    return False
