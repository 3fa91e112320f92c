import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

SHARED = Path(__file__).resolve().parents[2] / "shared"
OUTSIDE_SETTINGS = ("GRADEWELL_", "OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "LANGSMITH_")

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=20 * int(os.environ.get("FAULT_ROUNDS", "2")),
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")

# Otherwise each process that loads NumPy starts a thread for each core, which costs CPU time.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# LangSmith's plugin takes most of a second to load, in each pytest that a test starts.
os.environ["PYTEST_ADDOPTS"] = "-p no:langsmith_plugin"


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    # Most libraries are loaded here. Each garbage collection would walk through them all.
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty working folder with a store of its own, and no key or endpoint from outside."""
    environment = dict(os.environ)
    for name in environment:
        if name.startswith(
            (*OUTSIDE_SETTINGS, "LANGCHAIN_", "MODEL_PROVIDER", "AWS_", "AZURE_", "OLLAMA_")
        ):
            del os.environ[name]
    folder = tmp_path / "project"
    (folder / ".gradewell").mkdir(parents=True)
    monkeypatch.chdir(folder)
    yield folder
    os.environ.clear()
    os.environ.update(environment)


@pytest.fixture
def postgres(project):
    """Makes the test's store, and that of any process it starts, a PostgreSQL one."""
    from support.databases import postgres_schema

    with postgres_schema() as url:
        os.environ["GRADEWELL_STORE"] = url
        yield url


@pytest.fixture(params=["sqlite", "postgres"])
def any_store(request, project):
    """Runs the test on each kind of store."""
    if request.param == "postgres":
        request.getfixturevalue("postgres")
    return request.param


@pytest.fixture(scope="session")
def shared():
    """The public evaluation data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the public data in ../shared is absent")
    return SHARED / "data"


@pytest.fixture
def provider(project):
    """A loopback server in place of every model provider. Assign its `script`."""
    from support.provider_server import ProviderServer

    with ProviderServer() as server:
        os.environ.update(server.environment)
        yield server
