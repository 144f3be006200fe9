"""Weka's format, through liac-arff."""

import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from dasf.read.columns import Cells, from_values, strings
from dasf.read.delimited import open_text
from dasf.read.table import Table, named_table
from dasf.utils.errors import InputError, quoted

_ATTRIBUTE = re.compile(r"""(?im)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)(.*)$""")

# The fields of Java's SimpleDateFormat, as strptime spells them.
_FIELDS = {
    "yy": "%y",
    "y+": "%Y",
    "MM?": "%m",
    "MMM": "%b",
    "M+": "%B",
    "d+": "%d",
    "D+": "%j",
    "E{1,3}": "%a",
    "E+": "%A",
    "H+": "%H",
    "h+": "%I",
    "a+": "%p",
    "m+": "%M",
    "s+": "%S",
    "S+": "%f",
    "[ZX]+": "%z",
    "z+": "%Z",
}


def arff_table(path: Path, encoding: str | None) -> Table:
    """Read a dense or sparse file. Each column is what its attribute declares."""
    import arff

    forms: list[str] = []

    def as_string(attribute: re.Match[str]) -> str:
        """The library knows no dates."""
        date = re.fullmatch(r"""date\b\s*(["']?)(.*)\1\s*""", attribute[2], re.IGNORECASE)
        forms.append(date[2].replace("\\'", "'") if date else "")
        return f"{attribute[1]}string" if date else attribute[0]

    with open_text(path, encoding) as file:
        text = _ATTRIBUTE.sub(as_string, file.read())
    try:
        found = arff.loads(text)
    except (arff.ArffException, ValueError) as error:
        raise InputError(path, f"it cannot be read as ARFF: {error}") from error
    names, rows = [name for name, _ in found["attributes"]], found["data"]
    columns = (from_values([row[at] for row in rows]) for at in range(len(names)))
    table = named_table(str(path), names, columns, np.arange(1, len(rows) + 1))
    kinds = zip(table.names, found["attributes"], strict=True)
    nominal = tuple(name for name, (_, kind) in kinds if isinstance(kind, list))
    dates = {n: _dates(table, n, form) for n, form in zip(table.names, forms, strict=False) if form}
    return replace(table, nominal=nominal).with_columns(dates)


def _dates(table: Table, name: str, declared: str) -> Cells:
    """As text that can be read in only one way. A year of two digits is left to the model."""

    def field(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0].strip("'") or "'"
        if code := next((c for form, c in _FIELDS.items() if re.fullmatch(form, found[0])), None):
            return code
        cause = f"the date format of {quoted(name)} has {quoted(found[0])}, which is not read."
        raise InputError(table.origin, cause, "Save the dates as yyyy-MM-dd.")

    form = re.sub(r"'[^']*'|([A-Za-z])\1*", field, declared.replace("%", "%%"))
    plain = "%d %b %y " if "%y" in form else "%Y-%m-%d " if re.search("%[YmbBdj]", form) else ""
    if re.search("%[HIMS]", form):
        plain += "%H:%M:%S" + ".%f" * ("%f" in form) + "%z"
    texts = table.text(name).tolist()
    for at, text in enumerate(texts):
        try:
            texts[at] = text and datetime.strptime(text, form).strftime(plain).strip()
        except (ValueError, re.error):
            cause = f"is not a date of the declared format, {quoted(declared)}."
            raise table.fault(name, at, cause) from None
    return strings(texts)
