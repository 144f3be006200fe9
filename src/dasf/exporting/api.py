"""`dasf.export`."""

import os
from pathlib import Path
from typing import Any

from dasf.core.fitted import predictor_of
from dasf.encode.encoding import encoding_of
from dasf.exporting.formula import formula
from dasf.persist.overwriting import OverwritePolicy
from dasf.utils.errors import InputError, Message, Option, check_choice
from dasf.utils.limits import require_extra


def export(
    model: Any,
    path: str | os.PathLike[str],
    *,
    dialect: str | None = None,
    table: str | None = None,
    id: str | None = None,
    overwrite: bool = False,
) -> None:
    """Write a model as an ONNX graph or as a SQL query, which runs without dasf.

    Either takes the raw columns by name, and gives those of predictions.csv. It needs the
    ``export`` extra.

    Parameters
    ----------
    model : Model, fitted dasf estimator or Pipeline
        As for `save`.
    path : str or path-like
        It ends in ``.onnx`` or ``.sql``.
    dialect : {"duckdb", "postgres", "sqlite"}
        The engine that is to run the SQL.
    table : str
        The table or view that the SQL reads, such as ``visits`` or ``lab.visits``.
    id : str, optional
        A column for the SQL to carry to its result. By default it is the fit's, and "" is none.
    overwrite : bool, default=False
        Replace the file even if dasf did not write it, or it has been changed since.

    Raises
    ------
    ValueError
        If a part of the model cannot be exported, or `path` holds a file that may not be replaced.
        The message names the cause.
    """
    path, own = Path(path), predictor_of(model)
    policy = OverwritePolicy(overwrite=overwrite)
    policy.check(path)
    options = {"dialect": dialect, "table": table, "id": id}
    if path.suffix.lower() == ".onnx":
        if given := [name for name, value in options.items() if value is not None]:
            raise InputError(Option(given[0]), "it is only for SQL.")
        require_extra("export", path, "writing ONNX", "onnx")
        from dasf.exporting.onnx_graph import onnx_bytes

        content = onnx_bytes(formula(own))
    elif path.suffix.lower() == ".sql":
        require_extra("export", path, "writing SQL", "sqlglot")
        from dasf.exporting.sql import ENGINES, sql_text

        if dialect is None or table is None:
            raise InputError(
                path, Message("SQL needs {}.", Option("table" if dialect else "dialect"))
            )
        check_choice("dialect", dialect, list(ENGINES))
        encoding = encoding_of(own)
        carried = encoding.id_column if id is None and encoding is not None else id
        content = sql_text(formula(own), dialect, table, carried or None).encode()
    else:
        raise InputError(path, "its name must end in .onnx or .sql, to say which to write.")
    policy.write({path: content})
