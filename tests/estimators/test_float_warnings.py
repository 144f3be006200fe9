"""BLAS can flag a sound product as invalid. Here 0 times infinity sets that flag on any machine."""

import numpy as np
import pytest

import dasf
from dasf.utils.parallel import parallel_map

pytestmark = pytest.mark.filterwarnings("error")


def flagged_product(_):
    return np.zeros((2, 5), np.float32) @ np.full(5, np.inf, np.float32)


def root_of_negative(_):
    return np.sqrt(-np.ones(2))


def in_a_fit(step):
    def similarity(A, B):
        step(None)
        return A @ B.T

    X = np.random.default_rng(0).normal(size=(20, 2))
    return dasf.SFClassifier(similarity=similarity, penalty=0.01).fit(X, X[:, 0] > 0)


def in_threads(step):
    return parallel_map(step, range(4), n_jobs=2)


@pytest.mark.parametrize("run", [in_a_fit, in_threads])
def test_only_a_product_loses_its_warning_and_only_inside_dasf(run):
    run(flagged_product)
    with pytest.raises(RuntimeWarning, match=r"^invalid value encountered in sqrt$"):
        run(root_of_negative)
    with pytest.raises(RuntimeWarning, match="invalid value encountered in matmul"):
        flagged_product(None)


def test_a_caller_who_asks_numpy_to_raise_is_obeyed():
    with np.errstate(invalid="raise"), pytest.raises(FloatingPointError, match="matmul"):
        in_a_fit(flagged_product)
