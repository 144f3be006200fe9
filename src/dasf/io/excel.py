"""Workbooks, through python-calamine."""

from pathlib import Path

from dasf.io.errors import InputError, listed, quoted
from dasf.io.options import ReadOptions
from dasf.io.table import cell_text, check_width


def sheet_rows(path: Path, options: ReadOptions) -> list[list[str]]:
    """The rows of one sheet as text, the header included."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError as error:
        cure = "pip install 'dasf[excel]', or save the sheet as CSV."
        raise InputError(path, f"reading a workbook needs the excel extra: {cure}") from error
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            names = book.sheet_names
            if options.sheet is None:
                filled = [name for name in names if book.get_sheet_by_name(name).height]
                if len(filled) > 1:
                    cause = f"it has the sheets {listed(filled)}. Choose one with --sheet."
                    raise InputError(path, cause)
                chosen = (filled or names)[0]
            elif (chosen := options.sheet) not in names:
                cause = f"there is no sheet {quoted(chosen)}. Its sheets are {listed(names)}."
                raise InputError(path, cause)
            sheet = book.get_sheet_by_name(chosen)
            check_width(str(path), sheet.width)
            # --skip-rows counts the rows that the user sees, from the top of the sheet.
            top = sheet.start[0] if sheet.start else 0
            rows = sheet.to_python()[max(options.skip_rows - top, 0) :]
    except CalamineError as error:
        raise InputError(path, f"it cannot be read as a workbook: {error}") from error
    return [[cell_text(cell) for cell in row] for row in rows]
