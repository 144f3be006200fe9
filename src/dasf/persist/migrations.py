"""Bring the contents of an older model file up to the current format, one version at a time."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from dasf.persist.schema import VERSION
from dasf.read.cells import name_key

Document = dict[str, Any]
Arrays = dict[str, np.ndarray]


def _from_format_1(document: Document, arrays: Arrays) -> None:
    document["similarity"]["weighted"] = False
    document["offsets"] = None
    if document["encoder"] is not None:
        document["encoder"]["decimal"] = None


# What gives each kind of column the encoding that it had in format 2.
_COLUMNS_OF_FORMAT_2: dict[str, Document] = {
    "number": {"fences": None},
    "time": {"fences": None},
    "date": {"fences": None, "first_year": None},
    "text": {"all_scripts": False},
    "genes": {"normalises": "counts"},
    "sentences": {"whole": False, "prefix": ""},
    "images": {"whole": False, "prefix": ""},
}


def _from_format_2(document: Document, arrays: Arrays) -> None:
    for model in (document, *dict(document.get("batches") or {}).values()):
        for scorer in (model, model.get("source_only")):
            if isinstance(scorer, dict) and (intervals := scorer.get("intervals")):
                intervals["widths"] = [[half, half] for half in intervals.pop("half_widths")]
        if (encoder := model["encoder"]) is not None:
            written = {name: encoder.pop(name, None) for name in ("decimal", "date_order")}
            encoder["conventions"] = written | {"thousands": False}
            encoder |= {"compensates": False, "spectra": [], "empty": {}}
            for column in encoder["columns"]:
                column |= _COLUMNS_OF_FORMAT_2.get(column["kind"], {})


# In format 3, these were empty cells wherever they lay outside a column's fences.
_NINES = [
    sign + "9" * digits + fraction
    for sign in ("", "-")
    for digits in range(2, 10)
    for fraction in ("", ".9", ".99")
]

# Format 3 kept a rule's promise only in the sentence that describes it.
_PROMISE = re.compile(r"On its target: (?:accept|flag) [^,]*, (?:to find )?at least ([\d.]+)%")


def _from_format_3(document: Document, arrays: Arrays) -> None:
    if rule := document.get("rule"):
        promise = _PROMISE.match(" ".join(document.get("known", [])))
        rule["promised"] = float(promise[1]) / 100 if promise else None
    for model in (document, *dict(document.get("batches") or {}).values()):
        if (encoder := model["encoder"]) is None:
            continue
        encoder |= {"unseen": {}, "importance": {}}
        missing = encoder.setdefault("column_missing", {})
        for column in (column for column in encoder["columns"] if "fences" in column):
            fences, column["squeeze"] = column.pop("fences"), None
            if fences is not None:
                codes = [code for code in _NINES if not fences[0] <= float(code) <= fences[1]]
                key = name_key(column["name"])
                missing[key] = list(dict.fromkeys([*missing.get(key, []), *codes]))


# The step under a version turns a file of that version into one of the next, in place.
STEPS: dict[int, Callable[[Document, Arrays], None]] = {
    1: _from_format_1,
    2: _from_format_2,
    3: _from_format_3,
}


def migrate(version: int, document: Document, arrays: Arrays) -> None:
    """Run every step from `version` on."""
    for older in range(version, VERSION):
        STEPS[older](document, arrays)
