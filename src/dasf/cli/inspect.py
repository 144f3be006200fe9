"""`dasf inspect`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dasf.cli.console import say, show_table
from dasf.cli.options import ModelFile
from dasf.utils.errors import InputError, counted, listed, quoted

if TYPE_CHECKING:
    from dasf.core.fitted import Model
    from dasf.report.fields import FieldMap


def inspect(
    model: ModelFile,
    *,
    landmark: Annotated[
        int | None, Option(min=1, metavar="N", help="Show every value and weight of one landmark.")
    ] = None,
    batch: Annotated[
        str | None, Option(metavar="NAME", help="Show the model of one batch.")
    ] = None,
) -> None:
    """List a model's columns, classes and landmarks."""
    from dasf.persist.model_file import open_model
    from dasf.report.importance import important_columns
    from dasf.report.saved import fields_of, landmarks_of
    from dasf.report.wording import about_intervals, number, percent

    saved = open_model(model)
    if batch is not None and batch not in saved.batches:
        known = f"Its batches are {listed(saved.batches)}." if saved.batches else ""
        raise InputError(model, f"it has no model for a batch {quoted(batch)}.", known)
    if batch is None and saved.batches:
        sizes = [(name, own.n_landmarks_) for name, own in saved.batches.items()]
        show_table(["Batch", "Landmarks"], sizes, title="Batches (--batch NAME shows one's model)")
        say()
        say("The rest is about the source-only model, which labels any other batch.")
    if saved.batches:
        saved = saved.source_only_ if batch is None else saved.batches[batch]
    field_map, size = fields_of(saved), counted(saved.n_landmarks_, "landmark")
    if landmark is not None:
        if landmark > saved.n_landmarks_:
            raise InputError(model, f"there is no landmark {landmark}: the model has {size}.")
        _show_landmark(saved, field_map, landmark)
        return
    projection = saved.projection
    similarity = projection.similarity.kind + (", normalised" if projection.mean.any() else "")
    similarity += ", with a linear trend" * projection.trend
    say(f"{model}: {saved.method}, with {size}. Similarity: {similarity}.", "bold")
    say()
    say("Columns", "bold")
    for line in _column_lines(saved, field_map):
        say(line)
    say()
    if intervals := about_intervals(saved):
        say("Regression", "bold")
        say(f"A weight is the typical size of an effect, in the outcome's units. {intervals[0]}")
    else:
        say("Classes", "bold")
        say(", ".join(map(str, saved.classes_)))
    if important := important_columns(saved.landmark_model, field_map):
        say()
        shares = [(one.column, percent(one.share)) for one in important]
        show_table(["Column", "Importance"], shares, title="The columns that matter")
    if saved.n_landmarks_:
        say()
        show_table(
            ["Landmark", "Effect" if intervals else "Speaks", "Weight", "What sets it apart"],
            [
                (m.number, m.role, number(m.weight), m.headline)
                for m in landmarks_of(saved, field_map)
            ],
            title="Landmarks, heaviest first (--landmark N shows one whole)",
        )


def _column_lines(saved: "Model", field_map: "FieldMap") -> Iterator[str]:
    from dasf.encode.encoding import encoding_of

    if saved.inputs.width is None:
        yield "None: the rows are Python objects."
        return
    lines = {column.name: column.describe(field_map.title(column)) for column in field_map.columns}
    if numbers := [name for name, line in lines.items() if line is None]:
        kind = "Numbers" if field_map.vectors else "Values"
        yield f"{kind}{', by position' if field_map.numbered else ''}: {', '.join(numbers)}"
    yield from filter(None, lines.values())
    if (encoding := encoding_of(saved)) is not None:
        roles = {"Label": encoding.label, "Id": encoding.id_column, "Batch": encoding.batch}
        for role, name in roles.items():
            if name is not None:
                yield f"{role}: {name}"


def _show_landmark(saved: "Model", field_map: "FieldMap", wanted: int) -> None:
    from dasf.report.saved import landmarks_of
    from dasf.report.wording import figure, number

    landmark = landmarks_of(saved, field_map)[wanted - 1]
    say(f"Landmark {wanted}: {landmark.headline}", "bold")
    say()
    if landmark.trend:
        effects = zip(landmark.columns, map(figure, landmark.values), strict=True)
        title = "The trend's largest effects, from a column's 10th to its 90th centile"
        show_table(["Column", "Effect"], effects, title)
        return
    pulls = [(pull.label, number(pull.weight)) for pull in landmark.pulls]
    show_table(["Added to" if saved.projection.trend else "Class", "Weight"], pulls)
    if not landmark.fields:
        return
    row = saved.landmarks_[landmark.index : landmark.index + 1]
    fields = field_map.readable(field_map.present(row).tolist())
    say()
    if field_map.has_weights:
        say("Words and counts are TF-IDF weights; those not listed are 0.")
    cells = [c if isinstance(c, str) else figure(c) for c in field_map.cells(row, fields)]
    show_table(["Column", "Value"], zip(map(field_map.name, fields), cells, strict=True))
