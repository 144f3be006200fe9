"""The rows of one file or array."""

from base64 import b64encode
from dataclasses import dataclass, replace
from io import BytesIO
from typing import Any

import numpy as np
from scipy import sparse

from dasf.core.fitted import Model
from dasf.core.rows import Rows, is_zero
from dasf.encode.encoding import Encoding, encoding_of
from dasf.read.images import open_image
from dasf.read.table import Table

# In pixels. A thumbnail then takes about 3 kB of the page.
THUMBNAIL_SIDE = 96


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows as the model takes them, and what their user knows them by."""

    name: str
    X: Rows
    labels: Any = None  # a target's serve only for scores, with None or NaN where unknown
    row_names: Any = None  # by default the table's row numbers, or 1, 2, ...
    table: Table | None = None  # the cells that `X` was encoded from, row for row
    holes: sparse.csr_array | None = None  # NaN wherever the encoding filled an empty cell
    blank: np.ndarray | None = None  # whether each row has nothing for its encoders
    text_columns: tuple[str, ...] = ()
    batches: tuple[str, ...] = ()  # in the order of their domain ids, if it is a source

    @property
    def size(self) -> int:
        return self.X.shape[0]

    def row_name(self, row: int) -> str:
        if self.row_names is not None:
            return str(self.row_names[row])
        return str(row + 1 if self.table is None else self.table.rows[row])

    def position(self, row: int) -> int:
        """A row's place from 0 in the whole table, of which the sample may be a part."""
        return row if self.table is None else int(self.table.rows[row]) - 1

    def number(self, row: int, first_row: int) -> str:
        """What a summary calls a row, since an id or a file's name may identify a person."""
        return str(self.position(row) + first_row)

    def take(self, rows: np.ndarray | slice) -> "Sample":
        """Some of the rows."""
        parts = {
            name: getattr(self, name) for name in ("X", "labels", "row_names", "holes", "blank")
        }
        table = None if self.table is None else self.table.take(rows)
        kept = {name: _some(part, rows) for name, part in parts.items() if part is not None}
        return replace(self, table=table, **kept)

    def as_given(self, rows: np.ndarray | slice) -> Rows:
        """Some rows with NaN for their empty cells, so that a filled value never passes as real."""
        return self.X[rows] if self.holes is None else self.X[rows] + self.holes[rows]

    def texts(self, row: int) -> list[str]:
        """A row's free-text cells."""
        return [self.table.cell(name, row) for name in self.text_columns if self.table is not None]

    def thumbnail(self, row: int) -> str | None:
        """A row's image, if it is one, as a data URI."""
        if self.table is None or self.table.images is None:
            return None
        image, content = open_image(self.table.images[row], THUMBNAIL_SIDE), BytesIO()
        image.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
        image.info.clear()  # a photo's comments are not for a page that may be shared
        image.save(content, "JPEG", quality=70, optimize=True)
        return "data:image/jpeg;base64," + b64encode(content.getvalue()).decode()

    def encoded_for(self, model: Model) -> "Sample":
        """The same table, as another model takes it."""
        encoding = encoding_of(model)
        assert encoding is not None
        return replace(self, X=encoding.rows(self.table)).read_with(encoding)

    def read_with(self, encoding: Encoding) -> "Sample":
        """The same sample, knowing what `encoding` did to its table."""
        if self.table is None:
            return self
        table = encoding.align(self.table)
        measured = encoding.measurements(table)
        rows: list[int] = []
        features: list[int] = []
        for column, span in zip(encoding.columns, encoding.spans, strict=True):
            if column.fills_empty:
                empty = np.flatnonzero(
                    column.parse(measured, encoding.missing_in(column.name)).empty
                )
                rows += empty.tolist()
                features += [span.start] * len(empty)
        holes = sparse.csr_array((np.full(len(rows), np.nan), (rows, features)), self.X.shape)
        text_columns = tuple(column.name for column in encoding.columns if column.free_text)
        spans = [span for c, span in zip(encoding.columns, encoding.spans, strict=True) if c.opaque]
        blank = np.all([is_zero(self.X[:, span]) for span in spans], axis=0) if spans else None
        return replace(self, table=table, holes=holes, blank=blank, text_columns=text_columns)


def _some(part: Any, rows: np.ndarray | slice) -> Any:
    return part[rows] if hasattr(part, "shape") else np.array(part)[rows]
