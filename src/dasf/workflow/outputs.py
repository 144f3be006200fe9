"""All that a fit gives, before it is written or shown."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dasf.core.fitted import Model
from dasf.persist.model_file import model_bytes
from dasf.persist.output import write_files
from dasf.read.columns import strings
from dasf.report.page import with_result_of
from dasf.report.result import Result
from dasf.workflow import run_folder as names
from dasf.workflow.predictions import Predictions, header_line


@dataclass(eq=False)
class Outputs:
    model: Model
    predictions: Predictions
    ids: dict[str, list[str]]
    rows: np.ndarray  # the target's, numbered from 1 in their table
    page: str
    summary: dict[str, Any]
    result: Result
    facts: list[str]  # lines on what was read and fitted
    inputs: list[Path]  # which no output may replace
    audit_files: dict[str, bytes] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        """Write the run's files, and remove any of dasf's that describe an earlier model."""
        names.check_run_folder(folder, self.inputs, [*names.OUTPUTS, *self.audit_files])
        header = header_line(
            self.model.head.output_names, list(self.ids), details=bool(self.predictions.details)
        )
        table = header + self.predictions.lines(list(map(strings, self.ids.values())))
        self.summary["predictions_digest"] = hashlib.sha256(table).hexdigest()
        contents = {
            names.PREDICTIONS: table,
            names.MODEL: model_bytes(self.model),
            names.REPORT: self.page.encode(errors="replace"),
            names.SUMMARY: json.dumps(self.summary, indent=2, allow_nan=False).encode() + b"\n",
            **self.audit_files,
        }
        if self.model.baseline is not None:
            contents[names.SOURCE_ONLY] = model_bytes(self.model.source_only_)
        outdated = {names.SOURCE_ONLY, names.AUDIT} - set(contents)
        if names.AUDIT in outdated and self._is_audited_in(folder, contents[names.MODEL]):
            outdated.remove(names.AUDIT)
            if page := with_result_of(self.page, names.read_run(folder).page):
                contents[names.REPORT] = page.encode(errors="replace")
        gone = [folder / name for name in outdated if names.is_ours(folder / name)]
        write_files({folder / name: content for name, content in contents.items()}, gone)

    def _is_audited_in(self, folder: Path, model: bytes) -> bool:
        """Whether `folder` holds an audit of this very model on this very target."""
        if not all(names.is_ours(folder / name) for name in (names.AUDIT, names.MODEL)):
            return False
        target = names.summary_in(folder).get("target", {})
        same = all(
            target.get(key) == self.summary["target"][key] for key in ("digest", "given_positions")
        )
        return same and (folder / names.MODEL).read_bytes() == model

    def saved(self) -> names.SavedRun:
        """What an audit would read back from the files."""
        target, drawn = names.fitted_target(self.summary), self.audit_files.get(names.DRAWN, b"")
        return names.SavedRun("the run", self.model, target, self.page, drawn)

    def update(self, files: dict[str, bytes], result: Result | None) -> None:
        """Take in the `files` that an audit changed, and its result."""
        self.audit_files |= files
        self.page = self.audit_files.pop(names.REPORT, b"").decode() or self.page
        self.result = result or self.result
