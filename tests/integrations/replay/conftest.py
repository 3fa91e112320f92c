import pytest
from support.replayed import script


@pytest.fixture
def model(provider):
    provider.script = script
    return provider
