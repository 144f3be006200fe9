"""One JSON file for each measurement, so that a long run can stop and resume.

Nothing notices that the code has changed: delete `.benchmark-cache/GROUP` to measure again.
"""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1] / ".benchmark-cache"


def cached(group: str, key: Any, measure: Callable[[], Any]) -> Any:
    """The JSON value that `measure` returned for `key`, measuring it if there is none."""
    path = FOLDER / group / (re.sub(r"[^\w.-]+", "_", str(key)) + ".json")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        partial.write_text(json.dumps(measure()))
        partial.replace(path)
    return json.loads(path.read_text())
