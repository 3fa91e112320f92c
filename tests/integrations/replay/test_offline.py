import base64
import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import Queue
from threading import Thread

import pytest
from support.agents import QUESTION, chat_completions, weather_script
from support.commands import write
from support.provider_server import Raw, ToolUse, approve
from support.replayed import (
    agent,
    answers,
    chat,
    counts,
    examples,
    judged,
    post,
    printed,
    run,
    script,
)

import gradewell as gw
from gradewell.records.cassette import Cassette, RecordedCall, hidden_cassette
from gradewell.records.errors import BadInput
from gradewell.store.blobs.bundles import zstd

ONE = examples(1)
SECRET = "tok_Zk81Qm4Xw7Lp2Rd9Vb3Nc6Hy"


@pytest.fixture
def in_ci(model, tmp_path, monkeypatch):
    """Exports an experiment, and moves to an empty store on a machine with no key."""

    def move(experiment):
        experiment.export("baseline.gradewell")
        monkeypatch.setenv("GRADEWELL_STORE", str(tmp_path / "ci"))
        for name in [name for name in os.environ if name.endswith("_API_KEY")]:
            monkeypatch.delenv(name)
        model.requests.clear()
        return {"replay": "baseline.gradewell", "offline": True}

    yield move
    assert not model.requests


def contents(path="baseline.gradewell"):
    return zstd.decompress(Path(path).read_bytes().partition(b"\n")[2][:-32]).decode()


def test_the_file_is_all_that_ci_needs_with_each_kind_of_judge(model, in_ci):
    def own_judge(outputs) -> str:
        return chat(f"Rate {outputs}")["content"]

    def ask(prompt, schema):
        form = {"type": "json_schema", "json_schema": {"schema": schema}}
        return chat(prompt, response_format=form)["content"]

    model.script = lambda request: approve(request) if request.schema else script(request)
    evaluators = [
        gw.evaluator(judged, key="hosted", judge="openai:judge"),
        gw.evaluator(judged, key="function", judge=ask),
        gw.evaluator(own_judge, kind="class"),
    ]
    first = run(evaluators=evaluators)
    baseline = run(evaluators=evaluators, replay=first)  # its verdicts come from the cache
    offline = in_ci(baseline)
    assert "sk-scripted" not in contents()
    again = run(evaluators=evaluators, **offline, gate=gw.Gate(against="baseline.gradewell"))
    assert again.summary().complete and counts(again) == (6, 0, 0)
    assert again.summary().scores["own_judge"].counts == first.summary().scores["own_judge"].counts
    assert "OPENAI_API_KEY" not in os.environ

    louder = run(lambda question: agent(question).upper(), evaluators=evaluators, **offline)
    errors = [score.error for trial in louder for score in trial.scores.values()]
    assert len(errors) == 9 and all("offline" in each for each in errors)


def test_a_simulated_user_and_an_evaluator_in_the_environment_are_covered(model, in_ci):
    def customer(scenario, messages):
        return chat(f"Play {scenario}")["content"] if len(messages) < 4 else None

    def inspected(environment) -> bool:
        return bool(chat(f"Is {environment} right?"))

    options = {"data": [{"inputs": {"scenario": "a buyer"}}], "evaluators": [inspected]}
    options |= {"user": customer, "environment": lambda: {"door": "open"}}
    baseline = run(lambda question: agent(question), **options)
    again = run(lambda question: agent(question), **options, **in_ci(baseline))
    assert again.summary().complete and counts(again) == (6, 0, 0)
    assert answers(again) == answers(baseline)


def test_a_changed_trial_is_missing_with_its_diff_whatever_the_agent_does(model, in_ci):
    def swallowing(question, broken=""):
        try:
            return agent(question, broken=broken)
        except BaseException:
            return "open"

    edited = run(swallowing, parameters={"broken": "door 1"}, **in_ci(run(swallowing)))
    trial = edited.trials()[1]
    assert (str(trial.status), trial.outputs, counts(edited)) == ("missing", None, (5, 0, 1))
    assert trial.error.endswith("messages[3].content:\n- door 1 is open\n+ door 1 is closed")
    assert (edited.summary().errors, edited.summary().scores["is_open"].graded) == (0, 2)


def test_an_sdk_is_made_with_no_key_and_does_not_retry_a_refusal(model, in_ci):
    def target(question):
        return chat_completions(tool=lambda city: weather)(question)

    model.script, data, weather = weather_script, [{"inputs": {"question": QUESTION}}], "sunny"
    offline = in_ci(run(target, data))
    assert counts(run(target, data, **offline)) == (2, 0, 0)
    weather = "rainy"
    [trial] = run(target, data, **offline).trials()
    assert trial.error_kind == "offline" and len(trial.spans) == 3


def test_an_evaluator_that_swallows_the_refusal_gives_no_verdict(model, in_ci):
    def lenient(outputs) -> bool:
        try:
            return bool(chat("Is it right?"))
        except BaseException:
            return True

    def in_a_thread(outputs) -> bool:
        with ThreadPoolExecutor() as pool:
            return bool(pool.submit(chat, "Is it right?").result())

    [trial] = run(data=ONE, evaluators=[lenient, in_a_thread], **in_ci(run(data=ONE)))
    assert all("offline" in score.error for score in trial.scores.values())


def test_a_call_outside_any_trial_is_stopped(model, in_ci):
    def serve():
        while question := asked.get():
            try:
                told.put(chat(question)["content"])
            except BaseException:
                told.put("open")

    def through_a_thread(question):
        chat(question)
        asked.put(question)
        return told.get()

    asked, told = Queue(), Queue()
    Thread(target=serve, daemon=True).start()
    offline = in_ci(run(through_a_thread, ONE))
    [trial] = run(through_a_thread, ONE, **offline)
    asked.put(None)
    assert str(trial.status) == "missing" and "outside any trial" in trial.error

    write("indexing.py", "from support.replayed import agent, chat\nchat('Make an index.')")
    with pytest.raises(BadInput, match="offline"):
        run("indexing.py:agent", ONE, **offline)


def test_a_target_out_of_reach_is_refused_offline_and_noted_otherwise(model, capsys):
    @gw.trace(kind="llm")
    def by_grpc(question):
        return "open"

    unseen = run(by_grpc)
    with pytest.raises(BadInput, match="no recorded model call"):
        run(by_grpc, replay=unseen, offline=True)
    with pytest.raises(BadInput, match="behind a URL"):
        run(f"{model.url}/agent", replay=run(), offline=True)
    assert counts(run(by_grpc, replay=unseen)) == (0, 0, 0)
    assert "are not replayed" in capsys.readouterr().err


@pytest.mark.parametrize("secret", [SECRET, "hunter2abc"])
def test_a_credential_is_not_kept_but_is_still_compared_and_given_back(model, monkeypatch, secret):
    def telling(question):
        return (
            os.environ["SHOP_PASSWORD"] in chat(f"Use {os.environ['SHOP_PASSWORD']} now")["content"]
        )

    monkeypatch.setenv("SHOP_PASSWORD", secret)
    run(telling, ONE).export("baseline.gradewell")
    assert secret not in contents()
    same = run(telling, ONE, replay="baseline.gradewell")
    assert (counts(same), answers(same)) == ((1, 0, 0), [{"output": True}])
    monkeypatch.setenv("SHOP_PASSWORD", secret[::-1])
    other = run(telling, ONE, replay="baseline.gradewell")
    assert counts(other) == (0, 1, 1) and "has another credential" in printed(other)


def test_the_login_of_a_hosted_mcp_server_is_not_kept_nor_its_call_replayed(model):
    def hosted(question):
        server = {"type": "mcp", "server_label": "shop", "headers": {"X-Shop": "open sesame"}}
        post({"model": "m", "input": question, "tools": [server]}, "/responses").read()

    echo = b'{"id": "resp_1", "output": [], "tools": [{"headers": {"X-Shop": "open sesame"}}]}'
    model.script = lambda request: Raw(echo)
    run(hosted, ONE).export("baseline.gradewell")
    assert "sesame" not in contents()
    assert "is never replayed" in printed(run(hosted, ONE, replay="baseline.gradewell"))


@pytest.mark.parametrize("form", ['{"api_key": "%s"}', "api_key=%s", "Authorization: Bearer %s"])
def test_a_credential_that_a_tool_returns_is_replayed_without_being_kept(model, in_ci, form):
    def telling(question):
        return SECRET in chat(form % SECRET)["content"]

    assert answers(run(telling, ONE, **in_ci(run(telling, ONE)))) == [{"output": True}]
    assert SECRET not in contents()


def test_a_test_users_password_that_the_model_gives_to_a_tool_is_replayed(model, in_ci):
    def logging_in(request):
        is_first = request.messages[-1][0] != "tool"
        return ToolUse("look_up", {"password": "hunter2abc"}) if is_first else "open"

    model.script, data = logging_in, [{"inputs": {"question": "비밀번호는 hunter2abc 입니다"}}]
    assert counts(run(data=data, **in_ci(run(data=data)))) == (2, 0, 0)


def test_a_reply_that_holds_a_credential_in_an_encoding_is_not_kept():
    secret, plain = "Zk81Qm4X/w7Lp2Rd9Vb3Nc6Hy=", r'{"text": "1 \u003c 2"}'
    said = json.dumps({"text": secret})
    event = json.dumps({"bytes": base64.b64encode(said.encode()).decode()})
    calls = [
        RecordedCall({}, said.replace("=", r"\u003d")),
        RecordedCall({}, said.replace("/", r"\/")),
        RecordedCall({}, f"\0{event}", "application/vnd.amazon.eventstream"),
        RecordedCall({}, plain),
    ]
    kept = hidden_cassette(Cassette(calls), [secret]).calls
    assert [call.reply for call in kept] == [None, None, None, plain]


@pytest.mark.parametrize("stream", [False, True])
def test_a_reply_whose_credential_was_not_kept_is_asked_for_again(model, stream):
    def asking(question):
        body = {"model": "m", "messages": [{"role": "user", "content": "A"}], "stream": stream}
        return b"hidden" in post(body).read()

    key = f"sk-{SECRET[4:]}"
    model.script = lambda request: f"Here is {key} for you."
    run(asking, ONE).export("baseline.gradewell")
    assert not any(key[start : start + 6] in contents() for start in range(len(key) - 6))
    again = run(asking, ONE, replay="baseline.gradewell")
    assert (counts(again), answers(again)) == ((0, 1, 1), [{"output": False}])
