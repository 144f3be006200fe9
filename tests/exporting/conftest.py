import warnings

import numpy as np
import pytest

from benchmarks.engines import ENGINES, exported, postgres


@pytest.fixture(scope="session")
def server():
    with postgres() as connection:
        yield connection


@pytest.fixture(scope="session")
def agree(server):
    """Assert that every engine gives the model's own table."""

    def check(model, frame, engines=ENGINES, **options):
        with warnings.catch_warnings(action="ignore"):
            expected = model.predict_table(frame)
        for engine in engines:
            found = exported(model, frame, engine, server, **options)[0]
            assert list(found)[-expected.shape[1] :] == list(expected)
            for name, column in expected.items():
                if column.dtype.kind == "f":
                    np.testing.assert_allclose(found[name], column, 1e-8, 1e-8, err_msg=engine)
                else:
                    assert found[name].tolist() == column.tolist(), (engine, name)
        return expected

    return check
