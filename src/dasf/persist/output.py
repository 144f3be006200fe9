"""Files that appear whole or not at all, and never in place of an input."""

import os
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dasf.utils.errors import InputError, Message, Option

ANOTHER_OUTPUT = Message("Choose another {}.", Option("out"))


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Refuse, before any work is done, outputs that are inputs or cannot be written."""
    present = [path for path in inputs if path.exists()]
    for path in outputs:
        final = path.resolve()  # new/../input.csv does not exist, yet would be written
        if final.exists() and any(final.samefile(other) for other in present):
            raise InputError(path, "the output would replace this input.", ANOTHER_OUTPUT)
        _check_replaceable(path)
        folder = next(parent for parent in final.parents if parent.exists())
        if not folder.is_dir():
            raise InputError(folder, "it is a file, where a folder is needed.", ANOTHER_OUTPUT)
        if not os.access(folder, os.W_OK):
            raise InputError(folder, "this folder cannot be written to.", ANOTHER_OUTPUT)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a temporary file, which takes the place of `path` only if the block succeeds."""
    _check_replaceable(path)
    final = path.resolve()
    made = [folder for folder in final.parents if not folder.exists()]
    temporary = final.with_name(f".dasf-{secrets.token_hex(6)}.part")
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with temporary.open("xb") as file:
            yield file
            _to_disk(file)
        if final.exists():
            temporary.chmod(final.stat().st_mode)
        temporary.replace(final)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()
        if isinstance(error, OSError) and error.errno and error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise


def write_files(contents: Mapping[Path, bytes], outdated: Iterable[Path] = ()) -> None:
    """Write files that belong together: none is replaced, or removed, until all are on disk."""
    with ExitStack() as files:
        for path, content in contents.items():
            file = files.enter_context(replacing(path))
            file.write(content)
            _to_disk(file)
        for path in outdated:
            path.unlink(missing_ok=True)


def _to_disk(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def _check_replaceable(path: Path) -> None:
    for known in (path, path.resolve()):
        if known.exists() and not known.is_file():
            kind = "a folder" if known.is_dir() else "a device or a pipe"
            raise InputError(path, f"it is {kind}, where a file is to be written.")
