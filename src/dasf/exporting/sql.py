"""A formula as one SELECT. A term that is used twice is a column of an earlier step."""

import csv
from collections import Counter
from collections.abc import Mapping
from functools import partial

from sqlglot import exp

from dasf.exporting.sql_terms import TABLE, Speller, Sql, identifier, user_column
from dasf.exporting.terms import Term
from dasf.read.cells import name_key
from dasf.utils.errors import InputError, Option, quoted

# Each engine's name, and the columns that it allows a SELECT.
ENGINES = {
    "duckdb": ("DuckDB", None),
    "postgres": ("PostgreSQL", 1664),
    "sqlite": ("SQLite", 2000),
}

# PostgreSQL cuts a longer name short, so two outputs could get the same one.
LONGEST_NAME = 63

# SQLite's parser takes about 25 levels of brackets, and one operation may spell as 12.
DEEPEST = 6

# These spell an argument more than once.
_REPEATING = {"square", "part", "parse", "has_digits", "look_up", "label"}
_ALWAYS_NAMED = {"number_cell", "text_cell", "has_type", "replace", "output"}


def sql_text(outputs: Mapping[str, Term], dialect: str, table: str, id_column: str | None) -> str:
    """The query, which starts with the `id_column` if there is one."""
    _check_names(list(outputs), dialect, id_column)
    plan, source = _Plan(list(outputs.values()), Speller(dialect)), _table(table)
    prefix = "step"
    while source.name.casefold().startswith(prefix):  # a step would hide the table
        prefix += "_"
    ids = [] if id_column is None else [user_column(id_column).as_("id")]
    steps, source = [], source.as_(TABLE)
    for step in range(1, plan.n_steps + 1):
        select = exp.Select(expressions=[*ids, *plan.columns(step)]).from_(source, copy=False)
        _check_width(len(select.expressions), dialect)
        if dialect != "duckdb":  # the others would merge the steps, and so repeat their work
            select.offset(0, copy=False)
        source, ids = exp.table_(f"{prefix}{step}"), [exp.column("id") for _ in ids]
        steps.append(exp.CTE(this=select, alias=exp.TableAlias(this=source.this.copy())))
    named = [*zip([id_column or ""], ids, strict=False)]
    named += [(name, plan.use(term)) for name, term in outputs.items()]
    columns = [exp.Alias(this=value, alias=identifier(name)) for name, value in named]
    query = exp.Select(expressions=columns, with_=exp.With(expressions=steps))
    return query.from_(source, copy=False).sql(dialect, copy=False) + "\n"


class _Plan:
    """The step that works out each named term, and the last one that needs it."""

    def __init__(self, outputs: list[Term], speller: Speller) -> None:
        self._spell, self._uses = speller, Counter[Term]()
        for term in outputs:
            self._count(term, 1)
        self._names: dict[Term, str] = {}
        self._steps: dict[Term, int] = {}  # from which it can be read, or 0 for a constant
        self._depths: dict[Term, int] = {}
        self._last: dict[Term, int] = {}
        for term in outputs:
            self._place(term)
        self.n_steps = max(1, *self._steps.values())
        for term in self._names:
            self._keep(_arguments(term), self._steps[term] - 1)
        self._keep(outputs, self.n_steps)

    def columns(self, step: int) -> list[Sql]:
        live = (term for term in self._names if self._steps[term] <= step <= self._last[term])
        return [
            exp.Alias(this=self._define(term), alias=exp.to_identifier(self._names[term]))
            if self._steps[term] == step
            else self.use(term)
            for term in live
        ] or [exp.Null()]

    def use(self, term: Term) -> Sql:
        if term in self._names:
            return exp.Column(this=exp.Identifier(this=self._names[term]))
        return self._define(term)

    def _define(self, term: Term) -> Sql:
        if term.operation != "output":
            return self._spell(term.operation, term.constant, list(map(self.use, term.arguments)))
        pairs = zip(_arguments(term), term.arguments[0].constant, strict=True)
        return self._spell.sum((partial(self.use, x), rows[:, term.constant]) for x, rows in pairs)

    def _count(self, term: Term, times: int) -> None:
        if term not in self._uses:
            for argument in _arguments(term):
                self._count(argument, 1 + (term.operation in _REPEATING))
        self._uses[term] += times

    def _place(self, term: Term) -> None:
        if term in self._steps:
            return
        for argument in (arguments := _arguments(term)):
            self._place(argument)
        depth = 1 + max((self._depths[one] for one in arguments), default=0)
        shared = self._uses[term] > 1 and term.operation not in ("constant", "square")
        named = shared or depth >= DEEPEST or term.operation in _ALWAYS_NAMED
        self._steps[term] = max((self._steps[one] for one in arguments), default=0) + named
        self._depths[term] = 0 if named else depth
        if named:
            self._names[term] = f"v{len(self._names) + 1}"

    def _keep(self, terms: list[Term] | tuple[Term, ...], step: int) -> None:
        for term in terms:
            if term in self._names:
                self._last[term] = max(self._last.get(term, 0), step)
            else:
                self._keep(_arguments(term), step)


def _arguments(term: Term) -> tuple[Term, ...]:
    """SQL has no matrices, so each output of a product is a sum of its own."""
    return term.arguments[0].arguments if term.operation == "output" else term.arguments


def _table(name: str) -> Sql:
    """Points set a schema apart, unless they are within double quotes."""
    parts = next(csv.reader([name], delimiter="."), []) if "\n" not in name else [name]
    if not (0 < len(parts) <= 3 and all(parts)):
        raise InputError(Option("table", name), "it must be a name, such as visits or lab.visits.")
    return exp.Table(
        **dict(zip(("this", "db", "catalog"), map(identifier, parts[::-1]), strict=False))
    )


def _check_names(outputs: list[str], dialect: str, id_column: str | None) -> None:
    if id_column is not None and name_key(id_column) in map(name_key, outputs):
        raise InputError(Option("id"), f"the output has a column {quoted(id_column)} of its own.")
    for name in outputs if dialect == "postgres" else ():
        if len(name.encode()) > LONGEST_NAME:
            cause = f"PostgreSQL allows a name {LONGEST_NAME} bytes, and {quoted(name)} is longer."
            raise InputError(None, cause, "Shorten that class's name, and fit again.")


def _check_width(count: int, dialect: str) -> None:
    engine, most = ENGINES[dialect]
    if most is not None and count > most:
        cause = f"the model needs {count:,} columns at once, and {engine} allows {most:,}."
        raise InputError(None, cause, "Export it for DuckDB, or as ONNX.")
