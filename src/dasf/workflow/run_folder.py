"""The files of a run, how they are told from the user's own, and what an audit reads back."""

import hashlib
import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from scipy import sparse

from dasf.core.domain import Domain
from dasf.core.predictor import Predictor
from dasf.core.rows import Rows, blocks
from dasf.encode.encoding import Encoding
from dasf.persist.archive import DESCRIPTION
from dasf.persist.model_file import load, model_bytes
from dasf.persist.output import ANOTHER_OUTPUT, check_outputs
from dasf.read.cells import value_key
from dasf.read.files import SUFFIXES
from dasf.report.page import summary_of
from dasf.report.summary import Summary, Target
from dasf.utils.errors import InputError

PREDICTIONS, MODEL, SOURCE_ONLY = "predictions.csv", "model.dasf", "source_only.dasf"
REPORT, SUMMARY = "report.html", "summary.json"
OUTPUTS = (PREDICTIONS, MODEL, SOURCE_ONLY, REPORT, SUMMARY)

# An audit adds its result, and the rows that it has drawn.
AUDIT, DRAWN = "audit.json", "audit_sample.json"

# A decision adds the rows that it does not accept.
REVIEW = "review.csv"

ALL = (*OUTPUTS, AUDIT, DRAWN, REVIEW)

FIT_AGAIN = "Fit again, and audit that run."

# What dasf's files of each name hold, in every release.
_SIGNATURES = {
    PREDICTIONS: rb"\A(.*,)?prediction,(\"?probability_|lower,upper\b)",
    MODEL: DESCRIPTION.encode(),
    SOURCE_ONLY: DESCRIPTION.encode(),
    REPORT: rb"<p>Made by dasf ",
    SUMMARY: rb'"dasf_version":',
    AUDIT: rb'"more_labels":',
    DRAWN: rb'\A{"(strata|target)":',
    REVIEW: rb"\A.*,prediction,confidence\r?\n",
}


def is_ours(path: Path) -> bool:
    """Whether dasf wrote this file of a run. Tables that someone has changed are theirs."""
    if not path.is_file() or not re.search(_SIGNATURES[path.name], content := path.read_bytes()):
        return False
    written = path.suffix == ".csv" and summary_in(path.parent).get(f"{path.stem}_digest")
    return not written or written == hashlib.sha256(content).hexdigest()


def summary_in(folder: Path) -> dict[str, Any]:
    """That of the run in `folder`, or else nothing."""
    try:
        return dict(json.loads((folder / SUMMARY).read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def check_run_folder(folder: Path, inputs: list[Path], names: Iterable[str] = OUTPUTS) -> None:
    """Refuse a folder in which writing these files would replace something of the user's."""
    paths = [folder / name for name in names]
    check_outputs(paths, inputs)
    if not folder.exists() and folder.suffix.lower() in (*SUFFIXES, ".html"):
        raise InputError(folder, "the output is a folder of files, not one file.", ANOTHER_OUTPUT)
    for path in paths:
        if path.exists() and path.stat().st_size and not is_ours(path):
            cause = "it would be replaced, but dasf did not write it, or it has been edited since."
            raise InputError(path, cause, "Move it, or write to another folder.")


def report_in(folder: Path) -> Summary | None:
    """The whole summary, which the run's page carries."""
    return summary_of((folder / REPORT).read_bytes()) if (folder / REPORT).is_file() else None


def summary_of_run(folder: Path) -> Summary:
    """That of the page or else, if someone has edited that, of summary.json."""
    try:
        return report_in(folder) or msgspec.convert(summary_in(folder), Summary)
    except msgspec.ValidationError:
        raise InputError(folder / SUMMARY, "it is from an earlier dasf.", FIT_AGAIN) from None


def has_audit_of(folder: Path, model: Predictor, target: Target) -> bool:
    """Whether `folder` holds an audit of this very model on this very target."""
    if not all(is_ours(folder / name) for name in (AUDIT, MODEL)):
        return False
    earlier = summary_in(folder).get("target", {})
    same = all(earlier.get(key) == getattr(target, key) for key in ("digest", "given_positions"))
    with suppress(ValueError):
        theirs = load(folder / MODEL).predictor
        return same and model_bytes(theirs) == model_bytes(replace(model, known=theirs.known))
    return False


def target_in(folder: Path) -> Target:
    """That of the run which a fit wrote in `folder`."""
    if not (folder / MODEL).is_file() or not (folder / SUMMARY).is_file():
        cause = f"it is not the folder of a run, which holds {MODEL} and {SUMMARY}."
        raise InputError(folder, cause, "Name the folder that dasf fit wrote.")
    with suppress(msgspec.ValidationError):
        if (target := msgspec.convert(summary_in(folder).get("target"), Target)).digest:
            return target
    cause = "it does not identify the target: it is damaged, or from an earlier dasf."
    raise InputError(folder / SUMMARY, cause, FIT_AGAIN)


def id_digest(ids: Iterable[str]) -> str:
    """Of the rows' names, however a spreadsheet would spell them."""
    return hashlib.sha256("\n".join(map(value_key, ids)).encode(errors="replace")).hexdigest()


def target_digest(encoding: Encoding, target: Domain) -> str:
    """Of a table's encoded rows. An encoder's last digits vary, so its input stands for those."""
    table, X = target.table, target.X
    if not (opaque := [column for column in encoding.columns if column.opaque]):
        return digest(X)
    plain = np.repeat(*np.array([(not c.opaque, c.width) for c in encoding.columns]).T)
    contents = (column.content(table, encoding.missing_in(column.name)) for column in opaque)
    own = digest(X[:, np.flatnonzero(plain)])
    return hashlib.sha256(own.encode() + b"".join(contents)).hexdigest()


def digest(X: Rows) -> str:
    """Of encoded rows, in single precision, so that saving their file again does not change it."""
    found = hashlib.sha256()
    for rows in blocks(X, 1):
        cells = sparse.csr_array(X[rows]).sorted_indices()
        for part, kind in ((cells.indptr, "<i8"), (cells.indices, "<i8"), (cells.data, "<f4")):
            with np.errstate(over="ignore"):
                found.update(part.astype(kind).tobytes())
    return found.hexdigest()
