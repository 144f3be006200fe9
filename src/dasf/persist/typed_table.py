"""Tables whose columns have types: Parquet, workbooks and the `obs` of an .h5ad file.

The files of a folder may give one column different types, so the chunks of a table are kept in a
scratch file until all of them are known.
"""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from dasf.persist.workbook import check_workbook, write_workbook
from dasf.read.cells import titled
from dasf.read.columns import CONVERSION_ERRORS, Cells, is_binary, plain_cells, spelled_out
from dasf.utils.errors import InputError

# A workbook's column, in which a cell is its number, or its text if the number is null. A NaN
# anywhere makes the whole column text. The names keep it apart from a user's own structs.
TEXT_OR_NUMBER = pa.struct({"dasf:text": pa.string(), "dasf:number": pa.float64()})


def chunk_bytes(columns: Mapping[str, Cells], inexact: Mapping[str, int]) -> bytes:
    """Serialise some rows for the scratch file, with each column's count of inexact cells."""
    counts = {name: str(count) for name, count in inexact.items() if count}
    chunk, sink = pa.record_batch(dict(columns), metadata=counts), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, chunk.schema) as stream:
        stream.write_batch(chunk)
    return sink.getvalue().to_pybytes()


def write_parquet(chunks: Path, file: BinaryIO) -> Counter[str]:
    """Write the scratch file `chunks` as Parquet, and return the total counts of inexact cells."""
    from pyarrow.parquet import ParquetWriter

    schema, inexact = _common_schema(chunks), Counter[str]()
    with ParquetWriter(file, schema) as writer:
        for chunk in _chunks(chunks):
            columns = list(map(_cast, chunk.columns, schema.types))
            writer.write_batch(pa.record_batch(columns, schema=schema))
            counts = chunk.schema.metadata or {}
            inexact.update({name.decode(): int(count) for name, count in counts.items()})
    return inexact


def write_xlsx(chunks: Path, file: BinaryIO, path: Path) -> None:
    """Write the rows of the scratch file `chunks` as a workbook, which messages call `path`."""
    names = next(_chunks(chunks)).schema.names
    check_workbook(path, n_columns=len(names))
    text_positions = {
        position
        for chunk in _chunks(chunks)
        for position, cells in enumerate(chunk.columns)
        if cells.type == TEXT_OR_NUMBER and pc.is_nan(cells.field(1)).true_count
    }

    def rows() -> Iterator[tuple[Any, ...]]:
        for chunk in _chunks(chunks):
            columns = (
                cells.field(0) if position in text_positions else cells
                for position, cells in enumerate(chunk.columns)
            )
            yield from zip(*map(_workbook_values, columns), strict=True)

    write_workbook(file, names, rows())


def write_h5ad(chunks: Path, draft: Path, original: Path, classes: list[str]) -> None:
    """A copy of the `original`, with the columns in `obs`. Labels are categories, for Scanpy."""
    import anndata

    results = pa.Table.from_batches(_chunks(chunks)).to_pandas()
    with warnings.catch_warnings(action="ignore"):  # of older layouts, and repeated names
        data = anndata.read_h5ad(original)
        if len(results) != data.n_obs:
            raise InputError(original, "an .h5ad output needs a prediction for each of its cells.")
        for name in {"prediction", "source_only"}.intersection(results) if classes else ():
            labels = results[name].astype(str).astype(object).astype("category")
            results[name] = labels.cat.set_categories(classes)
        for name, column in results.items():
            key = name.replace("/", "_")  # HDF5 would take it for a folder
            key += "_" * (key != name and key in results)
            if key in data.obs:
                [title] = titled([key], data.obs.columns)
                data.obs = data.obs.rename(columns={key: title})
            data.obs[key] = column.array
        with anndata.settings.override(allow_write_nullable_strings=True):
            data.write_h5ad(draft, convert_strings_to_categoricals=False)


def _chunks(path: Path) -> Iterator[pa.RecordBatch]:
    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            yield from pa.ipc.open_stream(file)


def _common_schema(path: Path) -> pa.Schema:
    """Return a schema that holds the values of all chunks, under the first chunk's names."""
    names = next(_chunks(path)).schema.names  # a folder's files may spell them in different cases
    filled: list[list[pa.Field]] = [[] for _ in names]
    empty: list[list[pa.Field]] = [[] for _ in names]
    for chunk in _chunks(path):
        for position, (field, cells) in enumerate(zip(chunk.schema, chunk.columns, strict=True)):
            # The type of an empty column is often a writer's guess, so it counts only at need.
            fields = (filled if cells.null_count < len(cells) else empty)[position]
            if (field := field.with_name(names[position])) not in fields:
                fields.append(field)
    common = [_common_field(filled[position] or empty[position]) for position in range(len(names))]
    # Arrow promotes integers to doubles and uint64 to int64, though some values do not fit.
    promoted = [position for position, fields in enumerate(filled) if len(fields) > 1]
    for chunk in _chunks(path) if promoted else ():
        for position in promoted:
            try:
                _cast(chunk.column(position), common[position].type)
            except pa.ArrowException:
                common[position] = pa.field(names[position], pa.string())
    return pa.schema(common)


def _common_field(fields: list[pa.Field]) -> pa.Field:
    """Return the field to which Arrow promotes all `fields`, or else a field of text."""
    with suppress(pa.ArrowException):
        schemas = [pa.schema([field]) for field in fields]
        common = pa.unify_schemas(schemas, promote_options="permissive").field(0)
        if common.type != pa.null():
            return common
    return pa.field(fields[0].name, pa.string())


def _cast(cells: Cells, wanted: pa.DataType) -> Cells:
    if cells.type == wanted:
        return cells
    if cells.null_count == len(cells):
        return pa.nulls(len(cells), wanted)
    if wanted in (pa.string(), pa.large_string()):
        return pc.if_else(cells.is_null(), None, spelled_out(cells)).cast(wanted)
    return cells.cast(wanted)


def _workbook_values(cells: Cells) -> list[Any]:
    """Return a column as Python's values, or as text if a workbook has no such values."""
    if cells.type == TEXT_OR_NUMBER:
        pairs = zip(cells.field(0).to_pylist(), cells.field(1).to_pylist(), strict=True)
        return [text if number is None else number for text, number in pairs]
    cells = plain_cells(cells)
    if pa.types.is_nested(cells.type) or is_binary(cells):
        return spelled_out(cells).to_pylist()
    if cells.type in (pa.float16(), pa.float32()):  # with only the digits that it has
        cells = cells.cast(pa.float32()).cast(pa.string()).cast(pa.float64())
    try:
        return cells.to_pylist()
    except CONVERSION_ERRORS:
        return spelled_out(cells).to_pylist()
