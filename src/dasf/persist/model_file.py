"""`save` and `load`. docs/formats.md specifies the format."""

import os
from pathlib import Path
from typing import Any

import msgspec

from dasf.core.fitted import Model, predictor_of
from dasf.core.predictor import Predictor
from dasf.core.similarity import SimilarityFunction
from dasf.persist.archive import damaged, pack, unpack
from dasf.persist.migrations import migrate
from dasf.persist.output import check_suffix
from dasf.persist.overwriting import OverwritePolicy
from dasf.persist.records import from_record, to_record
from dasf.persist.schema import ModelRecord
from dasf.utils.errors import InputError


def save(model: Any, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
    """Write a model to one file, which holds no pickle and which every later release opens.

    The file holds what prediction needs. It holds neither the estimator's account of its fit nor
    the code of a callable similarity. An existing file is replaced only by a complete one.

    Parameters
    ----------
    model : fitted dasf estimator, Pipeline or Model
        A pipeline must be a `TableEncoder` and then an estimator.
    path : str or path-like
    overwrite : bool, default=False
        Replace the file even if dasf did not write it, or it has been changed since.

    Raises
    ------
    TypeError
        If `model` is not one of dasf's, or its landmarks are objects other than JSON values.
    ValueError
        If `model` is not fitted, `path` ends as another format does, such as ``.pkl``, or `path`
        holds a file that may not be replaced.
    """
    check_suffix(Path(path), "a dasf model file", ".dasf", ".model", ".zip")
    OverwritePolicy(overwrite=overwrite).write({Path(path): model_bytes(predictor_of(model))})


def load(path: str | os.PathLike[str], *, similarity: SimilarityFunction | None = None) -> Model:
    """Open a model file. This runs no code from the file, and imports no fitting code.

    Parameters
    ----------
    path : str or path-like
        A file written by `save` or by ``dasf fit``.
    similarity : callable, optional
        The function that the model was fitted with, if it was fitted with one.

    Returns
    -------
    Model
        It predicts as the estimator did, and takes what the estimator or pipeline took.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, foreign, too large or from a newer release, or if
        `similarity` is needed and not given, or given and not needed.
    """
    model = open_model(Path(path), similarity)
    needed = model.model.projection.similarity.kind == "callable"
    if needed and not callable(similarity):
        raise InputError(
            path,
            "it was fitted with a similarity function, and a file holds no code.",
            "In Python, pass the same function: dasf.load(path, similarity=function).",
        )
    if similarity is not None and not needed:
        raise InputError(path, "its similarity is built in, so it takes no similarity=.")
    return Model(model)


def open_model(path: Path, function: SimilarityFunction | None = None) -> Predictor:
    """Like `load`, but a model that lacks its similarity function opens too, to be looked at."""
    version, document, arrays = unpack(path)
    try:
        migrate(version, document, arrays)
        return from_record(msgspec.convert(document, ModelRecord), arrays, function)
    except KeyError as error:
        raise damaged(path, f"{error} is missing") from error
    except (TypeError, ValueError, IndexError, OverflowError, msgspec.ValidationError) as error:
        raise damaged(path, error) from error


def model_bytes(model: Predictor) -> bytes:
    """The content of the model file."""
    record, arrays = to_record(model)
    return pack(msgspec.to_builtins(record), arrays)
