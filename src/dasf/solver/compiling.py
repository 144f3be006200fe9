"""How the kernels are compiled and cached."""

from collections.abc import Callable
from typing import Any

import numba

# Enough freedom to vectorise sums, while NaN and infinity keep their meaning.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile `function` on first use, and keep the code on disk if any folder allows it."""
    try:
        return numba.njit(cache=True, **OPTIONS)(function)
    except RuntimeError:  # neither the install folder nor the user's cache can be written
        return numba.njit(**OPTIONS)(function)
