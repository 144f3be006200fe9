"""`dasf explain`."""

from dataclasses import dataclass
from math import floor, log10
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from dasf.cli.console import say, show_table, warn
from dasf.cli.options import DataFile, IdColumn, Ignore, LayoutOptions, ModelFile
from dasf.utils.errors import counted

if TYPE_CHECKING:
    from dasf.core.predictor import Predictions
    from dasf.heads.classes import ClassHead
    from dasf.heads.values import ValueHead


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
    from dasf.encode.drift import DriftTally
    from dasf.persist.model_file import load
    from dasf.report.fields import FieldMap
    from dasf.report.landmarks import drivers, list_landmarks, typical_row
    from dasf.utils.wording import figure
    from dasf.workflow.model_reader import ModelReader

    reader = ModelReader.of(load(model).predictor, layout.checked(), id_column, ignore)
    whole = reader.predict(table := reader.read_row(file, row))
    for [warning] in DriftTally(new_batches=DriftTally.of(whole).new_batches).warnings():
        warn(warning)
    own = next(iter(whole.batches.values()), whole)
    predictor, X, scores = own.predictor, own.domain.X, own.scores
    saved, likeness = predictor.model, predictor.model.projection(X)[0]
    known_as = "".join(f" ({name} {cells[0]})" for name, cells in reader.ids(table).items())
    words = _TELL[predictor.head.task](f"Row {row}{known_as}", predictor.head, whole)
    if (rule := reader.model.rule) is not None and rule.flagged is None:
        say(f"The rule {'accepts it' if whole.accepted[0] else 'leaves it for review'}.")
    field_map = FieldMap.of_saved(predictor if whole.batches else reader.model)
    typical = typical_row(saved)
    has_values = field_map.size > len(field_map.opaque)
    if has_values and typical is not None and saved.projection.similarity.kind != "callable":
        values = drivers(predictor, field_map, X, typical)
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

    outputs, landmarks = (
        list(words.outputs),
        [one for one, _ in list_landmarks(predictor, field_map, typical)],
    )
    shares = likeness * saved.coef[outputs]
    used = [landmark for landmark in landmarks if saved.coef[outputs, landmark.index].any()]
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
    lines.append(["Intercept", "", *map(words.part, saved.intercept[outputs]), ""])
    lines.append([words.total, "", *map(words.part, scores[0, outputs]), ""])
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


def _tell_class(subject: str, head: "ClassHead", row: "Predictions") -> _Words:
    from dasf.heads.classes import top_two
    from dasf.utils.wording import percent

    first, second = top_two(row.scores[0])
    chances, names = row.uncertainty[0], [f'"{label}"' for label in head.classes]
    if (own := row.predictor.rule) is not None and own.flagged is not None:
        reaches = "is under" if row.accepted[0] else "reaches"
        say(
            f'{subject} is "{row.labels[0]}" by the rule: its probability of {names[own.flagged]}, '
            f"{chances[own.flagged]:.3g}, {reaches} the threshold of {own.threshold:.3g}.",
            "bold",
        )
        subject = "Without the rule, it"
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


def _tell_value(subject: str, head: "ValueHead", row: "Predictions") -> _Words:
    from dasf.heads.value_scores import COVERAGE
    from dasf.utils.wording import percent

    low, high = row.uncertainty[0]
    places = 6 - floor(log10(head.precision))  # six digits of the interval's half-width
    value, low, high = (f"{x:,.{max(places - 4, 0)}f}" for x in (row.labels[0], low, high))
    say(f"{subject} is predicted as {value} ({COVERAGE:.0%} interval: {low} to {high}).", "bold")
    if head.usual is not None:
        chance = percent(1 - row.scores[0, 1])
        say(
            f"It is {head.text(head.usual)} with a chance of {chance}. The sum is its value if not."
        )
    if not head.bounds[0] <= row.scores[0, 0] <= head.bounds[1]:
        say("The sum below lies beyond what the outcome can be, so it was clipped.")
    total = "Prediction" if row.labels[0] == row.scores[0, 0] else "Sum"
    rule = "The prediction is a sum. The trend's likeness is how far along it the row lies."
    sides, loss = "above 0 raises the prediction", "the part of the prediction"
    return _Words({0: "Contribution"}, rule, sides, loss, total, max(places, 0))


_TELL: dict[str, Any] = {"classification": _tell_class, "regression": _tell_value}
