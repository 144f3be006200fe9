"""Dates and times from their text, by arithmetic that every engine has. Other text gives empty."""

from calendar import month_abbr, month_name

from dasf.exporting.spellings import Spellings
from dasf.exporting.terms import (
    EMPTY,
    Term,
    choose,
    contains,
    floor,
    has_digits,
    look_up,
    parse,
    part,
    where,
)

MONTHS = Spellings(
    {names[month]: month for names in (month_abbr, month_name) for month in range(1, 13)},
    loose=False,
)

# What may follow a time: the hours to add to it on a 12-hour clock, or else -1.
ENDINGS = Spellings({"": -1, "UTC": -1, "GMT": -1, "am": 0, "pm": 12}, loose=False)

# The days from year 0 to 1970. Years are counted from March, so that a leap day ends one.
EPOCH = 719_468


def days(text: Term, order: str | None, first_year: int) -> Term:
    """Since 1970 in UTC, of ISO 8601, or of a date such as 31/12/26 or Dec 31, 2026 and a time."""
    words = [part(text, " ", place) for place in range(6)]
    leads = look_up(words[0], MONTHS) > 0
    spaced = leads | (look_up(words[1], MONTHS) > 0)
    iso = contains(words[0], "T") & words[1].equals("") & contains(words[0], ":")
    date = where(iso, part(words[0], "T", 0), words[0])
    worded = where(leads, words[1], words[0]), where(leads, words[0], words[1]), words[2]
    marks = [(contains(date, mark), mark) for mark in "/."]
    fields = [
        choose(
            [(spaced, part(word, ",", 0)), *((has, part(date, mark, at)) for has, mark in marks)],
            part(date, "-", at),
        )
        for at, word in enumerate(worded)
    ]
    fourth = choose([(has, part(date, mark, 3)) for has, mark in marks], part(date, "-", 3))
    clock, ending, rest = (where(spaced, words[at + 2], words[at]) for at in (1, 2, 3))
    clock = where(iso, part(words[0], "T", 1), clock)
    time = part(part(part(clock, "Z", 0), "+", 0), "-", 0)
    offset = _zone(part(clock, "+", 1)) - _zone(part(clock, "-", 1))
    hour = _hours(time, ending)
    of_day = choose([(clock.equals(""), 0), (hour < 24, hour - offset)], EMPTY)
    is_whole = rest.equals("") & fourth.equals("") & part(clock, "Z", 1).equals("")
    is_whole &= clock.equals("") | ~fields[2].equals("")  # a time follows only a full date
    return where(is_whole, _whole_days(fields, order, first_year) + of_day / 24, EMPTY)


def hours(text: Term) -> Term:
    """Of a time such as 14:30, 14.30.05 or 2:30 pm."""
    time, ending = part(text, " ", 0), part(text, " ", 1)
    found = where(contains(time, ":"), _hours(time, ending), _hours(time, ending, "."))
    return where(part(text, " ", 2).equals(""), found, EMPTY)


def month_of(whole_days: Term) -> Term:
    """From 1, by Hinnant's civil_from_days."""
    day = (whole_days + EPOCH) % 146_097
    year = floor((day - floor(day / 1460) + floor(day / 36_524) - floor(day / 146_096)) / 365)
    return (floor(((day - _start_of(year)) * 5 + 2) / 153) + 2) % 12 + 1


def _start_of(year: Term) -> Term:
    return year * 365 + floor(year / 4) - floor(year / 100) + floor(year / 400)


def _whole_days(texts: list[Term], order: str | None, first_year: int) -> Term:
    a, b, c = (where(has_digits(text, 1, 2), parse(text), EMPTY) for text in texts)
    # A year of four digits is never short for another, so 0001 is the year 1.
    first, last = parse(texts[0]), parse(texts[2])
    short = where(has_digits(texts[2], 2, 2), (c - first_year) % 100 + first_year, EMPTY)
    named, full = look_up(texts[1], MONTHS), where(has_digits(texts[2], 4, 4), last, short)
    is_compact = has_digits(texts[0], 8, 8) & texts[1].equals("") & (first > 19e6) & (first < 21e6)
    is_month = texts[2].equals("") & has_digits(texts[1], 2, 2) & (first >= 1900) & (first < 2100)
    day_first, month_first = (full, b, a), (full, a, b)
    forms = [
        (is_compact, (floor(first / 1e4), floor(first / 100) % 100, first % 100)),
        (has_digits(texts[0], 4, 4), (first, b.otherwise(named), where(is_month, 1, c))),
        (named > 0, (full, named, a)),
    ]
    if order is None:
        forms += [((a > 12) | a.equals(b), day_first), (b > 12, month_first)]
    else:
        forms.append((a > 0, day_first if order == "day-first" else month_first))
    year, month, day = (choose([(c, own[at]) for c, own in forms], EMPTY) for at in range(3))
    before = floor((((month + 9) % 12) * 153 + 2) / 5)
    found = _start_of(where(month <= 2, year - 1, year)) + before + day - (EPOCH + 1)
    # Beside a month's name, dasf may take 0012 for 2012, so such a year is not read.
    is_year = year >= where(named.is_empty, 1, 100)
    return where(month_of(found).equals(month) & (day <= 31) & is_year, found, EMPTY)


def _hours(text: Term, ending: Term, mark: str = ":") -> Term:
    half = look_up(ending, ENDINGS)
    for letter, later in zip("aApP", (0, 0, 12, 12), strict=True):  # as in 2:30PM
        joined = part(text, letter, 1).equals("M" if letter.isupper() else "m")
        text, half = where(joined, part(text, letter, 0), text), where(joined, later, half)
    hour, minute, second = (part(text, mark, place) for place in range(3))
    whole = parse(hour)
    # dasf drops the digits after microseconds, which could otherwise round up to the next day.
    seconds = where(second.equals(""), 0, floor(parse(second) * 1e6 + 1e-4) / 1e6)
    minutes = parse(minute)
    found = where(half < 0, whole, whole % 12 + half) + minutes / 60 + seconds / 3600
    is_clock = has_digits(hour, 1, 6) & has_digits(minute, 2, 2) & (minutes < 60) & (seconds < 60)
    is_clock &= (half < 0) | (whole <= 12)
    is_whole = part(text, mark, 3).equals("") & ~contains(text, "-")
    return where(is_clock & is_whole, found, EMPTY)


def _zone(text: Term) -> Term:
    """The hours in 01, 0130 or 01:30."""
    start, minutes = part(text, ":", 0), parse(part(text, ":", 1)).otherwise(0)
    first = parse(start)
    compact = floor(first / 100) + first % 100 / 60
    found = where(has_digits(start, 4, 4), compact, first + minutes / 60)
    is_zone = (found < 24) & part(text, ":", 2).equals("")
    return choose([(text.equals(""), 0), (is_zone, found)], EMPTY)
