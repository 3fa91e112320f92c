"""The real LangSmith SDK, pointed at the test's server and at nothing else."""

import asyncio
import os
from typing import get_args

import pytest
from langsmith import Client, run_trees
from langsmith import utils as sdk_settings
from langsmith.types import RunSelectField

FIELDS = list(get_args(RunSelectField))
QUESTIONS = {"연차는 며칠인가요?": "15일", "年假有几天？": "十五天", "Who signs off?": "A founder"}


def sdk_environment(url):
    return {
        "LANGSMITH_ENDPOINT": url,
        "LANGSMITH_API_KEY": "unused",
        "LANGSMITH_TRACING": "true",
        "NO_PROXY": "127.0.0.1,localhost",
    }


@pytest.fixture
def client(server):
    os.environ.update(sdk_environment(server.url))
    _forget_settings()
    made = run_trees._CLIENT = Client()
    yield made
    made.flush()
    made.cleanup()
    run_trees._CLIENT = None
    _forget_settings()


@pytest.fixture
def golden(client):
    """A dataset of `QUESTIONS` that the SDK made."""
    dataset = client.create_dataset("golden", description="Staff questions")
    examples = [
        {"inputs": {"question": q}, "outputs": {"answer": a}, "metadata": {"source": f"doc {n}"}}
        for n, (q, a) in enumerate(QUESTIONS.items())
    ]
    client.create_examples(dataset_id=dataset.id, examples=examples)
    return dataset


def project_id(client, name):
    return str(client.read_project(project_name=name).id)


def completed(awaitable):
    """The result of one of the SDK's async calls, for a test that is not async."""

    async def wait():
        return await awaitable

    return asyncio.run(wait())


def listed(pages):
    async def read():
        return [each async for each in pages]

    return completed(read())


def runs_in(client, project, **query):
    """A project's runs of any age with all their fields, newest first."""
    query = {"selects": FIELDS, "min_start_time": "2000-01-01T00:00:00Z"} | query
    return listed(client.runs.query(project_ids=[project_id(client, project)], **query))


def run_with(client, run_id, project="default"):
    about = {"project_id": project_id(client, project), "selects": FIELDS}
    return completed(client.runs.retrieve(str(run_id), **about))


def _forget_settings():
    sdk_settings.get_env_var.cache_clear()
    sdk_settings.get_tracer_project.cache_clear()
