"""The result of a fit."""

import hashlib
import html
import json
import os
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from dasf.core.fitted import Model
from dasf.core.inputs import as_frame_of, beside
from dasf.core.predictor import Predictions
from dasf.persist.model_file import model_bytes
from dasf.persist.output import write_files
from dasf.read.cells import tidy
from dasf.report.page import render
from dasf.report.summary import Summary, without_excerpts
from dasf.report.verdict import result_lines
from dasf.utils.errors import Spelling, as_keyword
from dasf.workflow import run_folder
from dasf.workflow.prediction_table import table_bytes
from dasf.workflow.request import Request, is_frame, library_of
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

    def __init__(
        self,
        predictions: Predictions,
        summary: Summary,
        ids: dict[str, list[str]],
        facts: list[str],
        request: Request,
        spelling: Spelling,
    ) -> None:
        self.model = Model(predictions.predictor)
        # These are for the package's own use.
        self.report, self.facts = summary, facts
        self.inputs = [path.absolute() for path in request.files]
        self.audit_files: dict[str, bytes] = {}

        self._spelling, theirs = spelling, predictions.source_only
        self._source_only = theirs and replace(theirs.predictor, outlook=theirs.outlook)
        self._columns = predictions.columns(details=request.details)
        self._csv = table_bytes(predictions, ids, details=request.details)
        summary.predictions_digest = hashlib.sha256(self._csv).hexdigest()
        self.summary = json.loads(json.dumps(msgspec.to_builtins(without_excerpts(summary))))
        rows = predictions.domain.table.rows
        # Only what `predictions` needs is kept of the user's frames, which may yet change.
        frames = [one for one in (request.target, *request.sources) if is_frame(one)]
        self._library: Any = library_of(frames[0]) if frames else None
        self._carried, self._ids = None, {name: np.array(cells) for name, cells in ids.items()}
        if request.roles.id is None and list(ids) == [ROW]:
            self._ids = {ROW: rows}
        if is_frame(target := request.target):
            own = [i for i, name in enumerate(target.columns) if tidy(str(name)) in ids]
            self._keeps_id = request.roles.id is not None
            carried = target[:, own if self._keeps_id else [0]]
            self._carried = (carried if request.sources else carried[rows - 1]).clone()

    @cached_property
    def predictions(self) -> Any:
        """The table of predictions.csv, with a row for each of the target's.

        It is a frame like those given, with the target's index and ids. If only paths were given,
        it is a pandas frame or, without pandas, a dict of arrays.
        """
        columns = self._columns
        if self._carried is None:
            return as_frame_of(self._ids | columns, self._library)
        columns = columns if self._keeps_id else self._ids | columns
        table = beside(self._carried, columns)
        return (table if self._keeps_id else table[:, list(columns)]).to_native()

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write the predictions, both models, the report and the summary, as ``dasf fit`` does."""
        folder, summary, predictor = Path(folder), self.report, self.model.predictor
        run_folder.check_run_folder(folder, self.inputs, [*run_folder.OUTPUTS, *self.audit_files])
        contents = {
            run_folder.PREDICTIONS: self._csv,
            run_folder.MODEL: model_bytes(predictor),
            run_folder.SUMMARY: json.dumps(self.summary, indent=2, allow_nan=False).encode()
            + b"\n",
            **self.audit_files,
        }
        if theirs := predictor if predictor.is_source_only else self._source_only:
            contents[run_folder.SOURCE_ONLY] = model_bytes(theirs)
        outdated = {run_folder.SOURCE_ONLY, run_folder.AUDIT, run_folder.REVIEW} - set(contents)
        if run_folder.AUDIT in outdated and run_folder.has_audit_of(
            folder, predictor, summary.target
        ):
            outdated.remove(run_folder.AUDIT)
            del contents[run_folder.MODEL]  # it is the same model, and knows its audit
            earlier = run_folder.report_in(folder)
            summary.audit = earlier.audit if earlier else None
        contents[run_folder.REPORT] = render(summary, self._spelling).encode(errors="replace")
        gone = [folder / name for name in outdated if run_folder.is_ours(folder / name)]
        write_files({folder / name: content for name, content in contents.items()}, gone)

    def __repr__(self) -> str:
        result = self.report.audit or self.report.result
        return "\n".join([*result_lines(result, as_keyword), *self.facts])

    def _repr_html_(self) -> str:
        # In a frame of its own, so that the page's styles and the notebook's stay apart.
        page = render(self.report, self._spelling)
        page = html.escape(page.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width: 100%; height: 48rem; border: 0; background: white"
        return f'<iframe title="dasf report" sandbox style="{style}" srcdoc="{page}"></iframe>'
