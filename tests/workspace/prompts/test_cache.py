"""An app that loads its prompts from a server outlives that server."""

import socket

import pytest
from support.server import serving

import gradewell as gw
from gradewell.records.errors import NotFound, StoreError
from gradewell.store.database import open_store
from gradewell.store.keys import create_key
from gradewell.workspace.prompts import cache


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRADEWELL_PROMPT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    # On a busy machine, a server that is up may take longer than an app would wait.
    monkeypatch.setattr(cache, "_WAIT_WITH_COPY", 30)
    restart()
    return tmp_path / "cache"


def restart():
    cache._entries.clear()
    cache._slow.clear()


def test_it_follows_a_label_and_outlives_the_server(folder, caplog):
    gw.Prompt.save("지원", "One {q}", labels="production")
    with serving(open_store()) as server:

        def load(reference="지원@production", **options):
            return gw.Prompt.load(reference, url=f"{server.url}/api/v1/", **options).format(q="?")

        assert load() == "One ?"
        gw.Prompt.save("지원", "Two {q}", labels="production")
        assert (load(max_age=3600), load(max_age=0)) == ("One ?", "Two ?")
        with pytest.raises(NotFound, match="no version or label `staging`"):
            load("지원@staging")
    assert load(max_age=0) == load(max_age=0) == "Two ?"
    assert caplog.text.count("Using the cached prompt 지원@2") == 1
    restart()
    assert load() == "Two ?"

    restart()
    with socket.create_server(("127.0.0.1", int(server.url.rpartition(":")[2]))):  # it hangs
        assert load(timeout=0.05) == "Two ?"
        with pytest.raises(StoreError, match="지원@1"):
            load("지원@1", timeout=0.05)

    restart()
    [file] = folder.glob("*/*.json")
    file.write_text('{"name": ')
    with pytest.raises(StoreError, match="Can't load `지원@production` from http"):
        load()


def test_a_key_is_sent_and_a_folder_that_cannot_be_written_is_no_error(folder, monkeypatch):
    gw.Prompt.save("support", "One")
    key = create_key(open_store(), "app", can_write=False)
    folder.write_text("A file is in the way.")
    with serving(open_store()) as server:
        monkeypatch.setenv("GRADEWELL_PROMPT_URL", server.url)
        with pytest.raises(gw.BadInput, match="answered 401"):
            gw.Prompt.load("support")
        assert gw.Prompt.load("support", api_key=key).text == "One"
