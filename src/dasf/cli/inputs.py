"""From the command line's words to tables."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dasf.cli.options import Columns, Layout
from dasf.io.errors import InputError, counted
from dasf.io.labels import Classes
from dasf.io.options import ReadOptions
from dasf.io.predictions import Job
from dasf.io.problem import Problem, Roles, prepare
from dasf.io.reading import read_table
from dasf.io.saved import SavedModel
from dasf.io.table import Table
from dasf.io.target_labels import read_labels

_SPELLINGS = {
    "separator": {"tab": "\t", "\\t": "\t", "space": " "},
    "decimal": {"point": ".", "comma": ","},
}
_FOR_EACH = "If the files differ, give it once for each file in turn, with 0 for none."


def read_options(
    layout: Layout, n_files: int, *, header: bool = True, with_sheet: bool = False
) -> list[ReadOptions]:
    """The options of each file, then those of the sheet of target labels.

    A value given once is for all files but the sheet, which is usually one that we wrote.
    """
    chosen: list[dict[str, Any]] = [{"header": header} for _ in range(n_files)]
    chosen.append({"skip_footer": 0})
    for name, values in vars(layout).items():
        if values and len(values) not in (1, n_files, n_files + with_sheet):
            raise InputError(
                "--" + name.replace("_", "-"),
                f"it is given {len(values)} times for {counted(n_files, 'file')}. Give it once, or "
                "once for each file.",
            )
        each = values * n_files if values and len(values) == 1 else values or ()
        for options, value in zip(chosen, each, strict=False):
            options[name] = _SPELLINGS.get(name, {}).get(value, value)
    return [ReadOptions(**options) for options in chosen]


def read_problem(
    files: Sequence[Path], columns: Columns, layout: Layout, target_labels: Path | None
) -> tuple[Problem, np.ndarray | None]:
    """Read and encode the sources and the target, and the target labels that were given."""
    if len(files) < 2:
        raise InputError(files[0], "give a second file, the target, after the labelled source.")
    *options, for_sheet = read_options(layout, len(files), with_sheet=target_labels is not None)
    roles = Roles(**{name: value for name, value in vars(columns).items() if value is not None})
    try:
        *sources, target = map(read_table, files, options)
        problem = prepare(sources, target, roles)
    except InputError as error:
        origin, cause = error.args
        raise InputError(origin, cause + _skip_hint(str(origin), cause, files, layout)) from error
    problem.findings.warnings.extend(_file_warnings(files, options, layout))
    if target_labels is None:
        return problem, None
    label, table = problem.encoder.label, problem.target.table
    given = read_sheet(target_labels, for_sheet, table, problem.classes, label, roles.id_column)
    return problem, given


def _skip_hint(origin: str, cause: str, files: Sequence[Path], layout: Layout) -> str:
    """How to skip lines of one file only, since advice taken as it stands would cut all files."""
    about_header = any(words in cause for words in ("--no-header", "--skip-rows", "no column"))
    if _given_once(layout.skip_rows) and about_header:
        return f" Note that --skip-rows, given once, holds for every file. {_FOR_EACH}"
    names = [str(file) for file in files]
    for option in (
        "--skip-footer",
        "--skip-rows",
    ):  # a short row, offered both, is more often a note
        if re.search(rf"with (\S+ or )?{option}", cause) and origin in names:
            each = " ".join(f"{option} {int(name == origin)}" for name in names)
            return f" To skip one line of this file alone: {each}"
    return ""


def _file_warnings(
    files: Sequence[Path], options: list[ReadOptions], layout: Layout
) -> Iterator[str]:
    """Slips on the command line that still give a result."""
    if count := _given_once(layout.skip_footer):
        yield (
            f"--skip-footer is given once, so the target, like every file, lost "
            f"{counted(count, 'row')} at its end. {_FOR_EACH}"
        )
    # With a header, a line too many is the header, whose loss is an error.
    if (count := _given_once(layout.skip_rows)) and not all(one.header for one in options):
        yield (
            f"--skip-rows is given once, so the target, like every file, lost "
            f"{counted(count, 'line')} at its start. {_FOR_EACH}"
        )
    sources = zip(files[:-1], options, strict=False)
    if any(file.samefile(files[-1]) and own == options[-1] for file, own in sources):
        yield f"The target, {files[-1]}, is also a source, so its scores will be too high."


def _given_once(counts: list[int] | None) -> int:
    return counts[0] if counts and len(counts) == 1 else 0


def read_sheet(
    path: Path,
    options: ReadOptions,
    target: Table,
    classes: Classes,
    label: str | None,
    id_column: str | None,
) -> np.ndarray:
    """The label that the file behind --target-labels gives each target row, or None."""
    try:
        sheet = read_table(path, options)
    except InputError as error:
        if " --" not in error.args[1]:
            raise
        hint = "For this file, give the option once for each file, and this file's value last."
        raise InputError(path, f"{error.args[1]} {hint}") from error
    return read_labels(sheet, target, classes, label, id_column)


def make_job(
    model: SavedModel,
    layout: Layout,
    id_column: str | None,
    ignore: Sequence[str] | None,
    *,
    with_sheet: bool = False,
) -> Job:
    """How to read files for `model`. Like the source, they may lack a header."""
    if model._width is None:
        raise InputError("MODEL", "its rows are Python objects, which a file does not hold.")
    encoder = model._encoder
    # A .npz or svmlight source has no header either, but says nothing about text files.
    header = encoder is None or encoder.header or not (encoder.label or "").isdigit()
    options = read_options(layout, 1, header=header, with_sheet=with_sheet)[0]
    return Job(model, options, id_column, ignore or ())


def read_for_model(
    model: SavedModel,
    path: Path,
    layout: Layout,
    id_column: str | None = None,
    ignore: Sequence[str] | None = None,
) -> Table:
    """Read a whole file as `dasf predict` does. The model's methods take the result."""
    job = make_job(model, layout, id_column, ignore)
    return job.features(read_table(path, job.options))
