"""The JSON document of a model file, field by field. docs/formats.md describes it.

A change to what a released version means needs a new VERSION, and a step in `migrations`.
"""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

VERSION = 3

Positive = Annotated[float, Meta(gt=0, lt=1.7e308)]
Finite = Annotated[float, Meta(gt=-1.7e308, lt=1.7e308)]
Year = Annotated[int, Meta(ge=0, le=9900)]
Share = Annotated[float, Meta(ge=0, le=1)]
Names = Annotated[list[str], Meta(min_length=1)]


class StrictRecord(Struct, forbid_unknown_fields=True):
    """A field that we do not know could change the predictions, so none is passed over."""


class ColumnRecord(StrictRecord, tag_field="kind"):
    """The fields of a kind of column. Its `arrays` are stored as NAME_POSITION.npy."""

    arrays: ClassVar[tuple[str, ...]] = ()

    name: str


class NumberRecord(ColumnRecord, tag="number"):
    centre: Finite
    scale: Positive
    knee: Positive | None
    fill: Finite | None
    fences: tuple[Finite, Finite] | None


class FlagRecord(NumberRecord, tag="flag"):
    pass


class DateRecord(NumberRecord, tag="date"):
    first_year: Year | None


class CalendarRecord(ColumnRecord, tag="calendar"):
    arrays: ClassVar = ("centre", "scale")

    parts: Annotated[list[Literal["month", "weekday", "hour"]], Meta(min_length=1)]
    first_year: Year | None


class TimeRecord(NumberRecord, tag="time"):
    pass


class VectorRecord(ColumnRecord, tag="vector"):
    arrays: ClassVar = ("centre",)

    scale: Positive


class SentencesRecord(ColumnRecord, tag="sentences"):
    arrays: ClassVar = ("centre", "probe")

    encoder: str
    revision: Annotated[str, Meta(pattern="^[0-9a-f]{40}$")]
    scale: Positive
    whole: bool
    prefix: str


class ImagesRecord(SentencesRecord, tag="images"):
    pass


class CategoryRecord(ColumnRecord, tag="category"):
    categories: Names
    fold_case: bool


class TextRecord(ColumnRecord, tag="text"):
    arrays: ClassVar = ("weights",)

    words: Names
    all_scripts: bool


class SparseRecord(ColumnRecord, tag="sparse"):
    arrays: ClassVar = ("weights",)

    counts: bool


class GenesRecord(ColumnRecord, tag="genes"):
    arrays: ClassVar = ("scale",)

    genes: Names
    counted: list[str]
    normalises: Literal["all", "counts", "none"]


class ConventionsRecord(StrictRecord):
    decimal: Literal[".", ","] | None
    thousands: bool
    date_order: Literal["day-first", "month-first"] | None


class EncodingRecord(StrictRecord):
    columns: list[
        NumberRecord
        | FlagRecord
        | DateRecord
        | CalendarRecord
        | TimeRecord
        | VectorRecord
        | SentencesRecord
        | ImagesRecord
        | CategoryRecord
        | TextRecord
        | SparseRecord
        | GenesRecord
    ]
    layout: list[str]
    header: bool
    label: str | None
    id_column: str | None
    missing: list[str]
    sparse: bool
    conventions: ConventionsRecord
    compensates: bool
    spectra: list[Names]
    empty: dict[str, Finite]
    column_missing: dict[str, list[str]] = {}
    batch: str | None = None
    groups: list[str] = []
    one_file: bool = False


class SimilarityRecord(StrictRecord):
    kind: Literal["gaussian", "linear", "cosine", "projected", "callable"]
    gamma: Positive | None
    weighted: bool
    spectra: Annotated[int, Meta(ge=0, le=10_000)] = 0
    ignores: bool = False


class LandmarksRecord(StrictRecord, omit_defaults=True):
    layout: Literal["dense", "csr", "json"]
    shape: list[int] = []
    values: list = []


class IntervalsRecord(StrictRecord):
    knots: Annotated[list[Finite], Meta(min_length=1)]
    widths: list[tuple[Positive, Positive]]
    target_labels: Annotated[int, Meta(ge=0, lt=2**53)]
    bounds: tuple[Finite | None, Finite | None] = (None, None)
    remote_width: Annotated[float, Meta(ge=0, le=1e300)] = 0.0
    usual: Finite | None = None


class ScorerRecord(StrictRecord):
    """A landmark model and its head."""

    method: str
    similarity: SimilarityRecord
    clip: Positive | None
    temperature: Positive
    offsets: list[Finite] | None
    landmarks: LandmarksRecord
    captions: list[str] = []
    intervals: IntervalsRecord | None = None  # only a regressor has them, and it has no classes
    trend: bool = False
    fallback: list[Share] | None = None
    doubt: Share = 0.0
    gate: "ScorerRecord | None" = None


class ProfileRecord(StrictRecord):
    n_rows: Annotated[int, Meta(gt=0, lt=2**53)]
    centres: LandmarksRecord
    radius: Finite


class RuleRecord(StrictRecord):
    threshold: Finite
    tolerance: Positive | None
    flagged: Annotated[int, Meta(ge=0)] | None


class OutlookRecord(StrictRecord):
    rows: Annotated[int, Meta(gt=0, lt=2**53)]
    predicted: list[Finite]
    sureness: Finite
    accepted: Share | None
    unfamiliar: Share | None
    unadapted: Share


class ModelRecord(ScorerRecord, kw_only=True):
    written_by: str
    n_features: Annotated[int, Meta(gt=0, lt=2**31)] | None
    feature_names: list[str] | None
    encoder: EncodingRecord | None
    source_only: ScorerRecord | Literal["same"] | None = None
    profile: ProfileRecord | None = None
    batches: dict[str, "ModelRecord"] | None = None
    rule: RuleRecord | None = None
    known: list[str] = []
    outlook: OutlookRecord | None = None
