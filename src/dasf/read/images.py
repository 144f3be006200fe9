"""Folders of images as tables of their names, and images as people see them."""

import hashlib
import os
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dasf.read.columns import strings
from dasf.read.folders import files_below
from dasf.read.table import Table
from dasf.utils.errors import InputError, listed
from dasf.utils.extras import require_extra
from dasf.utils.limits import MAX_PIXELS

FILE, LABEL = "file", "label"

IMAGES = (".jpg", ".jpeg", ".jfif", ".png", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".avif")

# Pillow goes by a file's bytes, and for some other formats it would start a program.
_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "GIF", "WEBP", "AVIF")

_LITTER = ("__macosx", "thumbs.db", "desktop.ini")

# An encoder scales the short side up, so a long thin strip is cut to this shape.
LONGEST_RATIO = 20


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGES


def image_table(path: Path) -> Table:
    """A row for each image in and below a folder, labelled by its subfolder; or for one image."""
    if not path.is_dir():
        return _table(str(path), path.parent, [path.name])
    found = files_below(path, lambda name: name[0] == "." or name.lower() in _LITTER)
    files, others = (
        [one.relative_to(path).as_posix() for one in found if is_image(one) is wanted]
        for wanted in (True, False)
    )
    if not files:
        remedy = f"Name a file, or a folder of images such as {listed(IMAGES[::3])}."
        raise InputError(path, "it is a folder with no images.", remedy)
    warning = f"Passed over in {path}, as they are not images that dasf reads: {listed(others)}."
    labels = [name.partition("/")[0] if "/" in name else "" for name in files]
    return _table(str(path), path, files, labels, (warning,) * bool(others))


def images_at(given: Any, origin: str) -> Table:
    """The table of a folder, of one image, or of a sequence of images' paths."""
    if isinstance(given, str | os.PathLike):
        return image_table(Path(given))
    paths: list[Any] = (
        list(given) if np.iterable(given) and not hasattr(given, "columns") else [None]
    )
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise TypeError(f"{origin} must be a folder of images, or a list of their paths.")
    return _table(origin, Path(), paths)


def _table(
    origin: str,
    folder: Path,
    files: Sequence[str | os.PathLike[str]],
    labels: Sequence[str] = (),
    notes: tuple[str, ...] = (),
) -> Table:
    """The table of `files`, which are relative to `folder`."""
    names = [os.fspath(file) for file in files]
    return Table(
        origin,
        (FILE, LABEL),
        (strings(names), strings(labels or [""] * len(names))),
        np.arange(1, len(names) + 1),
        label=LABEL,
        id=FILE,
        warnings=notes,
        images=np.array([folder / name for name in names], dtype=object),
    )


def content_key(path: Path) -> bytes:
    """What two copies of one image have in common."""
    if not path.is_file():
        raise InputError(path, "there is no such file.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def open_image(path: Path, side: int) -> Any:
    """An upright RGB image on white, which may be reduced as long as each side has `side`."""
    require_extra("pretrained", path, "reading an image", "PIL")
    from PIL import Image, ImageOps

    too_large = InputError(path, f"the image is over the limit of {MAX_PIXELS:,} pixels.")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise too_large
            file.draft(None, (side, side))
            image = _as_rgb(ImageOps.exif_transpose(file))
    except InputError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = "it is damaged, or is not an image."
        raise InputError(path, cause, "Replace it, or move it out of the folder.") from error
    if max(image.size) > (longest := LONGEST_RATIO * min(image.size)):
        image = ImageOps.fit(image, (min(image.width, longest), min(image.height, longest)))
    return image.reduce(max(min(image.size) // side, 1))


def _as_rgb(image: Any) -> Any:
    from PIL import Image

    if image.mode[0] in "IF":  # over 8 bits, of which a microscope or a scanner uses only some
        values = np.nan_to_num(np.asarray(image, dtype=np.float32))
        shares = (values - (low := min(values.min(), 0))) / (values.max() - low or 1)
        image = Image.fromarray(np.rint(255 * shares).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
