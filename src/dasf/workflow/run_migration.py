"""Recognise the untouched files of a run folder that was written before outputs had records.

The formats here are those of the release that wrote such folders, and must not follow later ones.
"""

import hashlib
import json
import re
import zlib
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from typing import Any

from dasf.persist.archive import unpack
from dasf.persist.overwriting import file_digest, read_record
from dasf.workflow import run_folder

_PAGE_MARK = re.compile(rb'<meta name="dasf-summary" content="([\w+/=]*)">')
_DRAWN_ROWS = re.compile(rb'\{"target":"\w{64}","positions":\[[\d,]*],"weights":\[[\d.,e+-]*]}\n')


def unrecorded_outputs(folder: Path) -> dict[Path, str]:
    """Return the digest of each file of a run that has no record and shows no sign of change."""
    summary = run_folder.summary_in(folder)
    if "dasf_version" not in summary or read_record(folder / run_folder.SUMMARY) is not None:
        return {}
    digests = {}
    for path in (folder / name for name in run_folder.ALL):
        with suppress(OSError, TypeError, ValueError, zlib.error):  # it is missing or damaged
            if path.is_file() and read_record(path) is None and _is_untouched(path, summary):
                digests[path] = file_digest(path)
    return digests


def _is_untouched(path: Path, summary: dict[str, Any]) -> bool:
    match path.name:
        case run_folder.PREDICTIONS | run_folder.REVIEW:
            return summary.get(f"{path.stem}_digest") == file_digest(path)
        case run_folder.MODEL | run_folder.SOURCE_ONLY:
            return bool(unpack(path))  # which verifies the checksum of every member
        case run_folder.REPORT:
            return bool(_summary_in_page(path))
        case run_folder.SUMMARY:
            page_summary = _summary_in_page(path.with_name(run_folder.REPORT))
            return _shared_part(page_summary) == _shared_part(summary)
        case run_folder.AUDIT:
            # No digest covers this file, but an edit seldom keeps the exact layout.
            figures = json.loads(content := path.read_bytes())
            layout = json.dumps(figures, indent=2).encode() + b"\n"
            return "more_labels" in figures and content == layout
        case run_folder.DRAWN:
            return bool(_DRAWN_ROWS.fullmatch(path.read_bytes()))
    return False


def _summary_in_page(path: Path) -> dict[str, Any]:
    """Return the summary that a report carries, or an empty dict if the report was edited."""
    if (mark := _PAGE_MARK.search(page := path.read_bytes())) is None:
        return {}
    digest, summary = json.loads(zlib.decompress(b64decode(mark[1])))
    return summary if hashlib.sha256(page.replace(mark[0], b"")).hexdigest() == digest else {}


def _shared_part(value: Any) -> Any:
    """Remove the keys that a report's summary has and summary.json lacks."""
    if isinstance(value, dict):
        return {k: _shared_part(v) for k, v in value.items() if k not in ("audit", "excerpt")}
    return list(map(_shared_part, value)) if isinstance(value, list) else value
