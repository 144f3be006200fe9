"""Predict files of any length, a chunk at a time. Nothing here imports the code that fits."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from dasf.core.rows import BLOCK_CELLS
from dasf.encode.column import Parsed
from dasf.encode.encoding import Encoding, encoding_of
from dasf.persist.model_file import load
from dasf.persist.output import check_outputs, replacing
from dasf.persist.spreadsheet import check_csv_name, prediction_header, prediction_lines
from dasf.read.files import read_chunks
from dasf.read.parquet import parquet_files
from dasf.read.table import Table
from dasf.utils.errors import InputError, Message, NoRowsError, Option
from dasf.utils.progress import track
from dasf.workflow.cluster import on_cluster
from dasf.workflow.layout import Layout
from dasf.workflow.model_reader import ModelReader
from dasf.workflow.reading import Tally


def predict_files(
    model: Path,
    file: Path,
    out: Path,
    layout: Layout,
    *,
    id_column: str | None,
    ignore: Sequence[str] | None,
    jobs: int | None,
    scheduler: str | None,
    on_rows: Callable[[int], None],
) -> Tally:
    """Write the predictions of a file, or of a folder of Parquet files."""
    files = parquet_files(file) if file.is_dir() else [file]
    check_outputs([out], [model, *files])
    check_csv_name(out)
    reader = ModelReader.of(load(model), layout, id_column, ignore)
    with on_cluster(scheduler), replacing(out) as output:
        if file.is_dir():
            return _write_folder(reader, file, files, out, output, -1 if scheduler else jobs)
        if scheduler is not None:
            template = "{} shares out a folder of Parquet files, not one file."
            raise InputError(file, Message(template, Option("scheduler")))
        return _write_file(reader, file, output, on_rows=on_rows)


def _write_file(
    reader: ModelReader,
    path: Path,
    out: BinaryIO,
    *,
    file_name: str | None = None,
    on_rows: Callable[[int], None] = lambda _: None,
) -> Tally:
    """Write the predictions of one file; `file_name` fills a first column, "file"."""
    model, tally = reader.model, Tally()
    for table in _blocks(reader, path):
        carried = list(reader.ids(table).items())
        if file_name is not None:
            carried.insert(0, ("file", [file_name] * len(table)))
        if tally.rows == 0:
            out.write(prediction_header(model.head, [name for name, _ in carried]))
        encoding, table = reader.match(table)
        parsed = encoding.parse(table)
        scores = model.landmark_model.scores(encoding.encode(parsed))
        out.write(prediction_lines(model.head, scores, [cells for _, cells in carried]))
        tally += _tally(table, encoding, parsed)
        on_rows(tally.rows)
    return tally


def _blocks(reader: ModelReader, path: Path) -> Iterator[Table]:
    """Chunks of the file, cut again if many categories or classes would make them large."""
    encoding = encoding_of(reader.model)
    features = 1 if encoding is None or encoding.sparse else encoding.width
    size = max(BLOCK_CELLS // max(features, len(reader.model.classes_)), 1)
    for table in read_chunks(path, reader.options):
        yield table if len(table) <= size else table.take(slice(size))
        for start in range(size, len(table), size):
            yield replace(table.take(slice(start, start + size)), blank_rows=0)


def _tally(table: Table, encoding: Encoding, parsed: list[Parsed]) -> Tally:
    tally = Tally(len(table), table.blank_rows)
    for column, one in zip(encoding.columns, parsed, strict=True):
        tally.empty[column.name] = int(one.empty.sum())
        if column.one_field:
            tally.unseen[column.name] = one.unseen
        else:
            tally.beyond += one.unseen
    return tally


def _write_folder(
    reader: ModelReader,
    folder: Path,
    files: list[Path],
    out: Path,
    output: BinaryIO,
    jobs: int | None,
) -> Tally:
    """Each file becomes a part beside `out`, so no process holds more than a chunk of rows."""
    from joblib import Parallel, cpu_count, delayed

    # Processes, not parallel_map's threads: reading and writing cells holds the GIL.
    n_jobs = min(jobs or cpu_count(), len(files))
    with TemporaryDirectory(prefix=".dasf-", dir=out.resolve().parent) as scratch:
        parts = [Path(scratch, f"{number}.csv") for number in range(len(files))]
        total, errors = Tally(), list[InputError]()
        # After a bad file no new one starts, but those begun must end before their folder goes.
        results = Parallel(n_jobs, return_as="generator", batch_size=1)(
            delayed(_write_part)(reader, path.absolute(), path.relative_to(folder).as_posix(), part)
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


def _write_part(reader: ModelReader, path: Path, name: str, part: Path) -> Tally | InputError:
    """Predict one file of a folder. Run twice, as after losing a worker, it does no harm."""
    try:
        with replacing(part) as out, suppress(NoRowsError):
            return _write_file(reader, path, out, file_name=name)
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
