"""`dasf explain`."""

from collections.abc import Iterable
from typing import Annotated

from typer import Option

from dasf.cli.console import say, show_table
from dasf.cli.options import DataFile, IdColumn, Ignore, LayoutOptions, ModelFile
from dasf.utils.errors import counted


def explain(
    model: ModelFile,
    file: DataFile,
    *,
    row: Annotated[
        int, Option(min=1, metavar="N", help="The row: 1 is the first below the header.")
    ],
    id_column: IdColumn = None,
    ignore: Ignore = None,
    layout: LayoutOptions,
) -> None:
    """Show which values and landmarks gave one row its label."""
    import numpy as np

    from dasf.core.heads import class_scores
    from dasf.persist.model_file import load
    from dasf.report.importance import drivers
    from dasf.report.saved import fields_of, landmarks_of, typical_row
    from dasf.report.wording import figure, percent
    from dasf.workflow.model_reader import ModelReader

    reader = ModelReader.of(load(model), layout.checked(), id_column, ignore)
    table = reader.read_row(file, row)
    saved, features = reader.model_for(table)
    parts, likeness = saved.explain(features), saved.project(features)[0]
    first, second = np.argsort(-class_scores(parts.scores)[0], kind="stable")[:2]
    chances = saved.head.probabilities(parts.scores)[0]
    names = [f'"{label}"' for label in saved.classes_]
    known_as = "".join(f" ({name} {cells[0]})" for name, cells in reader.ids(table).items())
    say(
        f"Row {row}{known_as} is {names[first]} ({percent(chances[first])}); the runner-up is "
        f"{names[second]} ({percent(chances[second])}).",
        "bold",
    )
    if chances[first] < chances.max():
        say(
            "A rare class can be the label where it is not the likeliest, so that it is not missed."
        )
    own = saved if reader.model.batches else reader.model
    field_map, typical = fields_of(own), typical_row(saved)
    has_values = field_map.size > len(field_map.opaque)
    if has_values and typical is not None and saved.projection.similarity.kind != "callable":
        values = drivers(saved.landmark_model, field_map, saved.inputs.rows(features), typical)
        say()
        show_table(
            ["Column", "This row", "Typical", "Effect"],
            [(v.column, figure(v.value), figure(v.typical), f"{v.effect:+.2f}") for v in values],
            title=f"What drove it: above 0 is for {names[first]}, and below is for {names[second]}",
        )
        say("An effect is the lead in score that would be lost if that value alone were typical.")
        say()
    if len(names) == 2:
        outputs, header = [0], ["Contribution"]
        say(f"A score above 0 means {names[1]}, and one below means {names[0]}.")
    else:
        outputs, header = [first, second], [f"To {names[first]}", f"To {names[second]}"]
        say("Each class has a score, and the highest wins.")
    say("Each landmark adds its weight times the row's likeness to it.")
    if saved.projection.mean.any():
        say("A likeness below 0 means that the row is less like the landmark than most rows are.")

    shares = parts.contributions[0, outputs]
    landmarks = landmarks_of(own, field_map)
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
