"""Predict files of any length, a chunk at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from dasf.io.cells import name_key
from dasf.io.columns import UNSEEN, Category, Matrix
from dasf.io.errors import InputError, NoRowsError
from dasf.io.options import ReadOptions
from dasf.io.output import replacing
from dasf.io.reading import PARQUET, read_chunks
from dasf.io.saved import SavedModel
from dasf.io.spreadsheet import prediction_header, prediction_lines
from dasf.io.table import Table
from dasf.rows import BLOCK_CELLS


@dataclass
class Tally:
    """What was met on the way through some files."""

    rows: int = 0
    blank_rows: int = 0
    empty: Counter[str] = field(default_factory=Counter)  # column: cells
    unseen: Counter[str] = field(default_factory=Counter)  # column: cells of an unknown category
    beyond: int = 0  # values of a sparse file in features that the model never saw

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(mine + getattr(other, name) for name, mine in vars(self).items()))


@dataclass(frozen=True, eq=False)
class Job:
    """A model, and how to read files for it. It is small enough to send to any worker."""

    model: SavedModel
    options: ReadOptions
    id_column: str | None = None
    ignore: Sequence[str] = ()

    def features(self, table: Table) -> Table:
        """The columns of `table` as the model takes them.

        --id and --ignore matter only where columns go by position and the file has others.
        """
        encoder = self.model._encoder
        if encoder is not None and (table.header or len(table.names) == len(encoder.layout)):
            return encoder.align(table)
        given = (*self.ignore, *([self.id_column] if self.id_column else []))
        apart = {name_key(table.spelling(name)) for name in given}
        kept = [name for name in table.names if name_key(name) not in apart]
        table = replace(table, names=tuple(kept), columns=tuple(table[name] for name in kept))
        return table if encoder is None else encoder.align(table)

    def ids(self, table: Table) -> dict[str, list[str]]:
        """The column to carry to the output, if any: --id, or else the one given to `fit`."""
        name, encoder = self.id_column, self.model._encoder
        if name is None and encoder is not None and encoder.id_column is not None:
            table = self.features(table)
            name = encoder.id_column if encoder.id_column in table else None
        return {} if name is None else {table.spelling(name): table.text(name).tolist()}

    def write(
        self,
        path: Path,
        out: BinaryIO,
        *,
        file_name: str | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> Tally:
        """Write the predictions of one file; `file_name` fills a first column, "file"."""
        model, classes, tally = self.model._model, self.model.classes_, Tally()
        for table in self._blocks(path):
            carried = list(self.ids(table).items())
            if file_name is not None:
                carried.insert(0, ("file", [file_name] * len(table)))
            if tally.rows == 0:
                out.write(prediction_header(classes, [name for name, _ in carried]))
            features = self.features(table)
            scores = model.scores(self.model._rows(features))
            cells = [cells for _, cells in carried]
            out.write(prediction_lines(classes, scores, model.temperature, cells))
            tally += self._tally(features)
            if progress is not None:
                progress(tally.rows)
        return tally

    def write_part(self, path: Path, file_name: str, part: Path) -> Tally:
        """Predict one file of a folder. Run twice, as after losing a worker, it does no harm."""
        with replacing(part) as out, suppress(NoRowsError):
            return self.write(path, out, file_name=file_name)
        return Tally()

    def _blocks(self, path: Path) -> Iterator[Table]:
        """Chunks of the file, cut again if many categories or classes would make them large."""
        encoder = self.model._encoder
        features = 1 if encoder is None or encoder.sparse else encoder.width
        size = max(BLOCK_CELLS // max(features, len(self.model.classes_)), 1)
        for table in read_chunks(path, self.options):
            yield table if len(table) <= size else table.take(slice(size))
            for start in range(size, len(table), size):
                yield replace(table.take(slice(start, start + size)), blank_rows=0)

    def _tally(self, table: Table) -> Tally:
        tally, encoder = Tally(len(table), table.blank_rows), self.model._encoder
        if encoder is None:
            return tally
        missing = encoder.missing_spellings
        for column in encoder.columns:
            if isinstance(column, Matrix) and table.matrix is not None:
                tally.beyond += int(np.count_nonzero(table.matrix.indices >= column.width))
            elif isinstance(column, Category):
                codes = column.codes(table, missing)
                tally.unseen[column.name] = int(np.count_nonzero(codes == UNSEEN))
                tally.empty[column.name] = int((codes < 0).sum()) - tally.unseen[column.name]
            elif column.kind == "number":
                tally.empty[column.name] = int(np.isnan(table.numbers(column.name, missing)).sum())
        return tally


def parquet_files(folder: Path) -> list[Path]:
    """The Parquet files in and below `folder` by name, without the hidden ones of Spark's kind."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PARQUET
        and path.is_file()
        and not any(part.startswith(("_", ".")) for part in path.relative_to(folder).parts)
    )
    if not files:
        raise InputError(folder, "this folder holds no Parquet files.")
    return files
