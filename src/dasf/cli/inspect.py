"""`dasf inspect`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Option

from dasf.cli.console import say, show_table
from dasf.cli.options import ModelFile
from dasf.io.errors import InputError, counted

if TYPE_CHECKING:
    from dasf.io.saved import SavedModel
    from dasf.report.columns import Layout


def inspect(
    model: ModelFile,
    *,
    landmark: Annotated[
        int | None, Option(min=1, metavar="N", help="Show every value and weight of one landmark.")
    ] = None,
) -> None:
    """List a model's columns, classes and landmarks."""
    from dasf.io.model_file import open_model
    from dasf.report.saved import landmarks_of, layout_of
    from dasf.report.wording import number

    saved = open_model(model)
    layout, size = layout_of(saved), counted(saved.n_landmarks_, "landmark")
    if landmark is not None:
        if landmark > saved.n_landmarks_:
            raise InputError(model, f"there is no landmark {landmark}: the model has {size}.")
        _show_landmark(saved, layout, landmark)
        return
    projection = saved._model.projection
    similarity = projection.similarity.kind + (", normalised" if projection.mean.any() else "")
    say(f"{model}: {saved._method}, with {size}. Similarity: {similarity}.", "bold")
    say()
    say("Columns", "bold")
    for line in _column_lines(saved, layout):
        say(line)
    say()
    say("Classes", "bold")
    say(", ".join(map(str, saved.classes_)))
    if saved.n_landmarks_:
        say()
        show_table(
            ["Landmark", "Speaks", "Weight", "What sets it apart"],
            [(m.number, m.role, number(m.weight), m.headline) for m in landmarks_of(saved, layout)],
            title="Landmarks, heaviest first (--landmark N shows one whole)",
        )


def _column_lines(saved: "SavedModel", layout: "Layout") -> Iterator[str]:
    from dasf.io.columns import Category, Matrix, Number, Text

    if saved._width is None:
        yield "None: the rows are Python objects."
        return
    if numbers := [column.name for column in layout.columns if isinstance(column, Number)]:
        kind = "Numbers" if layout.vectors else "Values"
        yield f"{kind}{', by position' if layout.numbered else ''}: {', '.join(numbers)}"
    for column in layout.columns:
        if isinstance(column, Category):
            yield f"Categories of {layout.title(column)}: {', '.join(column.categories)}"
        elif isinstance(column, Text):
            yield f"Free text: {layout.title(column)}, with {counted(column.width, 'word')}"
        elif isinstance(column, Matrix):
            yield f"Sparse: {counted(column.width, 'feature')}, numbered from 0"
    if saved._encoder is not None:
        for role, name in (("Label", saved._encoder.label), ("Id", saved._encoder.id_column)):
            if name is not None:
                yield f"{role}: {name}"


def _show_landmark(saved: "SavedModel", layout: "Layout", wanted: int) -> None:
    from dasf.report.saved import landmarks_of
    from dasf.report.wording import figure, number

    landmark = landmarks_of(saved, layout)[wanted - 1]
    say(f"Landmark {wanted}: {landmark.headline}", "bold")
    say()
    show_table(["Class", "Weight"], [(pull.label, number(pull.weight)) for pull in landmark.pulls])
    if not landmark.fields:
        return
    row = saved.landmarks_[landmark.index : landmark.index + 1]
    fields = layout.present(row).tolist()
    say()
    if layout.has_weights:
        say("Words and counts are TF-IDF weights; those not listed are 0.")
    cells = [c if isinstance(c, str) else figure(c) for c in layout.cells(row, fields)]
    show_table(["Column", "Value"], zip(map(layout.name, fields), cells, strict=True))
