"""The paper's theory, measured on your data."""

from dasf.diagnostics.reverse import ReverseValidation, reverse_validate
from dasf.paper.history import Iteration

__all__ = ["Iteration", "ReverseValidation", "reverse_validate"]
