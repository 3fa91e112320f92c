"""Finding the model, and the server that runs it."""

import json
import os
import shutil
import sys
from pathlib import Path

import httpx2
import huggingface_hub
import pytest
from support.commands import gradewell, write

from gradewell.evaluators import correctness
from gradewell.models.local import files
from gradewell.models.local.server import serve
from gradewell.records.errors import BadInput


def address_of(judge):
    file = files.model_file(judge.removeprefix("local:"))
    return serve(file, files.digest_of(file))


def test_the_port_is_on_loopback_and_serves_nobody_without_the_key(local):
    url, key = address_of(local)
    assert url.startswith("http://127.0.0.1:")
    assert len(key) >= 32
    assert key not in json.dumps(dict(os.environ))
    body = {"prompt": "a", "n_predict": 1, "messages": [{"role": "user", "content": "a"}]}
    with httpx2.Client(base_url=url, trust_env=False) as stranger:
        for headers in ({}, {"authorization": "Bearer none"}):
            for path in ("completion", "v1/chat/completions", "tokenize", "apply-template"):
                assert stranger.post(path, json=body, headers=headers).status_code == 401
            for path in ("props", "slots", "v1/models"):
                assert stranger.get(path, headers=headers).status_code == 401
        owner = {"authorization": f"Bearer {key}"}
        assert stranger.post("completion", json=body, headers=owner).status_code == 200


def test_a_model_loads_once_and_each_has_its_own_key(local, make_model, project):
    first = address_of(local)
    assert address_of(local) == first
    assert address_of(f"local:{make_model(project / 'b.gguf')}").key != first.key


def test_the_command_grades_past_a_proxy_and_a_short_timeout_and_exits_cleanly(local, provider):
    write("golden.csv", "question,answer\n" + "".join(f"{n}{'✓✗'[n % 2]},a\n" for n in range(20)))
    write("agent.py", "def answer(inputs):\n    return '15일'\n")
    proxy = provider.environment["OPENAI_BASE_URL"].removesuffix("/v1")
    run = ["run", "golden.csv", "agent.py:answer", "-e", "correctness", "--timeout", "1", "--json"]
    ran = gradewell(*run, "--judge", local, env=os.environ | {"HTTP_PROXY": proxy, "NO_PROXY": ""})
    score = ran.json["scores"]["correctness"]
    assert (ran.code, score["mean"], score["graded"], score["unsure"]) == (0, 0.5, 20, 0)
    assert "llama" not in ran.err
    assert not provider.requests


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("gone.gguf", None, "There is no file"),
        ("models/gone.gguf", None, "There is no file"),
        ("./a/b/gone.gguf", None, "There is no file"),
        ("page.gguf", b"<html>", "not a GGUF file"),
        ("cut.gguf", b"GGUF\x03\0\0\0", "could not load"),
        ("a-00001-of-00002.gguf", b"GGUF", "one part of a model"),
    ],
)
def test_a_bad_file_is_refused(hub, name, content, words):
    if content:
        Path(name).write_bytes(content)
    with pytest.raises(BadInput, match=words):
        correctness(judge=f"local:{name}")("q", "a", "a")
    assert not hub.calls


@pytest.mark.parametrize("value", ["0", "-1", "8k"])
def test_a_bad_setting_is_refused(local, value):
    os.environ["GRADEWELL_LOCAL_WINDOW"] = value
    with pytest.raises(BadInput, match="GRADEWELL_LOCAL_WINDOW"):
        correctness(judge=local)("q", "a", "a")


def test_a_missing_extra_is_named_before_any_download(hub, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(BadInput, match=r"\[local\]"):
        correctness(judge="local")("q", "a", "a")
    assert not hub.calls


class Hub:
    """Stands in for Hugging Face, and keeps what is downloaded as its client does."""

    def __init__(self, cache, model):
        self.names, self.calls, self._cache, self._model = [], [], cache, model

    def list_repo_files(self, repository, revision):
        self.calls.append(repository)
        if not self.names:
            raise OSError("No connection.")
        return self.names

    def hf_hub_download(self, repository, name, revision):
        folder = self._cache / f"models--{repository.replace('/', '--')}" / "snapshots"
        path = folder / (revision or "abc") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(self._model, path)


@pytest.fixture
def hub(tmp_path, monkeypatch, model):
    hub = Hub(tmp_path / "hub", model)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    for name in ("list_repo_files", "hf_hub_download"):
        monkeypatch.setattr(huggingface_hub, name, getattr(hub, name))
    return hub


NAMES = ["README.md", "m-Q4_K_M.gguf", "m-IQ4_K_M.gguf", "q8/m.q8_0.gguf", "mmproj-Q8_0.gguf"]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("", files.DEFAULT_FILE),
        ("org/m-GGUF", "m-Q4_K_M.gguf"),
        ("hf.co/org/m-GGUF:Q8_0", "m.q8_0.gguf"),
        ("org/m-GGUF:m-IQ4_K_M.gguf", "m-IQ4_K_M.gguf"),
        ("org/m-GGUF/q8/m.q8_0.gguf", "m.q8_0.gguf"),
    ],
)
def test_a_name_on_hugging_face_picks_one_file_and_then_works_offline(hub, name, file):
    hub.names = [*NAMES, files.DEFAULT_FILE]
    assert files.model_file(name).name == file
    hub.names = []
    assert correctness(judge=f"local:{name}".rstrip(":"))("q", "a ✓", "a").value is True
    assert len(hub.calls) == 1


@pytest.mark.parametrize(
    ("names", "wanted", "words"),
    [
        ([], "", "No connection.*local:FILE"),
        (["model.safetensors"], "", "no GGUF file"),
        (NAMES, ":Q2_K", "Choose one.*m-Q4_K_M.gguf"),
        (["a-Q4_K_M.gguf", "b-Q4_K_M.gguf"], "", "Choose one"),
        (["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"], ":Q8_0", "one part"),
    ],
)
def test_a_name_that_picks_no_one_file_is_refused(hub, names, wanted, words):
    hub.names = names
    with pytest.raises(BadInput, match=words):
        files.model_file(f"org/m{wanted}")
