"""FCS files of flow and mass cytometry, through FlowIO."""

import warnings
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from dasf.read.cells import name_key, tidy
from dasf.read.columns import from_numpy
from dasf.read.table import Table, named_table
from dasf.utils.errors import InputError
from dasf.utils.extras import require_extra


def fcs_table(path: Path) -> Table:
    """A row for each event. A channel goes by its marker, and by its detector's name too."""
    require_extra("lab", path, "reading an FCS file", "flowio")
    from flowio import FlowData

    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            data = FlowData(file)
            events = data.as_array()
    except (OSError, MemoryError):
        raise
    except Exception as error:  # FlowIO raises every kind
        cause = f"it cannot be read as FCS: {str(error).partition(chr(10))[0][:200]}"
        raise InputError(path, cause) from error
    if len(events) != data.event_count:
        cause = f"it has {len(events):,} events, where its header says {data.event_count:,}."
        raise InputError(path, cause, "Export it again.")
    detectors, markers = (list(map(tidy, each)) for each in (data.pnn_labels, data.pns_labels))
    # One marker may be on a detector's area, height and width.
    uses = Counter(map(name_key, [*detectors, *markers]))
    names = [
        marker if marker and uses[name_key(marker)] == 1 else detector
        for detector, marker in zip(detectors, markers, strict=True)
    ]
    table = named_table(str(path), names, map(from_numpy, events.T), np.arange(1, len(events) + 1))
    return replace(
        table,
        annotations=() if data.time_index is None else (names[data.time_index],),
        aliases=dict(zip(detectors, names, strict=True)),
    )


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
