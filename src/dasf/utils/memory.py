"""Refuse at once the work that would run out of memory later."""

import psutil

from dasf.utils.errors import Phrase, TooLargeError


def require_memory(n_floats: float, what: str, remedy: Phrase) -> None:
    """Raise `MemoryError` unless `n_floats` doubles fit in the memory that is free now."""
    needed, free = 8 * n_floats, psutil.virtual_memory().available
    if needed > free:
        sizes = f"about {needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is free"
        raise TooLargeError(None, f"{what} needs {sizes}.", remedy)
