"""From a user's table to the rows that a model takes, and back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse

from dasf.io.cells import MISSING, as_text, name_key
from dasf.io.columns import Column, Matrix, Number, Text
from dasf.io.errors import InputError, counted, listed
from dasf.io.table import Table, positions
from dasf.rows import Rows

# With more indicators than this, categories take far less memory in a sparse matrix.
DENSE_INDICATORS = 1000


@dataclass(frozen=True, eq=False)
class Encoder:
    """The columns that a model reads, in the order of their features.

    `layout` names all the columns of the source file, so that a file without a header can be
    matched to them; `header` is whether the source had one.
    """

    columns: list[Column]
    layout: list[str]
    header: bool = True
    label: str | None = None
    id_column: str | None = None
    missing: list[str] = field(default_factory=list)  # the user's own spellings of "no value"
    sparse: bool = False

    @classmethod
    def plain(cls, names: Sequence[str] | None, width: int) -> "Encoder":
        """The encoder of a model fitted in Python, which takes numbers as they are."""
        layout = list(positions(width) if names is None else names)
        return cls([Number(name) for name in layout], layout, header=names is not None)

    @property
    def width(self) -> int:
        """The number of features."""
        return sum(column.width for column in self.columns)

    @property
    def spans(self) -> list[slice]:
        """The features of each column."""
        ends = accumulate(column.width for column in self.columns)
        return [slice(end - c.width, end) for c, end in zip(self.columns, ends, strict=True)]

    @property
    def missing_spellings(self) -> frozenset[str]:
        return MISSING | frozenset(self.missing)

    def encode(self, table: Table) -> Rows:
        """The features of each row of `table`."""
        table = self.align(table)
        absent = [c.name for c in self.columns if not isinstance(c, Matrix) and c.name not in table]
        if absent:
            raise InputError(
                table.origin,
                f"it lacks the model's {'column' if len(absent) == 1 else 'columns'} "
                f"{listed(absent)}. {what_it_has(table)}",
            )
        return self.join([column.encode(table, self.missing_spellings) for column in self.columns])

    def join(self, blocks: list[Any]) -> Rows:
        """The features of all columns, side by side."""
        if not self.sparse:
            return np.hstack([b.toarray() if sparse.issparse(b) else b for b in blocks])
        joined = sparse.hstack([sparse.csr_array(block) for block in blocks], format="csr")
        if joined.nnz < 2**31:  # libsvm takes no wider indices
            joined.indices = joined.indices.astype(np.int32, copy=False)
            joined.indptr = joined.indptr.astype(np.int32, copy=False)
        return joined

    def align(self, table: Table) -> Table:
        """`table` with the source's names, if it has none of its own."""
        if table.header:
            return table
        without_label = [name for name in self.layout if name != self.label]
        used = [column.name for column in self.columns]
        return by_position(table, [self.layout, without_label, used])

    def decode(self, row: Rows) -> dict[str, float | str | list[str]]:
        """One encoded row, or a mean of such rows, in the user's columns and units.

        A category is the commonest one. Text is its strongest words, and a sparse file's row is
        the numbers of its strongest features.
        """
        features = np.ravel(row.toarray() if sparse.issparse(row) else row)
        spans = zip(self.columns, self.spans, strict=True)
        return {column.name: column.decode(features[span]) for column, span in spans}


def needs_sparse(columns: list[Column]) -> bool:
    """Whether most features of these columns will be zero."""
    indicators = sum(column.width for column in columns if not isinstance(column, Number))
    return indicators > DENSE_INDICATORS or any(isinstance(c, Text | Matrix) for c in columns)


def by_position(table: Table, layouts: list[list[str]]) -> Table:
    """Name the columns of a file without a header by the first layout that is as wide."""
    if table.matrix is not None:
        return table
    # The labels of a .npz file are its last column, under a name of their own.
    own = [name for name in table.names if name == table.label]
    width = len(table.names) - len(own)
    layouts = [[n for n in layout if name_key(n) != table.label] for layout in layouts]
    for layout in layouts:
        if len(layout) == width:
            return replace(table, names=(*layout, *own), header=True)
    if width > 1 and not own and (as_text(table.columns[-1]) == "").all():  # a last separator
        shorter = replace(table, names=table.names[:-1], columns=table.columns[:-1])
        return by_position(shorter, layouts)
    wanted = " or ".join(f"{count:,}" for count in sorted(set(map(len, layouts)), reverse=True))
    raise InputError(
        table.origin,
        f"it has {counted(width, 'column')} without names, but {wanted} are needed to match them "
        "by position.",
    )


def what_it_has(table: Table) -> str:
    """A sentence for a table that lacks a column, since its header may be the trouble."""
    if table.matrix is not None:
        return "It is a sparse matrix, not a table of columns."
    return (
        f"Its first line holds {listed(table.names)}; if that is not the header, give --skip-rows "
        "or --no-header."
    )
