"""Folders for unfinished files, which a later run clears away if this one is killed."""

import os
import re
import shutil
import socket
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import psutil

# Where a scratch folder holds finished files, and those that they replace.
NEW, OLD = "new", "old"

# A process on another machine cannot be looked up, so it is given this long.
ABANDONED_SECONDS = 7 * 24 * 3600


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`, named for the process that owns it."""
    machine = f"{zlib.crc32(socket.gethostname().encode()):x}"
    for other in parent.glob(".dasf-*"):
        with suppress(OSError):
            if _is_abandoned(other, machine):
                _clear(other)
    folder = Path(mkdtemp(prefix=f".dasf-{machine}-{os.getpid()}-", dir=parent))
    try:
        folder.chmod(parent.stat().st_mode)  # a cluster's workers may run as other users
        yield folder
    finally:
        with suppress(OSError):
            _clear(folder)


def _is_abandoned(folder: Path, machine: str) -> bool:
    owner, status = re.fullmatch(r"\.dasf-(\w+)-(\d{1,9})-\w+", folder.name), folder.lstat()
    if not owner or folder.is_symlink() or status.st_uid != getattr(os, "getuid", int)():
        return False
    if owner[1] != machine:
        return time.time() - status.st_mtime > ABANDONED_SECONDS
    return not psutil.pid_exists(int(owner[2]))


def _clear(folder: Path) -> None:
    """Remove it, but first finish any replacement that it had begun, so that no file is lost."""
    if (folder / OLD).exists():
        for path in (folder / NEW).iterdir():
            path.replace(folder.parent / path.name)
    shutil.rmtree(folder)
