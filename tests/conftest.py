import os

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_vector_cache(tmp_path_factory):
    """Vectors left by an earlier run would hide a fault in encoding."""
    os.environ["HF_ASSETS_CACHE"] = str(tmp_path_factory.mktemp("assets"))
