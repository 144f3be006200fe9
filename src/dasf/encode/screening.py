"""Columns that must not be learned from: identifiers, clocks, and what the target cannot supply.

Values alone often cannot tell these from a measurement that is sorted, unique or shifted. So a rule
needs either a pattern that chance does not give, or a telling name as well.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import chdtr

from dasf.encode.category import count_spellings, shared_share
from dasf.encode.column import TELLING_ROWS
from dasf.read.numbers import EMPTY
from dasf.read.table import Table

IDENTIFIER, CLOCK = "an identifier", "a clock"

# A pattern is no accident if a measurement would show it less often than this.
CHANCE = 1e-4

# A column says nothing of the target if fewer of its rows have a value that the source has.
LEAST_SHARED = 0.1

# A trend in time is not trusted if it would have to go on for this share of the target's rows.
BEYOND = 0.2

# The words of names, in lower case. An identifier's may be a thing, an id, or a thing and an id.
_PERSON = (
    "patient|pat|pt|subject|subj|participant|person|donor|customer|client|user|member"
    "|student|resident|owner|contact|name"
)
_THING = (
    f"{_PERSON}|employee|animal|mouse|specimen|sample|case|record|row|obs|observation|encounter"
    "|order|account|transaction|event"
)
_ID = "id|uid|uuid|guid|identifier|idx|mrn|ssn|barcode|accession"
_NUMBER = "no|nr|num|nbr|number|code|key|index|name|#"
_NAMES_ROWS = re.compile(rf"({_THING}|cell)? ?({_ID})( ({_NUMBER}))?|[pu]id|seqn")
_NAMES_MANY = re.compile(
    rf"{_PERSON}|({_THING}|serial|seq|phone) ?({_NUMBER})|(first|last|full|given|family|sur) ?name"
)
_MAY_NAME_ROWS = re.compile(rf"{_THING}|cell( ({_NUMBER}))?|index|level 0|no|nr|key|#")
_NAMES_GROUPS = re.compile(rf".* ({_ID})|(batch|run|plate|lot|site|session)( ?({_NUMBER}|id))?")

_CLOCK = "time|timestamp|datetime|elapsed|clock|epoch|ticks?|frame|t|ts|t[lm]sw"
_OF_CLOCK = (
    "acq|acquisition|event|run|sample|record|log|abs|absolute|rel|relative|unix|utc|hdr|date|stamp"
    "|index|number|[lm]sw|in|s|secs?|seconds|[mun]s|msec|mins?|minutes|h|hr|hours|[0-9]+"
)
_NAMES_CLOCK = re.compile(rf"(({_OF_CLOCK}) )*({_CLOCK})( ({_CLOCK}|{_OF_CLOCK}))*")
_MAY_NAME_CLOCK = re.compile(rf"\b({_CLOCK}|\w+time|secs?|seconds|minutes|zeit|temps|tiempo)\b")
_NAMES_DATE = re.compile(
    r"(.* )?(date|timestamp)( .*)?|((calendar|study|visit|survey) )?(year|yr|month|week|day)"
    r"|(created|updated|recorded) (at|on)"
)

_ADDRESS = re.compile(
    r"[^@\s]+@[^@\s]+\.\w+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE
)


def is_empty(tables: list[Table], name: str, missing: frozenset[str]) -> bool:
    """Whether the target, which is last, fills next to none of the cells that the sources would."""

    def filled(table: Table) -> int:
        if pa.types.is_list((cells := table[name]).type):
            return pc.greater(pc.list_value_length(cells), 0).true_count
        return int(np.count_nonzero(table.parsed(name, missing)[1] != EMPTY))

    *sources, target = tables
    expected = len(target) * sum(map(filled, sources)) / sum(map(len, sources))
    return len(target) > 0 and filled(target) <= LEAST_SHARED / 2 * expected


def lies_beyond(parts: list[np.ndarray], share: float = BEYOND) -> bool:
    """Whether this share of the target's values, which are last, are outside the sources' range."""
    source, target = _domains(parts)
    if not len(source) or not len(target):
        return False
    outside = np.mean((target < source.min()) | (target > source.max()))
    return bool(outside > min(share + 2 / len(source), 0.95))  # some are, by chance


def screen_numbers(name: str, parts: list[np.ndarray], *, is_time: bool = False) -> str | None:
    """Why a column of numbers or times must be left out, if it must. The target is last."""
    words, (source, target) = _words(name), _domains(parts)
    files = [own for part in parts if len(own := part[~np.isnan(part)]) >= TELLING_ROWS]
    if len(np.unique(source)) < 2:
        return None
    timed = _NAMES_CLOCK.fullmatch(words) and len(words) > 1
    if timed and (any(map(_runs_on, files)) or lies_beyond(parts, 0.5)):
        return CLOCK
    if is_time:
        return None
    if lies_beyond(parts) and (_NAMES_DATE.fullmatch(words) or _are_dates(np.r_[source, target])):
        return "the target's dates lie beyond the source's"
    if _is_whole(np.r_[source, target]):
        shared = np.isin(target, source).mean() if len(target) else 1
        named = _is_named(words, len(np.unique(source)), len(source), shared)
        if named or _counts(source, target, files, shared):
            return IDENTIFIER
    steady = files and all(map(_is_steady, files))
    return CLOCK if steady and (_MAY_NAME_CLOCK.search(words) or lies_beyond(parts, 1)) else None


def screen_categories(
    name: str, tables: list[Table], missing: frozenset[str], *, asked: bool
) -> str | None:
    """The same for a column of categories. One that the user `asked` for is no identifier."""
    counts = [count_spellings(table, name, missing) for table in tables]
    source = sum(counts[1:-1], counts[0])
    if len(source) < 2:
        return None
    shared = shared_share(name, tables, missing) if counts[-1] else 1
    different = len(source) > source.total() / 2 and len(source) >= TELLING_ROWS
    addresses = sum(bool(_ADDRESS.fullmatch(text)) for text in source) > len(source) / 2
    named = _is_named(_words(name), len(source), source.total(), shared)
    if not asked and (different or addresses or named):
        return IDENTIFIER
    # A few of the target's rows may all be of rare categories, by chance.
    if shared < LEAST_SHARED and (shared == 0 or counts[-1].total() >= TELLING_ROWS):
        return "the target's categories are not the source's"
    return None


def _domains(parts: list[np.ndarray]) -> list[np.ndarray]:
    return [own[~np.isnan(own)] for own in (np.concatenate(parts[:-1]), parts[-1])]


def _words(name: str) -> str:
    """PatientID and patient_id are both "patient id"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return " ".join(re.findall(r"[^\W\d_]+|\d+|#", spaced))


def _is_named(words: str, n_values: int, n_rows: int, shared: float) -> bool:
    """A name such as admission_type_id may be a code's, whose few values both domains have."""
    many = n_values >= TELLING_ROWS / 2
    if _NAMES_ROWS.fullmatch(words) or (
        (many or shared < LEAST_SHARED) and _NAMES_MANY.fullmatch(words)
    ):
        return True
    own = shared < LEAST_SHARED or (many and n_values > n_rows / 2)
    if _NAMES_GROUPS.fullmatch(words):
        return own or (words.endswith(" id") and n_values > max(n_rows / 10, TELLING_ROWS))
    return own and many and bool(_MAY_NAME_ROWS.fullmatch(words))


def _is_whole(values: np.ndarray) -> bool:
    return bool(np.all(values == np.round(values)))


def _runs_on(values: np.ndarray) -> bool:
    """Whether values rise from row to row. With several acquisitions, they start again."""
    count, falls = len(np.unique(values)), np.mean(np.diff(values) < 0)
    return bool(
        count >= TELLING_ROWS if falls == 0 else falls < 0.1 and count > len(values) / 4 > 24
    )


def _is_steady(values: np.ndarray) -> bool:
    """Whether values rise down the file at one rate. A sorted measurement crowds in its middle."""
    return _runs_on(values) and bool(np.corrcoef(values, np.arange(len(values)))[0, 1] > 0.99)


def _are_dates(values: np.ndarray) -> bool:
    """Whether they are Unix times of this century, in seconds or milliseconds, or like 202403."""
    low, high = values.min(), values.max()
    if any(9.4e8 * unit < low and high < 2.2e9 * unit for unit in (1, 1000)):
        return True
    return bool(low > 190000 and high < 210000 and np.isin(values % 100, range(1, 13)).all())


def _ticks(values: np.ndarray) -> bool:
    """Whether values rise by one fixed step other than 1, as the settings of an experiment do."""
    step = np.median(steps := np.diff(values))
    return bool(step > 1 and np.mean(np.abs(steps - step) < 0.01 * step) > 0.9)


def _counts(source: np.ndarray, target: np.ndarray, files: list[np.ndarray], shared: float) -> bool:
    """Whether whole numbers were dealt out, to rows or to groups of them, rather than measured."""
    own, other = np.unique(source), np.unique(target)
    if len(own) < TELLING_ROWS:
        return False
    in_order = any(np.all(steps >= 0) or np.all(steps <= 0) for steps in map(np.diff, files))
    if all(len(np.unique(one)) == len(one) for one in files):
        if shared >= LEAST_SHARED and files and all(map(_ticks, files)):
            return False
        # As with birthdays, measurements that lie so close together would repeat.
        both = np.r_[own, other] if shared == 0 else own
        dense = any(len(one) > np.ptp(one) / 2 for one in (both, *files))
        return (in_order or dense) and any(map(_would_repeat, (both, *files)))
    if shared == 0 and _would_repeat(*_in_common_range(own, other)):
        return True
    from_one = own[0] % 100 <= 1  # as a count starts, and a series of settings need not
    if shared >= LEAST_SHARED and not (in_order and from_one and len(own) > len(source) / 10):
        return False
    return bool(np.prod([_chance_of_so_even(one) for one in files]) < CHANCE)


def _would_repeat(values: np.ndarray, others: np.ndarray | None = None) -> bool:
    """Whether some of the `values` would, by chance, equal another of them, or one of `others`."""
    pairs = len(values) * (len(values) / 2 if others is None else len(others))
    span = np.ptp(values if others is None else np.r_[values, others]) + 1 if pairs else 1
    return bool(np.exp(-pairs / span) < CHANCE)


def _in_common_range(*domains: np.ndarray) -> list[np.ndarray]:
    low, high = max(own.min() for own in domains), min(own.max() for own in domains)
    return [own[(low <= own) & (own <= high)] for own in domains]


def _chance_of_so_even(values: np.ndarray) -> float:
    """That of a measurement using every number of its range, or each as equally often."""
    counts, span = np.unique(values, return_counts=True)[1], np.ptp(values) + 1
    if len(counts) < span:
        return 1.0
    no_gap = (1 - np.exp(-counts.mean())) ** span
    return float(
        min(no_gap, chdtr(span - 1, span * counts.var() / counts.mean()) if span > 1 else 1)
    )
