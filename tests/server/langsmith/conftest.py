import warnings

import pytest
from support.sdk import client, golden  # noqa: F401
from support.server import server  # noqa: F401


@pytest.fixture(autouse=True)
def _on_each_store(any_store):
    pass


@pytest.fixture(autouse=True)
def _without_the_sdks_notices():
    warnings.filterwarnings("ignore", message=".*(deprecated|beta|no longer used).*")
    warnings.filterwarnings("error", message=r"\w+\(\) is deprecated and will be removed")
