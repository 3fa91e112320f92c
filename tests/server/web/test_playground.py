"""The playground, with real processes and a scripted provider."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Literal

import pytest
from pydantic import Field
from support.commands import write
from support.pages import MARKUP, Reader, words_of
from support.provider_server import ProviderServer
from support.server import serving

import gradewell as gw
from gradewell.engine.targets import as_target
from gradewell.engine.workers import supervisor
from gradewell.playground.parameters import declared_by
from gradewell.playground.plain_text import names_a_place, require_no_new_code
from gradewell.playground.setup import Setup, named_targets
from gradewell.store.database import open_store
from gradewell.store.experiments.catalog import update_experiment
from gradewell.store.keys import create_key
from gradewell.workspace.experiments.resume_manifest import delete_manifest

AGENT = """
import os, time
from pathlib import Path
from typing import Literal
import httpx2
import gradewell as gw

print("loaded by", os.getpid())
POLICY = Path("policy.txt").read_text(encoding="utf-8")
CLIENT = httpx2.Client(verify=False, trust_env=False)

def ask(model, system, question):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": question}]
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    reply = CLIENT.post(url, json={"model": model, "messages": messages}).json()
    return reply["choices"][0]["message"]["content"]

def answer(question, model="gpt-4o-mini", mood: Literal["calm", "hang", "crash", "sulk"] = "calm",
           index_path="index"):
    if mood == "crash":
        os.write(2, b"out of memory " + os.environ["OPENAI_API_KEY"].encode())
        os._exit(7)
    if mood == "sulk":
        raise ValueError("Not today")
    if mood == "hang":
        time.sleep(600)
    ask("gpt-4o-mini", gw.Prompt.load("router").format(place=index_path), question)
    return ask(model, POLICY, question)
"""
POLICY = "Answer in a few words.\n"
HERE = "/playground/answer"


@pytest.fixture
def provider(project):
    with ProviderServer(lambda asked: "15" if "숫자" in asked.system else "Some") as server:
        os.environ.update(server.environment)
        yield server


@pytest.fixture
def baseline(provider, project):
    write("played.py", AGENT)
    write("policy.txt", POLICY)
    gw.Prompt.save("router", "Choose a topic from {place}.")
    data = [{"inputs": {"question": f"Q{n}"}, "outputs": {"answer": "15"}} for n in range(8)]
    yield gw.evaluate("played.py:answer", data, ["exact_match"], name="base", progress=False)
    sys.modules.pop("played", None)
    sys.path.remove(str(project))


def playground(**options):
    return serving(open_store(), playground=Setup(named_targets(["played.py:answer"]), **options))


def until(reader, place, words):
    deadline = time.monotonic() + 120
    while words not in (text := reader.text(place)):
        assert time.monotonic() < deadline, text
        time.sleep(0.25)
    return text


def send(reader, baseline, **fields):
    form = {"baseline": baseline.id, "examples": "all", "cap": "1", "signer": "민지"}
    form |= {"prompt": "file:policy.txt", "content": POLICY}
    return reader.post(f"{HERE}/tries", data=form | fields)


def started(reader, baseline, **fields):
    page = send(reader, baseline, **fields)
    assert page.is_success, words_of(page.text)
    return str(page.url), f"{HERE}/tries/{page.url.params['try']}"


def test_a_colleague_edits_tries_and_saves(baseline, provider):
    sys.modules.pop("played")
    # Anyone with a key can write what the store says of a run.
    write("notes.txt", "Private notes, which no agent reads.")
    baseline.record.settings["files"] |= {"notes.txt": "0", "../outside.txt": "0"}
    update_experiment(baseline.store, baseline.record)
    with playground(max_unpriced_calls=2, tries_at_once=1) as served, Reader(served.url) as reader:
        form = until(reader, HERE, "Try it")
        assert "All 8 examples about $0.000432" in form
        assert "index_path" not in form
        assert "notes.txt" not in form
        for fields, words in (
            ({}, "Nothing is changed"),
            ({"prompt": "file:notes.txt"}, "has changed since"),
            ({"prompt": "file:played.py"}, "has changed since"),
            ({"parameter.index_path": "other"}, "has changed since"),
            ({"parameter.mood": "wild"}, "listed values"),
            ({"parameter.model": "http://127.0.0.1/v1"}, "can't be a file or an address"),
            ({"content": "Say {a.b}"}, "as code"),
            ({"content": " "}, "is empty"),
            ({"content": "New", "cap": "1.5"}, "at most $1"),
            ({"content": "New", "cap": "nan"}, "at most $1"),
            ({"prompt": "stored:router", "content": "From {nowhere}"}, "no value for"),
        ):
            refusal = send(reader, baseline, **fields)
            assert (refusal.status_code, words in words_of(refusal.text)) == (400, True), fields
        assert reader.post("/playground/other/tries").status_code == 404

        draft, calls = (
            f"숫자로 답하세요. {MARKUP.removesuffix('{{7*7}}')}\n",
            len(provider.requests),
        )
        place, action = started(reader, baseline, content=draft)
        assert "exact_match is better" in until(reader, place, "Save as a prompt version")
        assert "<script>document" not in reader.get(place).text
        assert [each.system for each in provider.requests[calls:]] == [draft] * 8
        tried = gw.Experiment.load("latest")
        assert tried.record.metadata == {"author": "민지", "playground_baseline": "base"}
        assert tried.summary().replay.replayed_calls == 8
        assert "Q0" in reader.text(f"{action}/examples/1")
        assert Path("policy.txt").read_text() == POLICY
        assert reader.post(f"{action}/save", data={"name_of_prompt": "router"}).status_code == 409
        reader.post(f"{action}/save", data={"name_of_prompt": "policy"}).raise_for_status()
        saved = gw.Prompt.load("policy")
        assert (saved.text, saved.record.author) == (draft, "민지")

        changed = {"prompt": "stored:router", "content": "Pick from {place}."}
        place, _ = started(reader, baseline, **changed, **{"parameter.model": "home-made"})
        assert "model calls whose cost is unknown" in until(reader, place, "Compare")
        assert "Pick from index." in {each.system for each in provider.requests}
        assert gw.Prompt.load("router").version == 1

        place, _ = started(reader, baseline, **{"parameter.mood": "crash"})
        text = until(reader, place, "exit code 7")
        assert "out of memory" in text
        assert os.environ["OPENAI_API_KEY"] not in text

        place, action = started(reader, baseline, examples="few", **{"parameter.mood": "hang"})
        until(reader, place, "0 of 5 examples")
        assert send(reader, baseline, content="One too many").status_code == 409
        reader.post(f"{action}/stop")
        child = re.search(r"loaded by (\d+)", until(reader, place, "It was stopped."))
        assert not is_alive(int(child[1]))
    assert "played" not in sys.modules


def test_a_try_says_what_kept_it_from_a_verdict(baseline):
    baseline.record.name = "baseline"
    update_experiment(baseline.store, baseline.record)
    gw.evaluate("played.py:answer", baseline.record.dataset, ["exact_match"], progress=False)
    with playground() as served, Reader(served.url) as reader:
        assert "beside the one that baseline gave" in until(reader, HERE, "Try it")

        place, _ = started(reader, baseline, examples="few", **{"parameter.mood": "sulk"})
        text = until(reader, place, "Compare")
        assert "ended in an error on 5 examples" in text
        assert "only some of the baseline's examples. Not compared: 3." in text

        place, _ = started(reader, baseline, content="New", cap="0.00001")
        assert "It stopped at its cap of $0.00001" in until(reader, place, "Compare")


def test_a_run_from_elsewhere_names_no_code_and_a_reader_runs_nothing(baseline):
    store = open_store()
    keys = {can: create_key(store, f"key-{can}", can_write=can) for can in (True, False)}
    with playground() as served:
        with Reader(served.url, **{"x-api-key": keys[False]}) as reader:
            assert "A read-only key can't run" in reader.text(HERE)
            assert send(reader, baseline, content="New").status_code == 403
        delete_manifest(baseline)
        with Reader(served.url, **{"x-api-key": keys[True]}) as writer:
            assert "There is no baseline yet" in writer.text(HERE)
            assert send(writer, baseline, content="New").status_code == 400
    assert not list(store.folder.glob("playground/*/*"))


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout
    return state.strip()[:1] not in (b"", b"Z")


@pytest.mark.parametrize("cause", ["server_ended", "timed_out"])
def test_nothing_that_a_job_started_outlives_it(project, cause):
    job = ["sh", "-c", "sleep 600 & echo $!; wait"]
    seconds = "600" if cause == "server_ended" else "1"
    command = [sys.executable, "-I", "-S", supervisor.__file__, project, seconds, "5", *job]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        while not Path(supervisor.OUTPUT).exists():
            assert process.poll() is None
            time.sleep(0.01)
        if cause == "server_ended":
            process.stdin.close()  # as the system does when a server is killed
        process.wait()
    assert cause in Path(supervisor.ENDING).read_text()
    assert not is_alive(int(Path(supervisor.OUTPUT).read_text()))


def test_controls_follow_the_signature():
    def agent(
        question,
        top_k: Annotated[int, Field(ge=1, le=9)] = 3,
        temperature=0,
        tone: "Literal['warm', 'dry'] | None" = None,
        cite=True,
        limit: int | None = None,
        base_url="",
        api_key: str = "",
        template="answer.txt",
        index: Path = "index",
        ignored=1,
    ):
        return top_k, temperature, tone, cite, limit, base_url, api_key, template, index

    found = {name: each for name, each in declared_by(as_target(agent)).items() if each}
    typed = {"top_k": "9", "temperature": "0.5", "tone": "dry", "cite": "false", "limit": ""}
    read = {name: each.read(typed[name]) for name, each in found.items()}
    assert read == {"top_k": 9, "temperature": 0.5, "tone": "dry", "cite": False, "limit": None}
    for name, text in (("top_k", "10"), ("top_k", "2.5"), ("temperature", "inf"), ("cite", "")):
        with pytest.raises(gw.BadInput, match=name):
            found[name].read(text)


def test_a_graph_declares_its_context():
    from dataclasses import dataclass

    from langgraph.graph import MessagesState, StateGraph

    @dataclass
    class Context:
        system_prompt: str = "Be brief and kind."
        depth: int = 2

    graph = (
        StateGraph(MessagesState, Context)
        .add_node("reply", lambda state: {})
        .set_entry_point("reply")
    )
    found = declared_by(as_target(graph.compile()))
    assert [(x.kind, x.is_long) for x in found.values()] == [("text", True), ("integer", False)]


def test_text_stays_text():
    original = "Hello {{ user.name }}. {% if vip %}Welcome{% endif %}"
    for fine in (original, '{"a": {"b": 1}}', '{{"a": {{"b": 1}}}}', "{질문} {{name}} {...} {…}"):
        require_no_new_code(fine, original)
    for code in ("{{ a.b }}", "{{ 7*7\n}}", "{% include 'x' %}", "{%\nset a", "{a.b}", "{0[1]}"):
        with pytest.raises(gw.BadInput, match="as code"):
            require_no_new_code(f"{original} {code}", original)
    assert all(map(names_a_place, ("../a", "/a", "a.txt", "C:\\a", "a.py:f", "localhost:80")))
    assert not any(map(names_a_place, ("gpt-4.1", "openai/gpt-4o", "See a.txt", "친절하게")))


@pytest.mark.parametrize(
    "given", [["a.py"], ["gone.py:f"], ["http://127.0.0.1:1/f"], ["a/b=a.py:f"], ["a.py:f", "b:f"]]
)
def test_a_target_that_cannot_be_served(given):
    write("a.py", "")
    with pytest.raises(gw.BadInput, match="target"):
        named_targets(given)
