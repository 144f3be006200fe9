"""Fill the page's templates."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from dasf.report import picture, wording
from dasf.report.result import Result
from dasf.utils.errors import Spelling, counted

# Users' text is escaped, so it cannot hold these.
_START, _END = "<!-- result -->", "<!-- end of result -->"


def render(**content: Any) -> str:
    """The whole page. Every value is escaped, and no template marks one as safe."""
    return _environment().get_template("page.html").render(**content)


def with_result(page: str, result: Result, spelling: Spelling) -> str | None:
    """`page` with another answer at its top, or None if it has no place for one."""
    box = _environment().get_template("result.html").render(result=result, spelling=spelling)
    return with_result_of(page, f"{_START}\n{box}\n{_END}")


def with_result_of(page: str, other: str) -> str | None:
    """The same, with the answer of an `other` page."""
    if not all(_START in one and _END in one for one in (page, other)):
        return None
    box = other[other.index(_START) : other.index(_END)]
    return page[: page.index(_START)] + box + page[page.index(_END) :]


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("dasf.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "count": counted,
        "figure": wording.figure,
        "number": wording.number,
        "percent": wording.percent,
        "short": wording.short,
        "visible": wording.visible,
        "along": _along,
    }
    environment.globals |= {"WIDTH": picture.WIDTH, "HEIGHT": picture.HEIGHT}
    return environment


def _along(values: Sequence[float], axis: Sequence[float]) -> list[float]:
    """Where `values` lie, in per cent, on an axis that just holds all of `axis`."""
    low, span = min(axis), max(axis) - min(axis)
    return [round(1 + 98 * (value - low) / span, 1) if span else 50.0 for value in values]
