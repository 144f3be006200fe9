"""The container of a model file: a ZIP archive of one JSON document and some .npy arrays."""

import json
import zlib
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from dasf.persist.schema import VERSION
from dasf.utils.errors import InputError
from dasf.utils.limits import MAX_DESCRIPTION_BYTES, MAX_MODEL_BYTES

FORMAT = "dasf-model"

# Written first, so its name stands at a fixed offset even in a file that has lost its end.
DESCRIPTION = "dasf.json"
_SIGNATURE, _NAME_OFFSET = b"PK\x03\x04", 30

_UNREADABLE = (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, MemoryError)


def pack(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    """The bytes of a model file. They depend on the model alone, not on the time."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **description}, allow_nan=False)
    # Each array also takes a header of 128 bytes.
    size = len(text) + sum(array.nbytes + 128 for array in arrays.values())
    if size > MAX_MODEL_BYTES or len(text) > MAX_DESCRIPTION_BYTES:
        raise ValueError(f"The model takes {size:,} bytes, which is more than `load` would open.")
    content = BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr(ZipInfo(DESCRIPTION), text, ZIP_DEFLATED)
        for name, array in arrays.items():
            member = BytesIO()
            np.save(member, array, allow_pickle=False)
            archive.writestr(ZipInfo(f"{name}.npy"), member.getvalue(), ZIP_DEFLATED)
    return content.getvalue()


def unpack(path: Path) -> tuple[int, dict[str, Any], dict[str, np.ndarray]]:
    """A file's version and contents, or why it is foreign, damaged, too large or too new."""
    if path.is_dir():
        remedy = f"Name a model file, such as {path / 'model.dasf'}."
        raise InputError(path, "it is a folder.", remedy)
    with path.open("rb") as file:
        start = file.read(_NAME_OFFSET + len(DESCRIPTION))
        if not start:
            raise InputError(path, "the file is empty.")
        try:
            archive = ZipFile(file)
        except _UNREADABLE as error:
            ours = _SIGNATURE.startswith(start[:4]) and DESCRIPTION.encode().startswith(
                start[_NAME_OFFSET:]
            )
            cause = "the model file is truncated." if ours else "it is not a dasf model file."
            raise InputError(path, cause) from error
        try:
            description = _description(path, archive)
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = {name.removesuffix(".npy"): _array(archive, name) for name in names}
            del description["format"]
            return description.pop("version"), description, arrays
        except InputError:
            raise
        except _UNREADABLE as error:
            raise damaged(path, error) from error


def damaged(path: Path, cause: object) -> InputError:
    """The error for a file that is ours but makes no sense."""
    return InputError(path, f"the model file is damaged ({cause}).")


def _description(path: Path, archive: ZipFile) -> dict[str, Any]:
    if DESCRIPTION not in archive.namelist():
        raise InputError(path, "it is not a dasf model file.")
    # zipfile yields no more of a member than the size that the archive declares for it.
    sizes = (
        (sum(member.file_size for member in archive.infolist()), MAX_MODEL_BYTES),
        (archive.getinfo(DESCRIPTION).file_size, MAX_DESCRIPTION_BYTES),
    )
    for size, limit in sizes:
        if size > limit:
            raise InputError(path, f"it unpacks to {size:,} bytes and the limit is {limit:,}.")
    with archive.open(DESCRIPTION) as member:
        description = json.loads(member.read(MAX_DESCRIPTION_BYTES))
    if not isinstance(description, dict) or description.get("format") != FORMAT:
        raise InputError(path, "it is not a dasf model file.")
    version = description.get("version")
    if not isinstance(version, int) or version < 1:
        raise damaged(path, "it states no version")
    if version > VERSION:
        raise InputError(
            path,
            f"it was saved by a newer dasf, in format {version}, and this one reads up to format "
            f"{VERSION}.",
            "Upgrade dasf.",
        )
    return description


def _array(archive: ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        if member.read(1):  # reaching the end is also what checks the CRC
            raise ValueError(f"{name} is longer than its header says")
    return array
