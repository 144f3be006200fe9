"""The solver's entry point."""

import functools
import threading
import warnings
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from dasf.solver.certificate import BoundedPoint, measure, unperturbed
from dasf.solver.compiling import announcing_compilation
from dasf.solver.program import Program, make_program
from dasf.solver.search import search, start
from dasf.solver.vertex import EMPTY, Basis, origin
from dasf.utils.parallel import single_threaded

# Each attempt raises the margins by random amounts up to a size, so that no two rows tie, and
# says whether to pivot in float64 throughout. The second is for data whose own differences are
# as small as the first size.
ATTEMPTS = ((1e-7, False), (1e-10, True))

_first_use = threading.Lock()


class UncertifiedWarning(UserWarning):
    """`solve_hinge_l1` could not prove its result optimal; the result's `gap` says how nearly."""


@dataclass(frozen=True, eq=False)
class HingeResult:
    """What `solve_hinge_l1` returns, and takes as `warm_start`.

    Attributes
    ----------
    coef : ndarray of shape (n_columns,)
        The coefficients. Inactive ones are exactly 0.
    objective : float
        The objective at `coef`.
    gap : float
        The duality gap: the optimum is at least `objective - gap`.
    n_pivots : int
        The number of simplex pivots that this solve took.
    """

    coef: np.ndarray
    objective: float
    gap: float
    n_pivots: int
    _basis: Basis = field(repr=False)
    _shape: tuple[int, ...] = field(repr=False)


def solve_hinge_l1(
    features: ArrayLike,
    y: ArrayLike,
    penalty: ArrayLike,
    sample_weight: ArrayLike | None = None,
    warm_start: HingeResult | None = None,
) -> HingeResult:
    """Solve the L1-penalised hinge program exactly.

    With `c = sample_weight / sum(sample_weight)`, the program is::

        minimise  sum(c * maximum(0, 1 - y * (features @ coef))) + sum(penalty * abs(coef))

    Parameters
    ----------
    features : array-like of shape (n_rows, n_columns)
        Dense and finite. A contiguous float32 or float64 array, in either order, is read in place.
    y : array-like of shape (n_rows,)
        Labels, each -1 or +1.
    penalty : float or array-like of shape (n_columns,)
        Not negative. For an intercept, give a column of ones a penalty of 0.
    sample_weight : array-like of shape (n_rows,), optional
        Not negative; equal by default. A weight of 0 leaves its row out.
    warm_start : HingeResult, optional
        An earlier result for features of the same shape. Any argument may have changed since:
        the closer the two programs are, the fewer pivots this one takes.

    Returns
    -------
    HingeResult
        The coefficients, with their objective and its duality gap.

    Warns
    -----
    UncertifiedWarning
        If the gap exceeds `1e-9 + 5e-7 * objective`. The result is then the best point found.

    Examples
    --------
    >>> solve_hinge_l1([[2.0, 1.0], [-2.0, 1.0]], [1, -1], penalty=0.1).coef
    array([0.5, 0. ])
    """
    features = check_features(features)
    shape = features.shape
    y, weights = check_labels(y, shape[0]), check_weights(sample_weight, shape[0])
    penalty, basis = check_penalty(penalty, shape[1]), _warm_basis(warm_start, shape)
    with _first_use:
        _load_kernels(features.dtype)
    # Overflow needs no warning: a round that meets it fails to gain, and is dropped.
    # The products are small, so more threads would only wait for each other.
    with single_threaded(), np.errstate(all="ignore"):
        program = make_program(features, y, penalty, weights, basis.rows)
        first = Basis(program.rows.searchsorted(basis.rows), basis.columns.copy())
        solution, last, pivots = _solve(program, first)
    basis = Basis(program.rows[last.rows], last.columns)
    if not solution.certified:
        warnings.warn(
            f"The hinge program's objective, {solution.objective:.6g}, may be up to "
            f"{solution.gap:.2g} above the optimum. The usual cause is a penalty near 0 on "
            "columns that are nearly dependent.",
            UncertifiedWarning,
            stacklevel=2,
        )
    return HingeResult(solution.coef, solution.objective, solution.gap, pivots, basis, shape)


def _solve(program: Program, basis: Basis) -> tuple[BoundedPoint, Basis, int]:
    """Return the first certified solution or else the best, with a basis and the pivots taken."""
    rng = np.random.default_rng(0)
    total, attempts = 0, []
    for size, precise in ATTEMPTS:
        targets = 1 + size * rng.random(len(program.rows))
        vertex, pivots = search(program, start(program, targets, basis), rng, precise)
        basis, total = vertex.basis, total + pivots
        solution = measure(program, vertex, unperturbed(vertex))
        if solution.certified:
            return solution, basis, total
        attempts += [(solution, basis), (measure(program, vertex, vertex.x), basis)]
    solution, basis = min(attempts, key=lambda pair: (not pair[0].certified, pair[0].objective))
    return solution, basis, total


def _warm_basis(warm_start: HingeResult | None, shape: tuple[int, ...]) -> Basis:
    if warm_start is None:
        return EMPTY
    if not isinstance(warm_start, HingeResult):
        raise TypeError(
            f"warm_start must be a result of solve_hinge_l1, but is {type(warm_start).__name__}."
        )
    if warm_start._shape != shape:
        raise ValueError(
            f"warm_start is for features of shape {warm_start._shape}, but these have {shape}."
        )
    return warm_start._basis


@functools.cache
def _load_kernels(dtype: np.dtype) -> None:
    """Solve a tiny program, so that whatever needs compiling is compiled as one stage."""
    # The two rows are equal, so they merge into one.
    features, y, weights = np.ones((2, 2), dtype), np.ones(2), np.full(2, 0.5)
    with announcing_compilation():
        program = make_program(features, y, np.zeros(2), weights, EMPTY.rows)
        for precise in False, True:
            search(program, origin(program, np.ones(1)), np.random.default_rng(0), precise)


def check_features(features: ArrayLike) -> np.ndarray:
    """Return a float32 or float64 matrix, copying only if `features` is not one.

    Its entries are checked later, in the pass that scales them.
    """
    values = _numbers("features", features)
    if values.ndim != 2 or len(values) == 0:
        raise ValueError(f"features must be a matrix with rows, but has shape {values.shape}.")
    return values


def check_labels(y: ArrayLike, n_rows: int) -> np.ndarray:
    """Return a label of -1.0 or +1.0 for each row."""
    y = _vector("y", y, n_rows, "row")
    if not (abs(y) == 1).all():
        raise ValueError(f"y must hold only -1 and +1, but holds {y[abs(y) != 1][0]:g}.")
    return y


def check_penalty(penalty: ArrayLike, n_columns: int) -> np.ndarray:
    """Return a penalty for each column."""
    penalty = _numbers("penalty", penalty)
    if penalty.ndim == 0:
        penalty = np.full(n_columns, penalty)
    return _non_negative("penalty", _vector("penalty", penalty, n_columns, "column"))


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Return row weights that sum to 1."""
    if sample_weight is None:
        return np.full(n_rows, 1 / n_rows)
    weights = _non_negative("sample_weight", _vector("sample_weight", sample_weight, n_rows, "row"))
    if not weights.any():
        raise ValueError("sample_weight must give some row a positive weight, but is all zero.")
    weights = weights / weights.max()  # so that the sum cannot overflow
    return weights / weights.sum()


def _numbers(name: str, given: ArrayLike) -> np.ndarray:
    values = np.asarray(given)
    if values.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be dense, real numbers, but is {type(given).__name__} of {values.dtype}."
        )
    return values if values.dtype == np.float32 else values.astype(float, copy=False)


def _vector(name: str, given: ArrayLike, length: int, unit: str) -> np.ndarray:
    values = _numbers(name, given).astype(float, copy=False)
    if values.shape != (length,):
        raise ValueError(
            f"{name} must have one entry per {unit} of features ({length}), "
            f"but has shape {values.shape}."
        )
    return values


def _non_negative(name: str, values: np.ndarray) -> np.ndarray:
    valid = (values >= 0) & (values < np.inf)
    if not valid.all():
        raise ValueError(
            f"{name} must be finite and not negative, but holds {values[~valid][0]:g}."
        )
    return values
