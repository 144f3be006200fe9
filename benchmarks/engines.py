"""Run an exported model on a frame, in ONNX Runtime or in a real database."""

import os
import shutil
import sqlite3
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import psycopg

import dasf

ENGINES = ("onnx", "duckdb", "postgres", "sqlite")

# Rows in one call of ONNX Runtime, whose memory grows with them.
ONNX_ROWS = 10_000

POSTGRES_TYPES = {"f": "double precision", "i": "bigint", "b": "boolean", "M": "timestamp"}


def find_initdb():
    """Return the path of the program that creates a PostgreSQL server, or None without one."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))  # which is not on the PATH
    return debian[-1] if debian else shutil.which("initdb")


@contextmanager
def postgres():
    """A connection to a new server, which listens only on a socket in its own folder."""
    if (initdb := find_initdb()) is None:
        raise FileNotFoundError("PostgreSQL's server is not installed.")
    programs = Path(initdb).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with TemporaryDirectory(dir="/tmp") as folder:  # a socket's path must be short
        if user:
            shutil.chown(folder, user)

        def run(program, *words):
            command = [programs / program, "-D", f"{folder}/data", *words]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-U", "dasf", "-E", "UTF8", "--locale", "C.UTF-8", "-A", "trust", "-N")
        options = f"-k {folder} -c listen_addresses= -c fsync=off -c jit=off"
        run("pg_ctl", "-o", options, "-l", f"{folder}/log", "-w", "start")
        try:
            with psycopg.connect(host=folder, user="dasf", dbname="postgres") as connection:
                connection.autocommit = True
                yield connection
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def exported(model, frame, engine, server=None, table="new rows", id=None):
    """The predictions for a pandas `frame`, and the seconds that the engine took.

    A database may store rows in another order, so its results are sorted by any `id`.
    """
    with TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx" if engine == "onnx" else "model.sql")
        if engine == "onnx":
            dasf.export(model, path)
            return _by_onnx(path, frame)
        dasf.export(model, path, dialect=engine, table=_quoted(table), id=id)
        query = path.read_bytes().decode()
    connection = _LOAD[engine](frame, table, server)
    start = time.perf_counter()
    connection.execute(f"CREATE TABLE results AS {query}")
    seconds = time.perf_counter() - start
    cursor = connection.execute("SELECT * FROM results" + " ORDER BY 1" * (id is not None))
    names = [column[0] for column in cursor.description]
    return pd.DataFrame(cursor.fetchall(), columns=names), seconds


def _by_onnx(path, frame):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session, inputs = onnxruntime.InferenceSession(path, options), {}
    for one in session.get_inputs():
        cells = frame[one.name]
        if one.type == "tensor(double)":
            inputs[one.name] = pd.to_numeric(cells, errors="coerce").to_numpy(float)
        else:
            inputs[one.name] = np.where(cells.isna(), "", cells.astype(str)).astype(object)
    start = time.perf_counter()
    parts = [
        session.run(None, {name: cells[at : at + ONNX_ROWS] for name, cells in inputs.items()})
        for at in range(0, max(len(frame), 1), ONNX_ROWS)
    ]
    seconds, names = time.perf_counter() - start, [one.name for one in session.get_outputs()]
    columns = map(np.concatenate, zip(*parts, strict=True))
    return pd.DataFrame(dict(zip(names, columns, strict=True))), seconds


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def _into_duckdb(frame, table, _):
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET enable_progress_bar = false")
    connection.register("given frame", frame)
    return connection.execute(f'CREATE TABLE {_quoted(table)} AS FROM "given frame"')


def _into_sqlite(frame, table, _):
    frame.to_sql(table, connection := sqlite3.connect(":memory:"), index=False)
    return connection


def _into_postgres(frame, table, server):
    types = (POSTGRES_TYPES.get(kind.kind, "text") for kind in frame.dtypes)
    columns = ", ".join(f"{_quoted(n)} {kind}" for n, kind in zip(frame, types, strict=True))
    server.execute(f"DROP TABLE IF EXISTS results, {_quoted(table)}")
    server.execute(f"CREATE TABLE {_quoted(table)} ({columns})")
    with server.cursor().copy(f"COPY {_quoted(table)} FROM STDIN") as copy:
        for row in frame.astype(object).where(frame.notna(), None).itertuples(False, None):
            copy.write_row(row)
    return server


_LOAD = {"duckdb": _into_duckdb, "sqlite": _into_sqlite, "postgres": _into_postgres}
