"""NumPy's floating-point warnings, without a false one."""

import warnings
from contextlib import AbstractContextManager, nullcontext

import numpy as np


def quiet_products() -> AbstractContextManager[object]:
    """In this thread, keep every warning of an invalid value but those of matrix products.

    With AVX-512, OpenBLAS's float32 product of length 5 also computes on leftover memory. The
    result is right, but now and then NumPy warns. A product that truly makes a NaN was given an
    infinity, and the overflow or division that made it has a warning of its own.
    """
    if np.geterr()["invalid"] != "warn" or np.geterrcall() is not None:
        return nullcontext()  # the caller has chosen otherwise
    return np.errstate(invalid="log", call=_Log())


class _Log:
    # Unlike a warnings filter, NumPy's log is safe in threads.
    def write(self, message: str) -> None:
        message = message.removeprefix("Warning: ").strip()
        if not message.endswith((" in matmul", " in dot")):
            warnings.warn(message, RuntimeWarning, stacklevel=2)
