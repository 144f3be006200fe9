"""Files that appear whole, together or not at all, and never in place of an input.

A user's outputs are written through `overwriting.py`, which decides what they may replace.
"""

import errno
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO

from dasf.utils.errors import InputError, Message, Option

ANOTHER_OUTPUT = Message("Choose another {}.", Option("out"))

# Where a scratch folder holds finished files, and those that they replace.
NEW, OLD = "new", "old"

# Returns the content of each record, given the finished drafts of the files that they describe.
Records = Callable[[Sequence[Path]], Mapping[Path, bytes]]

# A scratch folder in which nothing was written for this long has no run any more.
ABANDONED_SECONDS = 24 * 3600

# A live run has old files only while it renames them, which takes far less time than this.
RENAMING_SECONDS = 5

# Endings that promise no format, such as those of model.v2 and labels.2026-01.
_NO_FORMAT = re.compile(r"(\.(out|dat|bin|tmp|v?[\d_-]+))?")


def check_suffix(path: Path, what: str, *suffixes: str) -> None:
    """Refuse an output whose name promises another format, since no program would open it."""
    if (own := path.suffix.lower()) not in suffixes and not _NO_FORMAT.fullmatch(own):
        raise InputError(
            path, f"the output is {what}.", f"Give it a name that ends in {suffixes[0]}."
        )


def check_table_suffix(path: Path, *suffixes: str) -> None:
    """Refuse a table's name unless it suits CSV or ends in one of the other `suffixes`."""
    others = "".join(f" or {suffix}" for suffix in suffixes if suffix != ".pq")
    check_suffix(path, f"a CSV{others} file", ".csv", ".txt", *suffixes)


def check_outputs(outputs: Iterable[Path], inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, outputs that are inputs or cannot be written."""
    for path in outputs:
        final = _destination(path)  # new/../input.csv does not exist, yet would be written
        if is_among(final, inputs):
            raise InputError(path, "the output would replace this input.", ANOTHER_OUTPUT)
        folder = next(parent for parent in final.parents if parent.exists())
        if not folder.is_dir():
            raise InputError(folder, "it is a file, where a folder is needed.", ANOTHER_OUTPUT)
        if not os.access(folder, os.W_OK):
            raise InputError(folder, "this folder cannot be written to.", ANOTHER_OUTPUT)


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Return whether `path` is the same file as any of `others`, under whatever name."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


@contextmanager
def replacing(*paths: Path, records: Records = lambda _: {}) -> Iterator[list[BinaryIO]]:
    """Yield temporary files, which take the places of `paths` only if the block succeeds.

    The `records` are written just before the files are moved into place.
    """
    with _staged(paths, [], records) as drafts, ExitStack() as files:
        yield [files.enter_context(_writing(*pair)) for pair in zip(drafts, paths, strict=True)]


def write_files(
    contents: Mapping[Path, bytes], outdated: Sequence[Path] = (), records: Records = lambda _: {}
) -> None:
    """Write files that belong together with their `records`, and remove the `outdated` ones."""
    with _staged(list(contents), outdated, records) as drafts:
        for draft, (path, content) in zip(drafts, contents.items(), strict=True):
            with _writing(draft, path) as file:
                file.write(content)


@contextmanager
def _staged(
    paths: Sequence[Path], outdated: Sequence[Path], records: Records
) -> Iterator[list[Path]]:
    """Yield where to write each of `paths`, and move them all into place if the block succeeds."""
    finals = list(map(_destination, paths))
    gone = [path.parent.resolve() / path.name for path in outdated if path.is_file()]
    made = sorted({folder for final in finals for folder in final.parents if not folder.exists()})
    try:
        with ExitStack() as stack:
            scratch = {}
            for parent in {path.parent for path in (*finals, *gone)}:
                parent.mkdir(parents=True, exist_ok=True)
                scratch[parent] = stack.enter_context(scratch_folder(parent))
                (scratch[parent] / NEW).mkdir()
            drafts = [scratch[final.parent] / NEW / final.name for final in finals]
            yield drafts
            for draft, final in zip(drafts, finals, strict=True):
                with suppress(FileNotFoundError):
                    draft.chmod(final.stat().st_mode)
            moves = list(zip(drafts, finals, strict=True))
            if together := len(finals) + len(gone) > 1:
                old = (path for path in (*finals, *gone) if path.exists())
                moves[:0] = [(path, scratch[path.parent] / OLD / path.name) for path in old]
            with _recorded(records(drafts), drafts):
                _move_all(moves, [folder / OLD for folder in scratch.values()] * together)
    except BaseException:
        for folder in reversed(made):
            with suppress(OSError):
                folder.rmdir()
        raise


@contextmanager
def _recorded(records: Mapping[Path, bytes], drafts: Sequence[Path]) -> Iterator[None]:
    """Write `records`, and restore the earlier ones if the block fails to move the `drafts`."""
    earlier: dict[Path, bytes | None] = {}
    try:
        for path, content in records.items():
            earlier[path] = path.read_bytes() if os.access(path, os.R_OK) else None
            _write_record(path, content)
        yield
    except BaseException:
        if all(draft.exists() for draft in drafts):
            for path, earlier_content in earlier.items():
                with suppress(OSError):
                    _write_record(path, earlier_content)
        raise


def _write_record(path: Path, content: bytes | None) -> None:
    """Replace `path` atomically without following a link, or remove it if `content` is None."""
    if content is None:
        path.unlink(missing_ok=True)
        return
    with scratch_folder(path.parent) as scratch:
        with _writing(scratch / path.name, path) as file:
            file.write(content)
        _move_all([(scratch / path.name, path)], [])


def _move_all(moves: list[tuple[Path, Path]], shelves: list[Path]) -> None:
    """Old files are shelved before any new one arrives, so not even a crash leaves some of each."""
    begun = []
    try:
        for source, _ in moves:
            source.replace(source)  # fails if it is locked, while nothing has changed yet
        for shelf in shelves:
            shelf.mkdir()
        for source, destination in moves:
            begun.append((source, destination))
            source.replace(destination)
    except BaseException as error:
        for source, destination in reversed(begun):
            if len(moves) > 1 and not source.exists():
                destination.replace(source)
        for shelf in filter(Path.exists, shelves):
            shelf.rmdir()
        if isinstance(error, OSError):
            name = next((p for move in begun[-1:] for p in move if ".dasf-" not in str(p)), source)
            cause = f"it cannot be replaced ({error.strerror or error}), so no file was changed."
            raise InputError(name, cause, "Close any program that has it open.") from error
        raise


@contextmanager
def _writing(draft: Path, path: Path) -> Iterator[BinaryIO]:
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise


def _destination(path: Path) -> Path:
    """The file that `path` leads to, if it is one that can be replaced."""
    try:
        status = path.stat()
    except OSError as error:
        if error.errno not in (errno.ENOENT, errno.ENOTDIR):  # such as a loop of links
            raise
        status = None
    final = Path(os.path.realpath(path))
    if status is not None and _is_stream(path, status):
        cause = "it is a stream, such as standard output, where a file is to be written."
        raise InputError(path, cause, ANOTHER_OUTPUT)
    if any(known.exists() and not known.is_file() for known in (path, final)):
        kind = "a folder" if final.is_dir() else "a device or a pipe"
        raise InputError(path, f"it is {kind}, where a file is to be written.")
    return final


def _is_stream(path: Path, status: os.stat_result) -> bool:
    """A shell may have opened a file as one of ours, and replacing it would lose what it holds."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if path.is_file() and os.path.samestat(status, os.fstat(descriptor)):
                return True
    return bool(re.match(r"/(dev|proc/[^/]+)/fd/", path.absolute().as_posix()))


@contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    """A hidden folder in `parent`. Making one clears away what killed runs have left there."""
    finish_abandoned(parent)
    folder = Path(mkdtemp(prefix=".dasf-", dir=parent))
    try:
        folder.chmod(parent.stat().st_mode)  # a cluster's workers may run as other users
        yield folder
    finally:
        with suppress(OSError):
            _clear(folder)


def finish_abandoned(parent: Path) -> None:
    """Finish the replacements that killed runs began in `parent`, and remove what they left."""
    for folder in filter(Path.is_dir, parent.glob(".dasf-*")):
        with suppress(OSError):
            if _is_abandoned(folder):
                _clear(folder)


def _is_abandoned(folder: Path) -> bool:
    if folder.is_symlink() or folder.stat().st_uid != getattr(os, "getuid", int)():
        return False
    deadline = time.monotonic() + RENAMING_SECONDS
    while (folder / OLD).exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    written = max(path.lstat().st_mtime for path in (folder, *folder.rglob("*")))
    return (folder / OLD).exists() or time.time() - written > ABANDONED_SECONDS


def _clear(folder: Path) -> None:
    """Remove it, but first finish any replacement that it had begun, so that no file is lost."""
    if (folder / OLD).exists():
        for path in (folder / NEW).iterdir():
            path.replace(folder.parent / path.name)
    shutil.rmtree(folder)
