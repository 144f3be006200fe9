"""`dasf explain`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dasf.cli.console import say, show_table
from dasf.cli.options import DataFile, IdColumn, Ignore, Layout, ModelFile
from dasf.io.errors import InputError, counted

if TYPE_CHECKING:
    from dasf.io.predictions import Job
    from dasf.io.table import Table


def explain(
    model: ModelFile,
    file: DataFile,
    *,
    row: Annotated[
        int, Option(min=1, metavar="N", help="The row: 1 is the first below the header.")
    ],
    id_column: IdColumn = None,
    ignore: Ignore = None,
    layout: Layout,
) -> None:
    """Show each landmark's contribution to one row's prediction."""
    import numpy as np

    from dasf.cli.inputs import make_job
    from dasf.io.model_file import load
    from dasf.model import class_scores, probabilities
    from dasf.report.saved import landmarks_of, layout_of
    from dasf.report.wording import percent

    saved = load(model)
    job = make_job(saved, layout, id_column, ignore)
    table = _read_row(job, file, row)
    features = job.features(table)
    parts, likeness = saved.explain(features), saved.project(features)[0]
    first, second = np.argsort(-class_scores(parts.scores)[0], kind="stable")[:2]
    chances = probabilities(parts.scores, saved._model.temperature)[0]
    names = [f'"{label}"' for label in saved.classes_]
    known_as = "".join(f" ({name} {cells[0]})" for name, cells in job.ids(table).items())
    say(
        f"Row {row}{known_as} is {names[first]} ({percent(chances[first])}); the runner-up is "
        f"{names[second]} ({percent(chances[second])}).",
        "bold",
    )
    if len(names) == 2:
        outputs, header = [0], ["Contribution"]
        say(f"A score above 0 means {names[1]}, and one below means {names[0]}.")
    else:
        outputs, header = [first, second], [f"To {names[first]}", f"To {names[second]}"]
        say("Each class has a score, and the highest wins.")
    say("Each landmark adds its weight times the row's likeness to it.")
    if saved._model.projection.mean.any():
        say("A likeness below 0 means that the row is less like the landmark than most rows are.")

    shares = parts.contributions[0, outputs]
    landmarks = landmarks_of(saved, layout_of(saved))
    used = [landmark for landmark in landmarks if saved.coef_[outputs, landmark.index].any()]
    used.sort(key=lambda landmark: -np.abs(shares[:, landmark.index]).max())
    lines = [
        [m.number, f"{likeness[m.index]:.2f}", *_signed(shares[:, m.index]), m.headline]
        for m in used
    ]
    lines.append(["Intercept", "", *_signed(parts.intercept[outputs]), ""])
    lines.append(["Score", "", *_signed(parts.scores[0, outputs]), ""])
    say()
    show_table(["Landmark", "Likeness", *header, "What sets it apart"], lines)
    if unused := len(landmarks) - len(used):
        say(f"Not listed: {counted(unused, 'landmark')} with no weight in these classes.")


def _signed(values: Iterable[float]) -> list[str]:
    return [f"{value:+.6f}" if value else "0" for value in values]


def _read_row(job: "Job", file: Path, row: int) -> "Table":
    """Read no further than the row, since the file may be larger than memory."""
    from dasf.io.reading import read_chunks

    n_rows = 0
    for table in read_chunks(file, job.options):
        if row <= n_rows + len(table):
            return table.take(slice(row - n_rows - 1, row - n_rows))
        n_rows += len(table)
    raise InputError(file, f"there is no row {row}: it has {counted(n_rows, 'row')}.")
