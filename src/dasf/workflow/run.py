"""The result of a fit."""

import html
import json
import os
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from dasf.core.fitted import Model
from dasf.persist.model_file import model_bytes
from dasf.persist.output import check_outputs, write_files
from dasf.persist.spreadsheet import prediction_header, prediction_lines
from dasf.read.cells import tidy
from dasf.report.build import Report
from dasf.utils.errors import counted
from dasf.workflow.request import Request

OUTPUTS = ("predictions.csv", "model.dasf", "report.html", "summary.json")


class Run:
    """What `dasf.fit` returns. A notebook shows it as the report, and `print` as a few lines.

    Attributes
    ----------
    model : Model
        It takes raw tables, as the one that `dasf.load` returns does.
    summary : dict
        What summary.json holds.
    """

    def __init__(
        self,
        model: Model,
        scores: np.ndarray,
        ids: dict[str, list[str]],
        report: Report,
        request: Request,
        seconds: float,
    ) -> None:
        self.model, self.summary = model, report.summary
        self._scores, self._ids, self._report, self._seconds = scores, ids, report, seconds
        self._files = [path.absolute() for path in request.files]
        # Only what `predictions` needs is kept of the user's frames, which may yet change.
        frames = [one for one in (request.target, *request.sources) if not isinstance(one, Path)]
        self._library: Any = frames[0].implementation.value if frames else None
        self._carried = None
        if not isinstance(request.target, Path):
            own = [i for i, name in enumerate(request.target.columns) if tidy(str(name)) in ids]
            self._carried = request.target[:, own or [0]].clone()

    @cached_property
    def predictions(self) -> Any:
        """The table of predictions.csv, with a row for each of the target's.

        It is a frame like those given, with the target's index and ids. If only paths were given,
        it is a pandas frame or, without pandas, a dict of arrays.
        """
        import narwhals as nw

        head = self.model.head
        values = [head.predict(self._scores), *head.probabilities(self._scores).T]
        columns = dict(zip(head.output_names, values, strict=True))
        if self._carried is not None:
            series = [nw.new_series(*pair, backend=self._library) for pair in columns.items()]
            table = self._carried.with_columns(series)
            return (table if self._ids else table[:, list(columns)]).to_native()
        columns = {name: np.array(cells) for name, cells in self._ids.items()} | columns
        library: Any = self._library or (find_spec("pandas") and "pandas")
        return nw.from_dict(columns, backend=library).to_native() if library else columns

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write predictions.csv, model.dasf, report.html and summary.json, as ``dasf fit`` does."""
        paths, head = [Path(folder, name) for name in OUTPUTS], self.model.head
        check_outputs(paths, self._files)
        contents = (
            prediction_header(head, list(self._ids))
            + prediction_lines(head, self._scores, list(self._ids.values())),
            model_bytes(self.model),
            self._report.html.encode(errors="replace"),
            json.dumps(self.summary, indent=2, allow_nan=False).encode() + b"\n",
        )
        write_files(dict(zip(paths, contents, strict=True)))

    def __repr__(self) -> str:
        size = counted(self.model.n_landmarks_, "landmark")
        headline = f"Fitted {self.summary['method']} in {self._seconds:.1f} s: {size}."
        return "\n".join([headline, *self._report.lines])

    def _repr_html_(self) -> str:
        # In a frame of its own, so that the page's styles and the notebook's stay apart.
        page = html.escape(
            self._report.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        )
        style = "width: 100%; height: 48rem; border: 0; background: white"
        return f'<iframe title="dasf report" sandbox style="{style}" srcdoc="{page}"></iframe>'
