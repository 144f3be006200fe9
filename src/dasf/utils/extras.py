"""Packages that only some jobs need."""

from importlib.util import find_spec

from dasf.utils.errors import InputError


def require_extra(extra: str, origin: object, job: str, *modules: str) -> None:
    """Say which extra to install if any of the `modules` is missing. None is imported."""
    try:
        installed = all(map(find_spec, modules))
    except ImportError:
        installed = False
    if not installed:
        remedy = f"Run pip install 'dasf[{extra}]'."
        raise InputError(origin, f"{job} needs the {extra} extra.", remedy)
