"""`dasf explain`."""

from dataclasses import dataclass
from math import floor, log10
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dasf.cli.console import say, show_table
from dasf.cli.options import DataFile, IdColumn, Ignore, LayoutOptions, ModelFile
from dasf.utils.errors import counted

if TYPE_CHECKING:
    import numpy as np

    from dasf.core.heads import ClassHead, ValueHead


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
    """Show which values and landmarks gave one row its label or value."""
    from dasf.core.heads import ValueHead
    from dasf.persist.model_file import load
    from dasf.report.importance import drivers
    from dasf.report.saved import fields_of, landmarks_of, typical_row
    from dasf.report.wording import figure
    from dasf.workflow.model_reader import ModelReader

    reader = ModelReader.of(load(model), layout.checked(), id_column, ignore)
    table = reader.read_row(file, row)
    saved, features = reader.model_for(table)
    parts, likeness = saved.explain(features), saved.project(features)[0]
    known_as = "".join(f" ({name} {cells[0]})" for name, cells in reader.ids(table).items())
    head, subject = saved.head, f"Row {row}{known_as}"
    if isinstance(head, ValueHead):
        words = _tell_value(subject, head, parts.scores)
    else:
        words = _tell_class(subject, head, parts.scores)
    own = saved if reader.model.batches else reader.model
    field_map, typical = fields_of(own), typical_row(saved)
    has_values = field_map.size > len(field_map.opaque)
    if has_values and typical is not None and saved.projection.similarity.kind != "callable":
        values = drivers(saved, field_map, saved.inputs.rows(features), typical)
        say()
        show_table(
            ["Column", "This row", "Typical", "Effect"],
            [
                (v.column, figure(v.value), figure(v.typical), words.effect(v.effect))
                for v in values
            ],
            title=f"What drove it: {words.sides}",
        )
        say(f"An effect is {words.loss} that would be lost if that value alone were typical.")
        say()
    say(words.rule)
    say("Each landmark adds its weight times the row's likeness to it.")
    if saved.projection.mean.any():
        say("A likeness below 0 means that the row is less like the landmark than most rows are.")

    outputs, landmarks = list(words.outputs), landmarks_of(own, field_map)
    shares = parts.contributions[0, outputs]
    used = [landmark for landmark in landmarks if saved.coef_[outputs, landmark.index].any()]
    used.sort(key=lambda landmark: -abs(shares[:, landmark.index]).max())
    lines = [
        [
            m.number,
            f"{likeness[m.index]:.2f}",
            *map(words.part, shares[:, m.index]),
            "trend: " * m.trend + m.headline,
        ]
        for m in used
    ]
    lines.append(["Intercept", "", *map(words.part, parts.intercept[outputs]), ""])
    lines.append([words.total, "", *map(words.part, parts.scores[0, outputs]), ""])
    say()
    show_table(["Landmark", "Likeness", *words.outputs.values(), "What sets it apart"], lines)
    if unused := len(landmarks) - len(used):
        say(f"Not listed: {counted(unused, 'landmark')} with no weight in these classes.")


@dataclass(frozen=True)
class _Words:
    """How to speak of one row's scores."""

    outputs: dict[int, str]  # those to show, with their headings
    rule: str
    sides: str
    loss: str = "the lead in score"
    total: str = "Score"
    places: int = 6

    def part(self, value: float) -> str:
        return f"{value:+.{self.places}f}" if value else "0"

    def effect(self, value: float) -> str:
        return f"{value:+.{max(self.places - 4, 0)}f}"


def _tell_class(subject: str, head: "ClassHead", scores: "np.ndarray") -> _Words:
    from dasf.core.heads import class_scores
    from dasf.report.wording import percent

    first, second = (-class_scores(scores)[0]).argsort(kind="stable")[:2]
    chances, names = head.probabilities(scores)[0], [f'"{label}"' for label in head.classes]
    say(
        f"{subject} is {names[first]} ({percent(chances[first])}); the runner-up is "
        f"{names[second]} ({percent(chances[second])}).",
        "bold",
    )
    if chances[first] < chances.max():
        say(
            "A rare class can be the label where it is not the likeliest, so that it is not missed."
        )
    sides = f"above 0 is for {names[first]}, and below is for {names[second]}"
    if len(names) == 2:
        rule = f"A score above 0 means {names[1]}, and one below means {names[0]}."
        return _Words({0: "Contribution"}, rule, sides)
    outputs = {code: f"To {names[code]}" for code in (first, second)}
    return _Words(outputs, "Each class has a score, and the highest wins.", sides)


def _tell_value(subject: str, head: "ValueHead", scores: "np.ndarray") -> _Words:
    from dasf.core.heads import COVERAGE

    low, high = head.intervals(scores)[0]
    places = 6 - floor(log10(head.half_widths.min()))  # six digits of the interval's half-width
    value, low, high = (f"{x:,.{max(places - 4, 0)}f}" for x in (scores[0, 0], low, high))
    say(f"{subject} is predicted as {value} ({COVERAGE:.0%} interval: {low} to {high}).", "bold")
    rule = "The prediction is a sum. The trend's likeness is how far along it the row lies."
    sides, loss = "above 0 raises the prediction", "the part of the prediction"
    return _Words({0: "Contribution"}, rule, sides, loss, "Prediction", max(places, 0))
