"""What is refused at once: input past a limit, and work that lacks its package or its memory."""

from collections.abc import Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import psutil

from dasf.utils.errors import InputError, Phrase, TooLargeError

# Each is well above real use, and docs/files.md states them.
MAX_COLUMNS = 20_000
MAX_SPARSE_COLUMNS = 5_000_000
LONGEST_LINE = 2_000_000  # bytes, in delimited text
MAX_PIXELS = 100_000_000  # of one image
MAX_CLASSES = 500
MAX_BATCHES = 1_000  # in one file
MAX_CATEGORIES = 5_000  # in one column
MAX_WORDS = 100_000  # in one text column; the rarest beyond this are left out
MAX_MODEL_BYTES = 2**31  # of a model file, unpacked
MAX_DESCRIPTION_BYTES = 2**28  # of its JSON part, which takes several times its size to parse


def require_extra(extra: str, origin: object, job: str, *modules: str) -> None:
    """Say which extra to install if any of the `modules` is missing. None is imported."""
    try:
        installed = all(map(find_spec, modules))
    except ImportError:
        installed = False
    if not installed:
        remedy = f"Run pip install 'dasf[{extra}]'."
        raise InputError(origin, f"{job} needs the {extra} extra.", remedy)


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
