"""`dasf export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from dasf.cli.console import say
from dasf.cli.options import IdColumn, ModelFile


class Dialect(StrEnum):
    DUCKDB = "duckdb"
    POSTGRES = "postgres"
    SQLITE = "sqlite"


def export(
    model: ModelFile,
    *,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write it: .onnx or .sql.")],
    dialect: Annotated[Dialect | None, Option(help="The engine that is to run the SQL.")] = None,
    table: Annotated[
        str | None, Option(metavar="NAME", help="The table or view that the SQL reads.")
    ] = None,
    id_column: IdColumn = None,
) -> None:
    """Write a model as an ONNX graph or a SQL query, which runs without dasf."""
    from dasf.core.fitted import Model
    from dasf.exporting import api
    from dasf.persist.model_file import open_model
    from dasf.persist.output import check_outputs

    check_outputs([out], [model])
    engine = None if dialect is None else dialect.value
    api.export(Model(open_model(model)), out, dialect=engine, table=table, id=id_column)
    say(f"Wrote {out}.")
