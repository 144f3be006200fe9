"""Kernel ridge regression on class labels, with leave-one-out scores in closed form.

Matrices are float32: the ridge keeps them well conditioned, and it halves the time.
"""

import numpy as np
from scipy.linalg import lapack
from scipy.special import softmax

# Added to every kernel, as a weak intercept.
KERNEL_CONSTANT = 0.1

# The ridge for adaptation, as a share of the kernel's variance. Labels that a model gave itself are
# noisy, so it is firm.
RIDGE = 0.3

# The least variance that a ridge is based on, for samples whose rows are nearly all equal.
LEAST_VARIANCE = 0.05

# LAPACK factorises blocks up to this size. Matrix products do the rest, since they release the GIL.
LAPACK_ROWS = 96


def kernel(distances: np.ndarray, sharpness: float) -> np.ndarray:
    """The Gaussian kernel of squared distances whose median is 1."""
    # Beyond the cap lie subnormal numbers, which are slow and change nothing.
    exponents = np.minimum(distances, 30 / sharpness).astype(np.float32)
    exponents *= np.float32(-sharpness)
    return np.exp(exponents, out=exponents) + np.float32(KERNEL_CONSTANT)


def variance(K: np.ndarray) -> float:
    """The variance of the rows in the kernel's own space."""
    return max(float(K.diagonal().mean() - K.mean()), LEAST_VARIANCE)


def inverse_root(K: np.ndarray, ridge: np.ndarray | float) -> np.ndarray:
    """The lower triangular M with `M.T @ M = inv(K + diag(ridge))`."""
    matrix = K.copy()
    matrix[np.diag_indices_from(matrix)] += ridge
    return _inverse_cholesky(matrix)


def solve(root: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The dual weights, and each row's error when it is left out, from `inverse_root`."""
    weights = root.T @ (root @ targets.astype(np.float32))
    return weights, weights / np.einsum("ij,ij->j", root, root)[:, None]


def one_hot(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """A column of 0 and 1 for each class."""
    return (labels[:, None] == np.arange(n_classes)).astype(float)


def classifier_root(K: np.ndarray) -> np.ndarray:
    """`inverse_root` at the ridge for adaptation."""
    return inverse_root(K, RIDGE * variance(K))


def fit_labels(
    root: np.ndarray, labels: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The dual weights for centred one-hot `labels`, and each row's leave-one-out scores."""
    targets = one_hot(labels, n_classes)
    targets -= targets.mean(axis=0)
    dual, errors = solve(root, targets)
    return dual, targets - errors


def shares(scores: list[float] | np.ndarray, step: float) -> np.ndarray:
    """Weights that sum to 1, and grow by a factor e with each `step` of score."""
    return softmax(np.asarray(scores, dtype=float) / step)


def _inverse_cholesky(matrix: np.ndarray) -> np.ndarray:
    if len(matrix) <= LAPACK_ROWS:
        factor, failed = lapack.spotrf(matrix, lower=True, clean=True)
        if failed:
            raise ValueError(
                "The rows cannot be compared precisely: some values are many orders of magnitude "
                "larger than the rest. Remove the outliers or take logarithms."
            )
        return lapack.strtri(factor, lower=True)[0]
    half = len(matrix) // 2
    root = np.zeros_like(matrix)
    root[:half, :half] = top = _inverse_cholesky(matrix[:half, :half])
    below = matrix[half:, :half] @ top.T
    root[half:, half:] = bottom = _inverse_cholesky(matrix[half:, half:] - below @ below.T)
    root[half:, :half] = -bottom @ (below @ top)
    return root
