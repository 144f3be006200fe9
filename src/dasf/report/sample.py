"""The rows of one file or array."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from dasf.io.columns import Number, Text
from dasf.io.encoder import Encoder
from dasf.io.numbers import parse_numbers
from dasf.io.table import Table
from dasf.report.columns import flat
from dasf.rows import Rows


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as the model takes them, and what their user knows them by."""

    name: str
    X: Rows
    labels: Any = None  # a target's serve only for scores, with None or NaN where unknown
    row_names: Any = None  # by default the table's row numbers, or 1, 2, ...
    table: Table | None = None  # the cells that `X` was encoded from, row for row
    holes: sparse.csr_array | None = None  # NaN wherever the encoder filled an empty cell
    text_columns: tuple[str, ...] = ()

    @property
    def size(self) -> int:
        return self.X.shape[0]

    def row_name(self, row: int) -> str:
        if self.row_names is not None:
            return str(self.row_names[row])
        return str(row + 1 if self.table is None else self.table.rows[row])

    def as_given(self, rows: np.ndarray | slice) -> Rows:
        """Some rows with NaN for their empty cells, so that a filled value never passes as real."""
        return self.X[rows] if self.holes is None else self.X[rows] + self.holes[rows]

    def texts(self, row: int) -> list[str]:
        """A row's free-text cells."""
        return [str(self.table[name][row]) for name in self.text_columns if self.table is not None]

    def read_with(self, encoder: Encoder) -> "Sample":
        """The same sample, knowing what `encoder` did to its table."""
        if self.table is None:
            return self
        table = encoder.align(self.table)
        X = sparse.csc_array(self.X) if sparse.issparse(self.X) else self.X
        rows: list[int] = []
        features: list[int] = []
        for column, span in zip(encoder.columns, encoder.spans, strict=True):
            if isinstance(column, Number):
                # Only a cell that came out as the fill can have been empty.
                fill = column.features(np.array([np.nan])).item()
                alike = np.flatnonzero(np.isclose(flat(X[:, span]), fill))
                cells = table[column.name][alike]
                empty = np.isnan(parse_numbers(cells, table.marks, encoder.missing_spellings)[0])
                rows += alike[empty].tolist()
                features += [span.start] * int(empty.sum())
        holes = sparse.csr_array((np.full(len(rows), np.nan), (rows, features)), self.X.shape)
        text_columns = tuple(c.name for c in encoder.columns if isinstance(c, Text))
        return replace(self, table=table, holes=holes, text_columns=text_columns)
