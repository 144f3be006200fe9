"""Settle what each column is, once, from the sources and the target together."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dasf.io.cells import distinct, tidy, value_key
from dasf.io.columns import NO_VALUE, Category, Column, is_missing, sparse_features
from dasf.io.errors import InputError, counted, listed, quoted
from dasf.io.limits import MAX_CATEGORIES
from dasf.io.numbers import AMBIGUOUS, EMPTY, NOT_A_NUMBER, NUMBER
from dasf.io.scaling import fit_matrix, fit_number, fit_text
from dasf.io.table import Table
from dasf.rows import stack

# With fewer rows than this, values that all differ or two files that never overlap may be chance.
TELLING_ROWS = 20

_WITH_UNIT = re.compile(r"[-+(]?[$€£¥]? ?[-+]?\d[\d.,' ]{0,30}(%|[$€£¥)]| [^\W\d]{1,5}|°.?)?")
_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b")
_NOT_NUMBERS = "Correct it, name it with --missing, or give the column to --categorical."


@dataclass
class Findings:
    """What settling the columns turned up. Each list of counts has an entry for each file."""

    warnings: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)  # column: why
    empty: dict[str, list[int]] = field(default_factory=dict)  # column: empty cells
    unseen: dict[str, list[str]] = field(default_factory=dict)  # column: the target's own values


@dataclass(frozen=True)
class Settled:
    """A column, and its features in each file."""

    column: Column
    features: list[Any]


@dataclass(frozen=True)
class Settler:
    """Settles the columns of `tables`, the last of which is the target.

    Each method returns None for a column from which nothing can be learned.
    """

    tables: list[Table]
    missing: frozenset[str]
    findings: Findings

    def guess(self, name: str) -> Settled | None:
        """Numbers if most of the filled cells of any one file are numbers, else categories."""
        parsed = [table.parsed(name, self.missing) for table in self.tables]
        tallies = np.array([np.bincount(status, minlength=4) for _, status in parsed])
        numbers, words = tallies[:, NUMBER] + tallies[:, AMBIGUOUS], tallies[:, NOT_A_NUMBER]
        if words.any() and not (numbers > words).any():
            self._refuse_units(name)
            return self.category(name, asked=False)
        for table, (values, status) in zip(self.tables, parsed, strict=True):
            if (status > EMPTY).any() or np.isinf(values).any():
                table.numbers(name, self.missing, _NOT_NUMBERS)  # raises, naming the cell
        return self._number(name, [values for values, _ in parsed])

    def category(self, name: str, *, asked: bool = True) -> Settled | None:
        """One category for each value that any file holds, in any spelling."""
        spellings = [self._spellings(table, name) for table in self.tables]
        in_source = sum(spellings[:-1], Counter[str]())
        if not asked and len(in_source) == in_source.total() >= TELLING_ROWS:
            self.findings.warnings.append(
                f"Column {quoted(name)} looks like an identifier, since no value repeats, so it "
                "is left out. --id carries it to the output, and --text reads it as words."
            )
            return self._leave_out(name, "an identifier")
        fold = self._folds(name, spellings)
        first: dict[str, str] = {}
        for text in (text for counts in spellings for text in counts):
            first.setdefault(value_key(text, fold=fold), text)
            if len(first) > MAX_CATEGORIES:
                raise InputError(
                    self.tables[0].origin,
                    f"column {quoted(name)} has more than {MAX_CATEGORIES:,} categories, the "
                    "limit. Give it to --text, --id or --ignore.",
                )
        column = Category(name, [first[key] for key in sorted(first)], fold)
        codes = [column.codes(table, self.missing) for table in self.tables]
        source, target = np.concatenate(codes[:-1]), codes[-1]
        constant = len(np.unique(source)) < 2  # an empty cell counts as a value here
        source, target = source[source >= 0], target[target >= 0]
        apart = min(len(source), len(target)) >= TELLING_ROWS and not np.isin(target, source).any()
        if constant:
            return self._constant(name, apart=apart)
        self.findings.empty[name] = [int((part == NO_VALUE).sum()) for part in codes]
        if len(unseen := np.setdiff1d(target, source)):
            self.findings.unseen[name] = [column.categories[code] for code in unseen]
        if not asked and all(map(_DATE.match, in_source)):
            self.findings.warnings.append(
                f"Column {quoted(name)} holds dates, and each spelling of one is read as a "
                "category. Turn them into numbers, or give the column to --ignore."
            )
        if apart:
            self._separates(name)
        elif not asked and len(in_source) > max(len(source) / 2, TELLING_ROWS):
            self.findings.warnings.append(
                f"Column {quoted(name)} looks like an identifier or free text: it has "
                f"{len(in_source):,} different values. Consider --id, --ignore or --text."
            )
        return self._encoded(column)

    def text(self, name: str) -> Settled | None:
        """The words of a free-text column."""
        texts = [table.text(name).tolist() for table in self.tables]
        column = fit_text(name, [text for part in texts for text in part], self.missing)
        if not column.words:
            return self._leave_out(name, "no word is in two rows")
        empty = [sum(text.strip().casefold() in self.missing for text in part) for part in texts]
        self.findings.empty[name] = empty
        return self._encoded(column)

    def matrix(self) -> Settled:
        """The features of sparse files, as wide as the widest."""
        width = max(table.matrix.shape[1] for table in self.tables if table.matrix is not None)
        pooled = stack([sparse_features(table, width) for table in self.tables])
        return self._encoded(fit_matrix("features", pooled))

    def _number(self, name: str, parts: list[np.ndarray]) -> Settled | None:
        source, target = (v[~np.isnan(v)] for v in (np.concatenate(parts[:-1]), parts[-1]))
        if len(source) == 0:
            return self._leave_out(name, "empty in the source")
        telling = min(len(source), len(target)) >= TELLING_ROWS
        apart = telling and (source.max() < target.min() or target.max() < source.min())
        if source.min() == source.max():
            return self._constant(name, apart=apart)
        if len(source) >= TELLING_ROWS and _counts_rows(source):
            self.findings.warnings.append(
                f"Column {quoted(name)} looks like an identifier: its whole numbers never repeat. "
                "If it is one, give it to --id or --ignore."
            )
        if apart:
            self._separates(name)
        if len(target) == 0:
            self.findings.warnings.append(
                f"Column {quoted(name)} is empty in the target. Consider --ignore."
            )
        self.findings.empty[name] = [int(np.isnan(part).sum()) for part in parts]
        column = fit_number(name, np.concatenate(parts))
        return Settled(column, [column.features(part) for part in parts])

    def _spellings(self, table: Table, name: str) -> Counter[str]:
        texts, codes = distinct(table[name])
        counts: Counter[str] = Counter()
        for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
            if not is_missing(text, self.missing):
                counts[tidy(text)] += count
        return counts

    def _folds(self, name: str, spellings: list[Counter[str]]) -> bool:
        """Letter case is taken to matter only if one file uses both, as genotypes do."""
        for counts in spellings:
            first: dict[str, str] = {}
            for key in (value_key(text, fold=False) for text in counts):
                if (other := first.setdefault(key.casefold(), key)) != key:
                    self.findings.warnings.append(
                        f"Column {quoted(name)} has {listed([other, key])}, which differ only by "
                        "letter case. They are kept as different categories."
                    )
                    return False
        return True

    def _refuse_units(self, name: str) -> None:
        for table in self.tables:
            texts = set(table.text(name)[:1000].tolist())
            amounts = [text for text in texts if _WITH_UNIT.fullmatch(text.strip())]
            if len(amounts) >= max(0.9 * len(texts), TELLING_ROWS / 2):
                raise InputError(
                    table.origin,
                    f"column {quoted(name)} has {counted(len(amounts), 'number')} with a unit, "
                    f"such as {quoted(min(amounts))}. Remove the unit, or give the column to "
                    "--categorical or --ignore.",
                )

    def _encoded(self, column: Column) -> Settled:
        return Settled(column, [column.encode(table, self.missing) for table in self.tables])

    def _separates(self, name: str, cure: str = "Consider --ignore.") -> None:
        self.findings.warnings.append(
            f"Column {quoted(name)} alone separates the source from the target. {cure}"
        )

    def _constant(self, name: str, *, apart: bool) -> Settled | None:
        if apart:
            self._separates(name, "It is left out, since it has one value in the source.")
        return self._leave_out(name, "one value in the source")

    def _leave_out(self, name: str, why: str) -> Settled | None:
        self.findings.left_out[name] = why
        return None


def _counts_rows(values: np.ndarray) -> bool:
    """Whether whole numbers all differ, and are either in order or too close for that by chance."""
    if np.any(values != np.round(values)) or len(np.unique(values)) < len(values):
        return False
    return bool(np.all(np.diff(values) > 0) or np.ptp(values) < len(values) ** 2 / 20)
