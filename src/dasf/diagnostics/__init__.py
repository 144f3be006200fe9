"""The paper's theory, measured on your data."""

from dasf.core.metrics import ReverseValidation
from dasf.diagnostics.bounds import ErrorBound, error_bound
from dasf.diagnostics.distance import distance_trace, domain_distance
from dasf.diagnostics.reverse import reverse_validate
from dasf.diagnostics.similarity import Goodness, goodness
from dasf.diagnostics.sparsity import SparsityBound, sparsity_bound
from dasf.paper.algorithm import Iteration

__all__ = [
    "ErrorBound",
    "Goodness",
    "Iteration",
    "ReverseValidation",
    "SparsityBound",
    "distance_trace",
    "domain_distance",
    "error_bound",
    "goodness",
    "reverse_validate",
    "sparsity_bound",
]
