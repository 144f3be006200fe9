"""Ridge regression, with its penalty chosen by leave-one-out."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge, RidgeCV

from dasf.auto.settings import Settings
from dasf.core.rows import Rows
from dasf.core.similarity import squared_norms

# In units of a row's squared length. The smallest is for spectra, whose columns all move together.
PENALTIES = np.logspace(-6, 2, 17)


@dataclass(frozen=True, eq=False)
class Linear:
    slopes: np.ndarray
    intercept: float

    def __call__(self, X: Rows) -> np.ndarray:
        return X @ self.slopes + self.intercept


def choose_penalty(X: Rows, y: np.ndarray, settings: Settings) -> float:
    """The penalty with the least leave-one-out error, on an even spread of the rows."""
    step = -(-len(y) // (2 * settings.subsample_rows))
    X, y = X[::step].astype(float), y[::step]
    penalties = PENALTIES * (squared_norms(X).mean() or 1)
    return float(RidgeCV(penalties).fit(X, y).alpha_ if len(y) > 2 else penalties[0])


def fit_ridge(X: Rows, y: np.ndarray, weights: np.ndarray, penalty: float) -> Linear:
    solver = "sparse_cg" if sparse.issparse(X) else "cholesky"
    ridge = Ridge(penalty, solver=solver).fit(X.astype(float), y, weights / weights.mean())
    return Linear(ridge.coef_, float(ridge.intercept_))
