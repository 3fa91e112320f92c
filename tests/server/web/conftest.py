import os
import re

import pytest
from playwright.sync_api import sync_playwright
from support.pages import Reader
from support.server import server  # noqa: F401
from support.services import need_program


@pytest.fixture
def reader(server):  # noqa: F811
    with Reader(server.url) as client:
        yield client


@pytest.fixture(scope="module")
def browser():
    """Of one module, since Playwright keeps an event loop running that other tests would meet."""
    program = need_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, env=dict(os.environ))


@pytest.fixture
def open_tab(browser, server):  # noqa: F811
    """Each tab is another person's. A script's error, or a breach of the policy, fails the test."""
    contexts, complaints = [], []

    def note(message):
        if message.type == "error" and not re.search("status of 4|ERR_CONNECTION", message.text):
            complaints.append(message.text)

    def open_one(**options):
        contexts.append(browser.new_context(base_url=server.url, **options))
        tab = contexts[-1].new_page()
        tab.set_default_timeout(20_000)
        tab.on("console", note)
        tab.on("pageerror", complaints.append)
        return tab

    yield open_one
    for context in contexts:
        context.close()
    assert not complaints


@pytest.fixture
def tab(open_tab):
    return open_tab()
