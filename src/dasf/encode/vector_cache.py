"""Vectors that an encoder has already given, kept on disk by their content's digest."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class VectorCache:
    """One encoder's vectors. A cache that cannot be read or written only costs time."""

    name: str

    def get(self, keys: Sequence[bytes]) -> dict[bytes, np.ndarray]:
        with suppress(OSError, sqlite3.Error), self._open() as database:
            query = "SELECT key, vector FROM vectors WHERE key = ?"
            found = (row for key in keys for row in database.execute(query, [key]))
            return {key: np.frombuffer(vector, "<f4") for key, vector in found}
        return {}

    def put(self, vectors: Mapping[bytes, np.ndarray]) -> None:
        with suppress(OSError, sqlite3.Error), self._open() as database:
            rows = ((key, vector.astype("<f4").tobytes()) for key, vector in vectors.items())
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        from huggingface_hub import cached_assets_path

        path = cached_assets_path("dasf", "vectors") / f"{self.name}.sqlite"
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector)")
            yield database
