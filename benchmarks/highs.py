"""The hinge program as HiGHS solves it: the reference for the solver's benchmark and tests."""

import highspy
import numpy as np
from scipy import optimize, sparse

# On these dense programs, presolve and scaling each cost more than they save.
FASTEST = {"output_flag": False, "presolve": "off", "simplex_scale_strategy": 0}


class DualForm:
    """HiGHS at its best: maximise `sum(u)` with `0 <= u <= c` and ranged rows `|A.T u| <= w`.

    Each solve after the first starts from the basis of the last.
    """

    def __init__(self, features, y, sample_weight=None, **options):
        n_rows, self.n_columns = features.shape
        weights = np.ones(n_rows) if sample_weight is None else sample_weight
        # HiGHS's tolerances are absolute, so it works with weights whose mean is 1.
        self.total = n_rows
        self.highs = highspy.Highs()
        for name, value in (FASTEST | options).items():
            self.highs.setOptionValue(name, value)
        zeros = np.zeros(self.n_columns)
        nothing = np.zeros(0, np.int32)
        self.highs.addRows(self.n_columns, zeros, zeros, 0, nothing, nothing, np.zeros(0))
        self.highs.addCols(
            n_rows,
            -np.ones(n_rows),
            np.zeros(n_rows),
            weights / weights.mean(),
            features.size,
            np.arange(n_rows, dtype=np.int32) * self.n_columns,
            np.tile(np.arange(self.n_columns, dtype=np.int32), n_rows),
            (y[:, None] * features).ravel(),
        )

    def solve(self, penalty):
        """Return the optimal objective."""
        limits = np.full(self.n_columns, penalty, dtype=float) * self.total
        every = np.arange(self.n_columns, dtype=np.int32)
        self.highs.changeRowsBounds(self.n_columns, every, -limits, limits)
        self.highs.run()
        if self.highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise RuntimeError(f"HiGHS ended with {self.highs.getModelStatus()}")
        return -self.highs.getObjectiveValue() / self.total


def solve_primal_form(features, y, penalty):
    """Return the optimal objective from `linprog`, with split coefficients and a slack per row."""
    n_rows, n_columns = features.shape
    signed = sparse.csc_array(y[:, None] * features)
    constraints = sparse.hstack([-signed, signed, -sparse.eye_array(n_rows)], format="csc")
    costs = np.concatenate([np.full(2 * n_columns, penalty), np.full(n_rows, 1 / n_rows)])
    return optimize.linprog(costs, constraints, -np.ones(n_rows)).fun
