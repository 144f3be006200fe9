"""Refuse at once the work that would run out of memory later."""

import psutil


def require_memory(n_floats: float, what: str, remedy: str) -> None:
    """Raise `MemoryError` unless `n_floats` doubles fit in the memory that is free now."""
    needed, free = 8 * n_floats, psutil.virtual_memory().available
    if needed > free:
        raise MemoryError(
            f"{what} needs about {needed / 1e9:,.1f} GB of memory and {free / 1e9:,.1f} GB is "
            f"free. {remedy}"
        )
