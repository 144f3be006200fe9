"""The .xlsx files that we write, in which text stays text and no number loses a digit."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any, BinaryIO

from dasf.utils.errors import InputError, quoted
from dasf.utils.limits import require_extra

XLSX = ".xlsx"

# The second is hidden, and holds the choices of a drop-down list.
SHEETS = ["rows", "classes"]

# Excel's own limits. One of its rows is the header, and it measures text in UTF-16 code units.
MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT, DIGITS = 1_048_575, 16_384, 32_767, 15

# What XML cannot hold, and the underscore of any text that looks like the escape for that.
_ESCAPED = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")

_ANOTHER_FORMAT = "Write CSV or Parquet instead."


def check_workbook(path: Path, n_rows: int = 0, n_columns: int = 0) -> None:
    """Refuse a workbook that cannot be written."""
    require_extra("excel", path, "writing a workbook", "openpyxl")
    for count, most, noun in ((n_rows, MOST_ROWS, "rows"), (n_columns, MOST_COLUMNS, "columns")):
        if count > most:
            raise InputError(path, f"a workbook holds at most {most:,} {noun}.", _ANOTHER_FORMAT)


def write_workbook(
    file: BinaryIO,
    names: Sequence[str],
    rows: Iterable[Sequence[Any]],
    choices: tuple[int, Sequence[str]] | None = None,
) -> None:
    """`choices` are the place of a column, and the texts of its drop-down list."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book, count = Workbook(write_only=True), 1
    sheet = book.create_sheet(SHEETS[0])
    sheet.freeze_panes = "A2"
    for at, name in enumerate(names, start=1):
        sheet.column_dimensions[get_column_letter(at)].width = min(max(len(name) + 2, 12), 40)
    try:
        sheet.append([_cell(sheet, name) for name in names])
        for row in rows:
            cells, count = [_cell(sheet, value) for value in row], count + 1
            if choices is not None:  # or else a class such as 01 or 1-2 would change as it is typed
                cells[choices[0]] = _text(sheet, row[choices[0]])
                cells[choices[0]].number_format = "@"
            sheet.append(cells)
    except BaseException:
        sheet.close()
        raise
    if choices is not None:
        # A list within the validation itself could hold neither a comma nor 256 characters.
        listed, letter = book.create_sheet(SHEETS[1]), get_column_letter(choices[0] + 1)
        listed.sheet_state = "hidden"
        for text in choices[1]:
            listed.append([_text(listed, text)])
        source = f"{listed.title}!$A$1:$A${len(choices[1])}"
        # Other text is allowed, since a label may be of a new class.
        sheet.data_validations.append(
            DataValidation("list", source, allow_blank=True, sqref=f"{letter}2:{letter}{count}")
        )
    book.save(file)


def _cell(sheet: Any, value: Any) -> Any:
    """A value that Excel has no exact form for is written as text."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, float) and math.isnan(value):
        return None
    if isinstance(value, float) and math.isfinite(value):
        cell = _text(sheet, repr(value))  # openpyxl would round it to 16 digits
        cell.data_type = "n"
        return cell
    if isinstance(value, int | Decimal) and len(Decimal(value).as_tuple().digits) <= DIGITS:
        return value
    if isinstance(value, date | time) and not getattr(value, "tzinfo", None):
        whole = getattr(value, "microsecond", 0) % 1000 == 0
        if whole and getattr(value, "year", 2000) > 1900:
            return value
    return _text(sheet, value)


def _text(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if value is None or value == "":
        return WriteOnlyCell(sheet)
    text = _ESCAPED.sub(lambda found: f"_x{ord(found[0]):04X}_", str(value))
    if len(text.encode("utf-16-le", errors="replace")) > 2 * LONGEST_TEXT:
        cause = (
            f"{quoted(text)} is longer than the {LONGEST_TEXT:,} characters of a workbook's cell."
        )
        raise InputError(None, cause, _ANOTHER_FORMAT)
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"  # never a formula or an error
    return cell
