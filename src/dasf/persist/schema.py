"""The JSON document of a model file, field by field. docs/formats.md describes its arrays.

A change to what a released version means needs a new VERSION, and a step in `migrations`.
"""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

VERSION = 4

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
    """(f(x) - centre) / scale, where f(x) is asinh(x / knee), or x without a knee.

    With a squeeze (low, high, slope), x is first c + slope * (x - c), where c = clip(x, low, high).
    """

    centre: Finite
    scale: Positive
    knee: Positive | None
    fill: Finite | None  # the x of an empty cell
    squeeze: tuple[Finite, Finite, Positive] | None


class FlagRecord(NumberRecord, tag="flag"):
    """Its x is 1 for yes and 0 for no."""


class DateRecord(NumberRecord, tag="date"):
    """Its x is the days since 1970 in UTC."""

    first_year: Year | None  # of the hundred that two digits name; if null, fifty years ago


class CalendarRecord(ColumnRecord, tag="calendar"):
    """(x - centre) / scale of each part, or 0 if empty. January and Monday are 1."""

    arrays: ClassVar = ("centre", "scale")

    parts: Annotated[list[Literal["month", "weekday", "hour"]], Meta(min_length=1)]
    first_year: Year | None


class TimeRecord(NumberRecord, tag="time"):
    """Its x is in hours."""


class VectorRecord(ColumnRecord, tag="vector"):
    """(x - centre) / scale of each entry."""

    arrays: ClassVar = ("centre",)

    scale: Positive


class SentencesRecord(ColumnRecord, tag="sentences"):
    """As a vector, of the encoder's output at length 1."""

    arrays: ClassVar = ("centre", "probe")

    encoder: str
    revision: Annotated[str, Meta(pattern="^[0-9a-f]{40}$")]  # of a folder, a digest of its files
    scale: Positive
    whole: bool  # if false, only the start of a text or the middle of an image is read
    prefix: str


class ImagesRecord(SentencesRecord, tag="images"):
    pass


class CategoryRecord(ColumnRecord, tag="category"):
    """One indicator for each category."""

    categories: Names
    fold_case: bool


class TextRecord(ColumnRecord, tag="text"):
    """(1 + log(count)) * weight for each word, scaled to length 1."""

    arrays: ClassVar = ("weights",)

    words: Names
    all_scripts: bool  # if false, a word is any match of \w\w+


class SparseRecord(ColumnRecord, tag="sparse"):
    """As text if it holds `counts`, and otherwise x * weight."""

    arrays: ClassVar = ("weights",)

    counts: bool


class GenesRecord(ColumnRecord, tag="genes"):
    """x / scale for each gene. Raw counts first become log(1 + 10000 * x / total)."""

    arrays: ClassVar = ("scale",)

    genes: Names
    counted: list[str]  # the genes in the total; if empty, all
    normalises: Literal["all", "counts", "none"]  # "all" takes in normalised counts


class ConventionsRecord(StrictRecord):
    """How later files are taken to be written."""

    decimal: Literal[".", ","] | None
    thousands: bool  # whether the other mark sets them off
    date_order: Literal["day-first", "month-first"] | None


class EncodingRecord(StrictRecord):
    """The columns that are read, in the order of their features. `Encoding` has these fields."""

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
    unseen: dict[str, Share]
    importance: dict[str, Share]
    group_size: Positive = 1.0
    column_missing: dict[str, list[str]] = {}
    batch: str | None = None
    groups: list[str] = []
    one_file: bool = False


class SimilarityRecord(StrictRecord):
    kind: Literal["gaussian", "linear", "cosine", "projected", "callable"]
    gamma: Positive | None  # in exp(-gamma * squared distance)
    weighted: bool
    spectra: Annotated[int, Meta(ge=0, le=10_000)] = 0
    ignores: bool = False


class LandmarksRecord(StrictRecord, omit_defaults=True):
    layout: Literal["dense", "csr", "json"]
    shape: list[int] = []  # unless "dense"
    values: list = []  # if "json"


class IntervalsRecord(StrictRecord):
    knots: Annotated[list[Finite], Meta(min_length=1)]
    widths: list[tuple[Positive, Positive]]  # below and above at each knot, linear between
    target_labels: Annotated[int, Meta(ge=0, lt=2**53)]  # that calibrated it
    bounds: tuple[Finite | None, Finite | None] = (None, None)  # of predictions and limits
    remote_width: Annotated[float, Meta(ge=0, le=1e300)] = 0.0  # a width is at least r times this
    usual: Finite | None = None  # the value that a gate sets against the others


class ScorerRecord(StrictRecord):
    """A landmark model and its head."""

    method: str  # the estimator's class name
    similarity: SimilarityRecord
    clip: Positive | None
    temperature: Positive
    offsets: list[Finite] | None  # for each class; null for zeros
    landmarks: LandmarksRecord
    captions: list[str] = []  # the text or file nearest to each landmark
    intervals: IntervalsRecord | None = None  # only a regressor has them, and it has no classes
    trend: bool = False  # whether K of the first landmark is the dot product
    fallback: list[Share] | None = None  # a probability for each class
    doubt: Share = 0.0
    gate: "ScorerRecord | None" = None  # a classifier of whether the value is other than `usual`


class ProfileRecord(StrictRecord):
    n_rows: Annotated[int, Meta(gt=0, lt=2**53)]
    centres: LandmarksRecord
    radius: Finite  # around the centres, within which a row is familiar


class RuleRecord(StrictRecord):
    """A threshold on the confidence, or on the probability of the class at `flagged`."""

    threshold: Finite
    tolerance: Positive | None
    flagged: Annotated[int, Meta(ge=0)] | None
    promised: Share | None = None  # the precision or the sensitivity; null if there is no promise


class OutlookRecord(StrictRecord):
    """The predictions for the fit's target, as `Outlook` sums them up."""

    rows: Annotated[int, Meta(gt=0, lt=2**53)]
    predicted: list[Finite]
    sureness: Finite
    accepted: Share | None
    unfamiliar: Share | None
    unadapted: Share


class ModelRecord(ScorerRecord, kw_only=True):
    written_by: str
    n_features: Annotated[int, Meta(gt=0, lt=2**31)] | None  # null if rows are objects
    feature_names: list[str] | None  # of a frame that an estimator was fitted on
    encoder: EncodingRecord | None  # null unless the model takes raw tables
    source_only: ScorerRecord | Literal["same"] | None = None
    profile: ProfileRecord | None = None
    batches: dict[str, "ModelRecord"] | None = None  # with these, the rest is the source-only model
    rule: RuleRecord | None = None
    known: list[str] = []  # what `inspect` says of its accuracy, its audit or its rule
    outlook: OutlookRecord | None = None
