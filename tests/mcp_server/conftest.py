import re
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client

from gradewell.mcp.server import build_server


class Agent:
    """Calls the tools, and checks the size and the tags of every reply."""

    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, *, fails=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        [text] = [each.text for each in result.content]
        assert result.is_error == fails, text
        assert len(text.encode()) < 3950  # a token holds at least one byte
        if opened := re.match(r"<(data-\w{8})>\n", text):
            assert re.findall(r"(?i)<\s*/?\s*data-", text) == ["<data-", "</data-"]
            assert f"\n</{opened[1]}>" in text
        return text

    async def pages(self, tool, /, **arguments):
        pages = [await self(tool, **arguments)]
        while cursor := re.search(r'more\(cursor="(.+)"\)', pages[-1].rpartition("</data-")[2]):
            pages.append(await self("more", cursor=cursor[1]))
        return pages


@pytest.fixture
def connect():
    """Connects the SDK's client to a server: by default, one in this process."""

    @asynccontextmanager
    async def connected(server=None):
        async with Client(server or build_server(5.0, lambda: None)) as client:
            yield Agent(client)

    return connected


@pytest.fixture(autouse=True)
def forget_the_projects_modules(project, monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    yield
    for name, module in list(sys.modules.items()):
        places = getattr(module, "__dict__", {})
        if str(project.parent) in str(places.get("__file__") or places.get("__spec__")):
            del sys.modules[name]
