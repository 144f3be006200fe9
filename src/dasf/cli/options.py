"""The arguments and options that several commands share."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option


class Method(StrEnum):
    AUTO = "auto"
    DASF = "dasf"
    SF = "sf"
    SVM = "svm"
    TSVM = "tsvm"
    DASVM = "dasvm"


class Decimal(StrEnum):
    POINT = "point"
    COMMA = "comma"


class SimilarLabels(StrEnum):
    MERGE = "merge"
    KEEP = "keep"


def _column_option(flag: str, text: str, metavar: str | None = "COLUMN") -> Any:
    return Option(flag, help=text, metavar=metavar, rich_help_panel="Columns")


def _layout_option(flag: str, text: str, metavar: str | None = None, **limits: Any) -> Any:
    panel = "File layout (give each once for all files, or once for each file)"
    return Option(flag, help=text, metavar=metavar, rich_help_panel=panel, **limits)


Files = Annotated[
    list[Path],
    Argument(metavar="SOURCE... TARGET", help="One or more labelled files, then the one to label."),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model file, such as model.dasf.")]
DataFile = Annotated[Path, Argument(metavar="FILE", help="A file with the model's columns.")]
IdColumn = Annotated[
    str | None, _column_option("--id", "A column that names the rows; outputs carry it as typed.")
]
Ignore = Annotated[list[str] | None, _column_option("--ignore", "Leave a column out. Repeatable.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seeds all random choices.")]
Jobs = Annotated[
    int | None, Option(min=1, metavar="N", help="Cores to use.", show_default="all cores")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Do the work on this Dask scheduler's cluster.")
]
TargetLabels = Annotated[
    Path | None,
    Option(metavar="FILE", help="Labels for some target rows, such as a sheet from dasf suggest."),
]


@dataclass(frozen=True)
class Layout:
    """How files are laid out."""

    header: Annotated[
        list[bool] | None,
        _layout_option(
            "--header/--no-header",
            "Whether the first line names the columns. If not, they go by position, from 1.",
        ),
    ] = None
    skip_rows: Annotated[
        list[int] | None, _layout_option("--skip-rows", "Lines above the header.", "N", min=0)
    ] = None
    skip_footer: Annotated[
        list[int] | None,
        _layout_option(
            "--skip-footer", "Rows at the end to leave out, such as totals.", "N", min=0
        ),
    ] = None
    sheet: Annotated[list[str] | None, _layout_option("--sheet", "A workbook's sheet.", "NAME")] = (
        None
    )
    encoding: Annotated[
        list[str] | None, _layout_option("--encoding", "If not UTF-8: cp1252, utf-16, ...", "NAME")
    ] = None
    separator: Annotated[
        list[str] | None,
        _layout_option("--separator", "Between cells, if it is not found; 'tab' is one.", "TEXT"),
    ] = None
    decimal: Annotated[
        list[Decimal] | None, _layout_option("--decimal", "The decimal mark, if it is not clear.")
    ] = None


@dataclass(frozen=True)
class Columns:
    """What the columns of a source and a target are for."""

    label: Annotated[
        str | None, _column_option("--label", "The source's labels; a target's serve for scores.")
    ] = None
    id_column: IdColumn = None
    ignore: Ignore = None
    categorical: Annotated[
        list[str] | None, _column_option("--categorical", "Read as categories. Repeatable.")
    ] = None
    text: Annotated[list[str] | None, _column_option("--text", "Read as words. Repeatable.")] = None
    missing: Annotated[
        list[str] | None,
        _column_option("--missing", "Another spelling of an empty cell. Repeatable.", "TEXT"),
    ] = None
    similar_labels: Annotated[
        SimilarLabels | None,
        _column_option("--similar-labels", "Whether Yes and yes are one class or two.", None),
    ] = None


@dataclass(frozen=True)
class Effort:
    """How fitting is run."""

    seed: Seed = 0
    max_landmarks: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Cap the candidate landmarks of auto, dasf and sf."),
    ] = None
    jobs: Jobs = None
    scheduler: Scheduler = None
