"""Predict files of any length, a chunk at a time. Nothing here imports the code that fits."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dasf.core.domain import is_known
from dasf.core.head import Totals
from dasf.core.predictor import DETAILS, Predictions
from dasf.core.rows import BLOCK_CELLS
from dasf.encode.drift import DriftTally
from dasf.encode.encoding import encoding_of
from dasf.persist.model_file import load
from dasf.persist.output import replacing, scratch_folder
from dasf.read.columns import strings
from dasf.read.files import read_chunks
from dasf.read.parquet import parquet_files, with_partitions
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, NoRowsError, Option, counted, listed
from dasf.utils.parallel import single_threaded, streaming_map
from dasf.utils.progress import track
from dasf.workflow.cluster import on_cluster
from dasf.workflow.layout import Layout
from dasf.workflow.model_reader import ModelReader
from dasf.workflow.prediction_table import header_line, table_lines
from dasf.workflow.reading import by_column, gaps
from dasf.workflow.sheet import check_table_output, weights_in


@dataclass
class Tally:
    """What prediction met on the way through some files, in sums that do not grow with them."""

    rows: int = 0
    blank_rows: int = 0
    empty: Counter[str] = field(default_factory=Counter)  # column: cells
    unseen: Counter[str] = field(default_factory=Counter)  # column: cells of an unknown category
    beyond: int = 0  # values of a sparse file in features that the model never saw
    unfamiliar: int = 0
    accepted: int = 0
    drift: DriftTally | None = None
    totals: Totals | None = None  # against any true labels

    def __add__(self, other: "Tally") -> "Tally":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Tally(*(a + b if a and b else a or b for a, b in pairs))

    def lines(self, origin: object) -> Iterator[str]:
        if self.totals is not None:
            yield self.totals.line("row")
        facts = [counted(self.rows, "row"), *gaps(self.blank_rows, self.empty)]
        yield f"Read {origin}: {'; '.join(facts)}."
        if self.unseen:
            cells = f"{counted(self.unseen.total(), 'cell')} ({by_column(self.unseen)})"
            yield f"Rare or unseen categories were read as empty in {cells}."
        if self.beyond:
            yield f"Left out: {counted(self.beyond, 'value')} of features that the model never saw."
        if self.unfamiliar:
            yield f"Marked as unfamiliar: {counted(self.unfamiliar, 'row')}."


def predict_files(
    model: Path,
    file: Path,
    out: Path,
    layout: Layout,
    *,
    id_column: str | None,
    ignore: Sequence[str] | None,
    details: bool,
    jobs: int | None,
    scheduler: str | None,
    on_rows: Callable[[int], None],
) -> tuple[list[str], list[str]]:
    """Predict a file or a folder. Returns lines to print, and warnings."""
    reader = ModelReader.of(load(model).predictor, layout, id_column, ignore)
    in_parts = file.is_dir() and not reader.takes_images
    files, others = parquet_files(file) if in_parts else ([file], [])
    check_table_output(out, [model, *files], reader.label)
    with on_cluster(scheduler), replacing(out) as output:
        if in_parts:
            jobs = -1 if scheduler else jobs
            tally = _write_folder(reader, file, files, out, output, jobs, details=details)
        elif scheduler is not None:
            template = "{} shares out a folder of Parquet files, and nothing else."
            raise InputError(file, Message(template, Option("scheduler")))
        else:
            tally = _write_file(reader, file, output, details=details, jobs=jobs, on_rows=on_rows)
    warnings = [line for lines in (tally.drift or DriftTally()).warnings() for line in lines]
    if names := [path.relative_to(file).as_posix() for path in others if path != out]:
        warnings.append(f"Passed over, as they are not Parquet files: {listed(names)}.")
    parts = zip(DETAILS, (reader.model.source_only, reader.model.profile), strict=True)
    if details and (lacking := [name for name, part in parts if part is None]):
        warnings.append(
            f"This model cannot fill in {listed(lacking)}. Run dasf fit for one that can."
        )
    accepted = [f"Accepted: {counted(tally.accepted, 'row')}."] * (reader.model.rule is not None)
    return [*tally.lines(file), *accepted, *reader.model.caveats], warnings


def _write_file(
    reader: ModelReader,
    path: Path,
    out: BinaryIO,
    *,
    details: bool,
    jobs: int | None = 1,
    file_name: str | None = None,
    on_rows: Callable[[int], None] = lambda _: None,
) -> Tally:
    """Write the predictions of one file; `file_name` fills a first column, "file"."""
    predict, total = partial(_predict, reader, details, file_name), Tally()
    for lines, tally in streaming_map(predict, _blocks(reader, path), jobs):
        out.write(lines)
        total += tally
        on_rows(total.rows)
    return total


def _predict(
    reader: ModelReader, details: bool, file_name: str | None, table: Table
) -> tuple[bytes, Tally]:
    model, carried = reader.model, list(reader.ids(table).items())
    if file_name is not None:
        carried.insert(0, ("file", strings([file_name]).take(np.zeros(len(table), dtype=int))))
    names, ids = [name for name, _ in carried], [cells for _, cells in carried]
    header = header_line(model.output_names, names, details=details) if table.rows[0] == 1 else b""
    predictions = reader.predict(table)
    lines = table_lines(predictions, ids, details=details)
    return header + lines, _tally(reader, predictions, details=details)


def _tally(reader: ModelReader, predictions: Predictions, *, details: bool) -> Tally:
    domain, encoding = predictions.domain, encoding_of(predictions.predictor)
    tally, table = Tally(len(domain), domain.table.blank_rows), domain.table
    tally.empty.update({name: int(cells.sum()) for name, cells in domain.empty.items()})
    tally.drift, columns = DriftTally.of(predictions), encoding.columns if encoding else []
    tally.unseen += Counter({c.name: domain.unseen.get(c.name, 0) for c in columns if c.one_field})
    tally.beyond = sum(domain.unseen.values()) - tally.unseen.total()
    if predictions.predictor.rule is not None:
        tally.accepted = int(predictions.accepted.sum())
    if details and predictions.unfamiliarity is not None:
        tally.unfamiliar = int(np.count_nonzero(predictions.unfamiliarity))
    if (label := reader.label or table.label) is not None and table.has_labels(label):
        # A cell that is no label costs its row's score, and not the whole file's predictions.
        truth = reader.outcome.read(table, label, strict=False)
        both = dict.fromkeys(filter(None, [predictions, predictions.source_only]))
        weights = weights_in(table)
        if (rows := is_known(truth) & (True if weights is None else weights > 0)).any():
            predicted, head = [one.labels[rows] for one in both], predictions.predictor.head
            weights = None if weights is None else weights[rows]
            tally.totals = head.totals(
                truth[rows], predicted, predictions.uncertainty[rows], weights
            )
    return tally


def _blocks(reader: ModelReader, path: Path) -> Iterator[Table]:
    """Chunks of the file, cut again if many categories or classes would make them large."""
    encoding = encoding_of(reader.model)
    features = 1 if encoding is None or encoding.sparse else encoding.width
    size = max(BLOCK_CELLS // max(features, len(reader.model.head.output_names) - 1), 1)
    for table in (with_partitions(chunk, path) for chunk in read_chunks(path, reader.options)):
        yield table if len(table) <= size else table.take(slice(size))
        for start in range(size, len(table), size):
            yield replace(table.take(slice(start, start + size)), blank_rows=0)


def _write_folder(
    reader: ModelReader,
    folder: Path,
    files: list[Path],
    out: Path,
    output: BinaryIO,
    jobs: int | None,
    *,
    details: bool,
) -> Tally:
    """Each file becomes a part beside `out`, so no process holds more than a chunk of rows."""
    from joblib import Parallel, cpu_count, delayed

    write = delayed(partial(_write_part, reader, details=details))
    n_jobs = min(jobs or cpu_count(), len(files))
    with single_threaded(), scratch_folder(out.resolve().parent) as scratch:
        parts = [Path(scratch, f"{number}.csv") for number in range(len(files))]
        total, errors = Tally(), list[InputError]()
        # After a bad file no new one starts, but those begun must end before their folder goes.
        results = Parallel(n_jobs, prefer="threads", return_as="generator", batch_size=1)(
            write(path.absolute(), path.relative_to(folder).as_posix(), part)
            for path, part in zip(files, parts, strict=True)
            if not errors
        )
        for result in track(results, "Files", len(files)):
            if isinstance(result, InputError):
                errors.append(result)
            else:
                total += result
        if errors:
            raise errors[0]
        _join_parts(files, parts, out, output)
    if total.rows == 0:
        raise InputError(folder, "its files have no rows of data.")
    return total


def _write_part(
    reader: ModelReader, path: Path, name: str, part: Path, *, details: bool
) -> Tally | InputError:
    """Predict one file of a folder. Run twice, as after losing a worker, it does no harm."""
    try:
        with single_threaded(), replacing(part) as out, suppress(NoRowsError):
            return _write_file(reader, path, out, details=details, file_name=name)
    except InputError as error:
        return error
    return Tally()


def _join_parts(files: list[Path], parts: list[Path], out: Path, output: BinaryIO) -> None:
    header = None
    for path, part in zip(files, parts, strict=True):
        if not part.exists():
            raise InputError(out, "its folder must be one that the workers share.")
        with part.open("rb") as lines:
            own = lines.readline()
            if own and header is None:
                output.write(header := own)
            elif own and own.lower() != (header or b"").lower():
                raise InputError(path, "some files of its folder have the id column, not all.")
            shutil.copyfileobj(lines, output)
        part.unlink()
