"""Bring the contents of an older model file up to the current format, one version at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dasf.persist.schema import VERSION

Document = dict[str, Any]
Arrays = dict[str, np.ndarray]


def _from_format_1(document: Document, arrays: Arrays) -> None:
    document["similarity"]["weighted"] = False
    document["offsets"] = None
    if document["encoder"] is not None:
        document["encoder"]["decimal"] = None


# The step under a version turns a file of that version into one of the next, in place.
STEPS: dict[int, Callable[[Document, Arrays], None]] = {1: _from_format_1}


def migrate(version: int, document: Document, arrays: Arrays) -> None:
    """Run every step from `version` on."""
    for older in range(version, VERSION):
        STEPS[older](document, arrays)
