"""The file that `predict` writes, in the format that its name ends in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from dasf.core.predictor import DETAILS, Predictions
from dasf.encode.encoding import encoding_of
from dasf.persist.output import ANOTHER_OUTPUT, scratch_folder
from dasf.persist.typed_table import chunk_bytes, write_h5ad, write_parquet, write_xlsx
from dasf.persist.workbook import XLSX, check_workbook
from dasf.read.cells import name_key
from dasf.read.columns import Cells, as_text, spelled_out
from dasf.read.files import has_types, read_chunks
from dasf.read.parquet import PARQUET
from dasf.read.table import Table
from dasf.utils.errors import InputError, listed
from dasf.workflow.kept_columns import kept_columns, typed
from dasf.workflow.model_reader import ModelReader
from dasf.workflow.overwriting import check_h5ad_output, check_table_output
from dasf.workflow.prediction_table import check_carried, header_line, table_lines

H5AD = ".h5ad"
TYPED = (*PARQUET, XLSX, H5AD)


@dataclass(frozen=True)
class Output:
    """With `keep`, the input's columns come before the predictions."""

    path: Path
    keep: bool = False
    details: bool = False

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_csv(self) -> bool:
        return self.suffix not in TYPED

    def check(self, reader: ModelReader, model_file: Path, given: Path, files: list[Path]) -> None:
        """Before any work. What was `given` is one of the `files`, or their folder."""
        if self.suffix == H5AD and given.suffix.lower() != H5AD:
            cause = "an .h5ad output is a copy of its input, which must be an .h5ad file too."
            raise InputError(self.path, cause, "Write CSV, Parquet or .xlsx instead.")
        if self.suffix in PARQUET and given.resolve() in self.path.resolve().parents:
            raise InputError(self.path, "it would be read as an input next time.", ANOTHER_OUTPUT)
        self.check_length(0)
        copies = files if self.keep or self.suffix == H5AD else []
        copied = (chunk for path in copies for chunk in read_chunks(path, reader.options))
        check_table_output(self.path, [model_file, *files], reader.label, TYPED, copied)
        if self.suffix == H5AD:
            check_h5ad_output(self.path, given)

    def check_length(self, n_rows: int) -> None:
        if self.suffix == XLSX:
            check_workbook(self.path, n_rows)

    def check_same_columns(self, file: Path, earlier: Sequence[str], own: Sequence[str]) -> None:
        """Those of two parts of the output."""
        if earlier and own and list(map(name_key, earlier)) != list(map(name_key, own)):
            cause = "some files of its folder have the id column, not all."
            if self.keep:
                which = listed(sorted({*earlier} ^ {*own})) or "their order"
                cause = f"its columns differ from those of its folder's other files, in {which}."
            raise InputError(file, cause)

    def chunk(
        self,
        reader: ModelReader,
        path: Path,
        table: Table,
        predictions: Predictions,
        file_name: str | None,
    ) -> tuple[bytes, tuple[str, ...]]:
        """Some rows of `path`, for `chunks_into`, and the names of their carried columns."""
        outputs = reader.model.output_names
        carried = {} if file_name is None else {"file": pa.repeat(file_name, len(table))}
        own = self._carried(reader, path, table, predictions, [*carried, *outputs])
        check_carried(outputs, [*carried, *own], details=self.details)
        names = tuple(carried := carried | own)
        if self.is_csv:
            header = header_line(outputs, names, details=self.details) * bool(table.rows[0] == 1)
            cells = list(map(spelled_out, carried.values()))
            return header + table_lines(predictions, cells, details=self.details), names
        results = predictions.columns(details=self.details)
        return chunk_bytes(carried | {n: pa.array(own) for n, own in results.items()}), names

    def _carried(
        self,
        reader: ModelReader,
        path: Path,
        table: Table,
        predictions: Predictions,
        taken: list[str],
    ) -> dict[str, Cells]:
        if self.suffix == H5AD:
            return {}
        if self.keep:
            names = kept_columns(table, [*taken, *DETAILS * self.details])
        else:
            table, name = reader.with_id(table)
            names = {} if name is None else {name: name}
        if self.is_csv:
            if not self.keep:  # an id is spelled as in the fit's own predictions
                return {name: as_text(table[name]) for name in names}
            return {title: table.stored.get(name, table[name]) for title, name in names.items()}
        encoding, from_text = encoding_of(predictions.predictor), not has_types(path)
        assert encoding is not None
        table = replace(table, conventions=predictions.domain.table.conventions)
        return {t: typed(table, name, encoding, from_text=from_text) for t, name in names.items()}

    @contextmanager
    def chunks_into(self, file: BinaryIO, reader: ModelReader, given: Path) -> Iterator[BinaryIO]:
        """Yield where to write the chunks, which become the content of `file`."""
        if self.is_csv:
            yield file
            return
        with scratch_folder(self.path.resolve().parent) as scratch:
            with (chunks := scratch / "chunks").open("wb") as opened:
                yield opened
            if self.suffix == XLSX:
                write_xlsx(chunks, file, self.path)
            elif self.suffix == H5AD:
                classes = list(map(str, reader.model.head.classes.tolist()))
                write_h5ad(chunks, Path(file.name), given, classes)
            else:
                write_parquet(chunks, file)
