import sys

import pytest

pytest.importorskip("langgraph")


@pytest.fixture(autouse=True)
def fresh_starters(monkeypatch):
    """A starter reads its model from the environment when it is imported."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in list(sys.modules):
        if name.startswith(("handbook_agent", "email_assistant", "support_agent")):
            del sys.modules[name]


@pytest.fixture(params=["openai", "anthropic"])
def model(request, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_MODEL", "scripted")
    monkeypatch.setenv("MODEL_PROVIDER", request.param)
    return provider
