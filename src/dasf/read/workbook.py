"""Workbooks, through python-calamine."""

from pathlib import Path

from dasf.read.cells import cell_text
from dasf.read.options import ReadOptions
from dasf.read.table import check_width
from dasf.utils.errors import InputError, Message, Option, listed, quoted


def sheet_rows(path: Path, options: ReadOptions) -> list[list[str]]:
    """The rows of one sheet as text, the header included."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        remedy = "Run pip install 'dasf[excel]', or save the sheet as CSV."
        raise InputError(path, "reading a workbook needs the excel extra.", remedy) from error
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if options.sheet is None:
                filled = [name for name in names if book.get_sheet_by_name(name).height]
                if len(filled) > 1:
                    choose = Message("Choose one with {}.", Option("sheet"))
                    raise InputError(path, f"it has the sheets {listed(filled)}.", choose)
                chosen = (filled or names)[0]
            elif (chosen := options.sheet) not in names:
                cause = f"there is no sheet {quoted(chosen)}. Its sheets are {listed(names)}."
                raise InputError(path, cause)
            sheet = book.get_sheet_by_name(chosen)
            check_width(str(path), sheet.width)
            # Skipped rows are those that the user sees, from the top of the sheet.
            top = sheet.start[0] if sheet.start else 0
            rows = sheet.to_python()[max(options.skip_rows - top, 0) :]
    except CalamineError as error:
        raise InputError(path, f"it cannot be read as a workbook: {error}") from error
    return [[cell_text(cell) for cell in row] for row in rows]
