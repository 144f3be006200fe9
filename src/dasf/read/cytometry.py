"""FCS files of flow and mass cytometry, through FlowIO."""

import re
import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dasf.read.cells import name_key, tidy
from dasf.read.columns import from_numpy
from dasf.read.table import Spillover, Table, named_table
from dasf.utils.errors import InputError, quoted
from dasf.utils.limits import require_extra

_BYTE_ORDERS = ("1,2,3,4", "4,3,2,1", "1,2", "2,1", "1")

# The keywords that say what the events' values are.
_NEEDED = re.compile(r"p\d+([negs]|datatype)|spill(over)?")

# Counters of time and of events, as the makers of instruments name them.
_CLOCK = re.compile(r"time(?![a-z])|timestamp|hdr-t$|t[lm]sw$|event ?(#|n)", re.IGNORECASE)


def fcs_table(path: Path) -> Table:
    """A row for each event. A channel goes by its marker, and by its detector's name too."""
    require_extra("lab", path, "reading an FCS file", "flowio")
    from flowio import FlowData

    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            file.seek(int(file.read(18)[10:]))
            delimiter = file.read(1).decode("latin-1")
            data = FlowData(file)
            _refuse_misread(path, data, delimiter)
            events = data.as_array()
    except (OSError, MemoryError, InputError):
        raise
    except Exception as error:  # FlowIO raises every kind
        cause = f"it cannot be read as FCS: {str(error).partition(chr(10))[0][:200]}"
        raise InputError(path, cause) from error
    if len(events) != data.event_count:
        cause = f"it has {len(events):,} events, where its header says {data.event_count:,}."
        raise InputError(path, cause, "Export it again.")
    detectors, markers = (list(map(tidy, each)) for each in (data.pnn_labels, data.pns_labels))
    names = _names(detectors, markers)
    table = named_table(str(path), names, map(from_numpy, events.T), np.arange(1, len(events) + 1))
    aliases = dict(zip(detectors, names, strict=True))
    clocks = (n for detector, n in aliases.items() if _CLOCK.match(detector) or _CLOCK.match(n))
    spillover = _spillover(path, data.text, detectors)
    return replace(table, annotations=tuple(clocks), aliases=aliases, spillover=spillover)


def _refuse_misread(path: Path, data: Any, delimiter: str) -> None:
    """Raise where FlowIO would give other numbers than the file holds."""
    text, again = data.text, "Export it again as FCS 3.1."
    # FlowIO takes an empty value for an escaped delimiter, and joins its keyword to the next.
    for first, *others in (key.split(delimiter) for key in text if delimiter in key):
        if _NEEDED.fullmatch(lost := others[-1]):
            cause = f"its keyword {quoted(first.upper())} is empty, which hides {lost.upper()}."
            raise InputError(path, cause, again)
    if text["byteord"] not in _BYTE_ORDERS:
        raise InputError(path, f"its byte order, {quoted(text['byteord'])}, is not read.", again)
    kinds = {kind.upper() for key, kind in text.items() if re.fullmatch(r"(p\d+)?datatype", key)}
    if len(kinds) > 1:
        cause = "its channels differ in $PnDATATYPE, a part of FCS 3.2 that is not read."
        raise InputError(path, cause, again)


def _names(detectors: list[str], markers: list[str]) -> list[str]:
    """A marker that is on a detector's area, height and width takes that ending, as in CD4-A."""
    uses = Counter(map(name_key, [*detectors, *markers]))
    names = [
        marker + "".join(re.findall(r"-[AHW]$", detector)) * (uses[name_key(marker)] > 1)
        for detector, marker in zip(detectors, markers, strict=True)
    ]
    uses = Counter(map(name_key, [*detectors, *names]))
    return [
        name if marker and uses[name_key(name)] == 1 else detector
        for detector, marker, name in zip(detectors, markers, names, strict=True)
    ]


def _spillover(path: Path, text: dict[str, str], detectors: list[str]) -> Spillover | None:
    """The matrix of $SPILLOVER, or of SPILL before FCS 3.1, unless it has been applied."""
    size, *entries = map(tidy, (text.get("spillover") or text.get("spill") or "0").split(","))
    if size in ("0", "") or any(name.startswith(("Comp-", "FJComp-", "<")) for name in detectors):
        return None
    try:
        count = int(size)
        # Some instruments give the channels' numbers.
        channels = tuple(
            n if n in detectors else detectors[range(1, len(detectors) + 1).index(int(n))]
            for n in entries[:count]
        )
        matrix = np.array(entries[count:], dtype=float).reshape(count, count)
        if not np.linalg.cond(matrix) < 1e12:
            raise ValueError
    except ValueError:
        cause = "its $SPILLOVER matrix is not valid, so its channels cannot be compensated."
        raise InputError(path, cause, "Export compensated events.") from None
    return None if np.array_equal(matrix, np.eye(count)) else Spillover(channels, matrix)


def by_detector(table: Table, others: list[Table]) -> Table:
    """`table`, with a channel under its detector's name if another table knows it only by that."""
    renamed = {
        marker: detector
        for detector, marker in table.aliases.items()
        if any(marker not in other and detector in other.names for other in others)
    }
    if not renamed:
        return table
    names, annotations = (tuple(map(renamed.get, n, n)) for n in (table.names, table.annotations))
    return replace(
        table, names=names, annotations=annotations, aliases={**table.aliases, **renamed}
    )
