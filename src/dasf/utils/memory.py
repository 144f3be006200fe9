"""Refuse at once the work that would run out of memory later."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from dasf.utils.errors import Phrase, TooLargeError

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")

# For each version of control groups: its folder, the files of the limit and of the memory in use,
# and the part of that which is only cached files.
_VERSIONS = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_memory(n_floats: float, what: str, remedy: Phrase) -> None:
    """Raise `MemoryError` unless `n_floats` doubles fit in the memory that is free now."""
    needed, free = 8 * n_floats, min([psutil.virtual_memory().available, *_left_in_container()])
    if needed > free:
        sizes = f"about {needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is free"
        raise TooLargeError(None, f"{what} needs {sizes}.", remedy)


def _left_in_container() -> Iterator[int]:
    """What each control group above this process still allows. psutil sees only the machine."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, version, group = line.split(":", 2)
        for folder in (Path(group), *Path(group).parents) if version in _VERSIONS else ():
            with suppress(OSError, ValueError, KeyError):  # not mounted here, or without a limit
                own, (*names, cached) = (
                    CGROUPS / version / folder.relative_to("/"),
                    _VERSIONS[version],
                )
                limit, used = (int((own / name).read_text()) for name in names)
                counts = dict(map(str.split, (own / "memory.stat").read_text().splitlines()))
                yield limit - used + int(counts[cached])
