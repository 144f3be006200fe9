"""Tables whose columns have types: Parquet, workbooks and the `obs` of an .h5ad file.

A column's type is known only once all of its chunks are, so they are first kept in a scratch file.
"""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from dasf.persist.workbook import check_workbook, write_workbook
from dasf.read.cells import titled
from dasf.read.columns import MIXED, Cells, is_binary, spelled_out
from dasf.utils.errors import InputError, quoted


def chunk_bytes(columns: Mapping[str, Cells]) -> bytes:
    """Some rows, for the scratch file. In a MIXED column, a number is null if its cell is empty."""
    chunk, sink = pa.record_batch(dict(columns)), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, chunk.schema) as stream:
        stream.write_batch(chunk)
    return sink.getvalue().to_pybytes()


def write_parquet(chunks: Path, file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    schema = _schema(chunks)
    with ParquetWriter(file, schema) as writer:
        for chunk in _chunks(chunks):
            writer.write_batch(_as(schema, chunk))


def write_xlsx(chunks: Path, file: BinaryIO, path: Path) -> None:
    schema = _schema(chunks)
    check_workbook(path, n_columns=len(schema))
    columns = (map(_values, _as(schema, chunk).columns) for chunk in _chunks(chunks))
    write_workbook(file, schema.names, (row for own in columns for row in zip(*own, strict=True)))


def write_h5ad(chunks: Path, draft: Path, original: Path, classes: list[str]) -> None:
    """A copy of the `original`, with the columns in `obs`. Labels are categories, for Scanpy."""
    import anndata

    schema = _schema(chunks)
    results = pa.Table.from_batches([_as(schema, chunk) for chunk in _chunks(chunks)]).to_pandas()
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


def _schema(path: Path) -> pa.Schema:
    """Each column's type: one that holds all of its values, which may have to be text."""
    found: dict[str, list[pa.DataType]] = {}
    blank: dict[str, pa.DataType] = {}
    for chunk in _chunks(path):
        # The files of a folder may spell a name in different cases.
        for name, cells in zip(list(found) or chunk.schema.names, chunk.columns, strict=True):
            own, types = _type_of(cells), found.setdefault(name, [])
            blank.setdefault(name, pa.string() if own == pa.null() else own)
            if own not in (*types, pa.null()) and cells.null_count < len(cells):
                types.append(own)
    return pa.schema({name: _common(found[name] or [blank[name]]) for name in found})


def _type_of(cells: Cells) -> pa.DataType:
    if cells.type != MIXED:
        return cells.type
    numbers = cells.field("number").drop_null()
    if len(numbers) == 0 or pc.is_nan(numbers).true_count:
        return pa.string() if pc.max(pc.binary_length(cells.field("text"))).as_py() else pa.null()
    texts = cells.field("text").filter(cells.field("number").is_valid())
    return pa.float64() if pc.match_substring_regex(texts, "[.,eE]").true_count else pa.int64()


def _common(types: list[pa.DataType]) -> pa.DataType:
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"": one}) for one in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    return pa.string()


def _as(schema: pa.Schema, chunk: pa.RecordBatch) -> pa.RecordBatch:
    columns = []
    for one, cells in zip(schema, chunk.columns, strict=True):
        try:
            columns.append(_cast(cells, one.type))
        except pa.ArrowException as error:
            cause = f"column {quoted(one.name)} has several types, and none holds all its values."
            raise InputError(None, cause, "Write CSV instead.") from error
    return pa.record_batch(columns, schema=schema)


def _cast(cells: Cells, wanted: pa.DataType) -> Cells:
    if cells.type == wanted:
        return cells
    if cells.null_count == len(cells) or _type_of(cells) == pa.null():
        return pa.nulls(len(cells), wanted)
    if wanted in (pa.string(), pa.large_string()):
        texts = spelled_out(cells)
        return pc.if_else(pc.equal(texts, ""), None, texts).cast(wanted)
    return (cells.field("number") if cells.type == MIXED else cells).cast(wanted)


def _values(cells: Cells) -> list:
    if pa.types.is_nested(cells.type) or is_binary(cells):
        return spelled_out(cells).to_pylist()
    if cells.type == pa.float32():  # with only the digits that it has
        cells = cells.cast(pa.string()).cast(pa.float64())
    try:
        return cells.to_pylist()
    except (OverflowError, ValueError):  # a date that Python cannot hold
        return spelled_out(cells).to_pylist()
