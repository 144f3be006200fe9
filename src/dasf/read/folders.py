"""The files in and below a folder."""

import os
from collections.abc import Callable
from pathlib import Path


def files_below(folder: Path, is_hidden: Callable[[str], bool]) -> list[Path]:
    """In order of name. Links are followed, and a subfolder that cannot be read is an error."""

    def fail(error: OSError) -> None:
        raise error

    paths, seen = [], set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        real = Path(parent).resolve()
        again = real in seen  # through a link, which may be a loop
        seen.add(real)
        folders[:] = sorted(name for name in folders if not (again or is_hidden(name)))
        paths += [Path(parent, name) for name in names if not (again or is_hidden(name))]
    return sorted(paths)
