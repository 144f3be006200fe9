"""The result of a fit."""

import html
import os
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from dasf.read.cells import tidy
from dasf.utils.errors import as_keyword
from dasf.workflow.outputs import Outputs
from dasf.workflow.request import Request, is_frame
from dasf.workflow.sheet import ROW


class Run:
    """What `dasf.fit` returns. A notebook shows it as the report, and `print` as a few lines.

    Attributes
    ----------
    model : Model
        It takes raw tables, as the one that `dasf.load` returns does. `model.source_only_` is the
        source-only model.
    summary : dict
        What summary.json holds.
    """

    def __init__(self, outputs: Outputs, request: Request) -> None:
        self.outputs = outputs  # for the package's own use
        self.model, self.summary, ids = outputs.model, outputs.summary, outputs.ids
        # Only what `predictions` needs is kept of the user's frames, which may yet change.
        frames = [one for one in (request.target, *request.sources) if is_frame(one)]
        self._library: Any = frames[0].implementation.value if frames else None
        self._carried, self._ids = None, {name: np.array(cells) for name, cells in ids.items()}
        if request.roles.id is None and list(ids) == [ROW]:
            self._ids = {ROW: outputs.rows}
        if is_frame(target := request.target):
            own = [i for i, name in enumerate(target.columns) if tidy(str(name)) in ids]
            self._keeps_id = request.roles.id is not None
            carried = target[:, own if self._keeps_id else [0]]
            self._carried = (carried if request.sources else carried[outputs.rows - 1]).clone()

    @cached_property
    def predictions(self) -> Any:
        """The table of predictions.csv, with a row for each of the target's.

        It is a frame like those given, with the target's index and ids. If only paths were given,
        it is a pandas frame or, without pandas, a dict of arrays.
        """
        import narwhals as nw

        columns = self.outputs.predictions.columns()
        if self._carried is None:
            return as_frame_of(self._ids | columns, self._library)
        columns = columns if self._keeps_id else self._ids | columns
        series = [nw.new_series(*pair, backend=self._library) for pair in columns.items()]
        table = self._carried.with_columns(series)
        return (table if self._keeps_id else table[:, list(columns)]).to_native()

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the predictions, both models, the report and the summary, as ``dasf fit`` does."""
        self.outputs.write(Path(folder))

    def __repr__(self) -> str:
        return "\n".join([*self.outputs.result.lines(as_keyword), *self.outputs.facts])

    def _repr_html_(self) -> str:
        # In a frame of its own, so that the page's styles and the notebook's stay apart.
        page = html.escape(
            self.outputs.page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        )
        style = "width: 100%; height: 48rem; border: 0; background: white"
        return f'<iframe title="dasf report" sandbox style="{style}" srcdoc="{page}"></iframe>'


def as_frame_of(columns: dict[str, Any], library: Any) -> Any:
    """A frame of this `library`, or else of pandas; without pandas, the `columns` as they are."""
    import narwhals as nw

    library = library or (find_spec("pandas") and "pandas")
    return nw.from_dict(columns, backend=library).to_native() if library else columns
