import asyncio
import json
import os
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread
from urllib.request import urlopen

import pytest
from support import replayed
from support.agents import QUESTION, SETUPS, weather_script
from support.commands import write
from support.provider_server import Fail, Raw, in_turn
from support.replayed import agent, answers, chat, counts, examples, post, printed, run, script
from support.server import serving

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.records.errors import BadInput

ONE = examples(1)


def test_only_the_calls_that_a_change_touches_are_paid_for(model, any_store):
    baseline = run(name="baseline")
    assert baseline.summary().replay is None
    model.requests.clear()
    same = run(replay="baseline")
    assert (counts(same), model.requests, answers(same)) == ((6, 0, 0), [], answers(baseline))

    edited = run(replay=baseline, parameters={"broken": "door 1"})
    assert counts(edited) == (5, 1, 1)
    assert [request.messages[-1][1] for request in model.requests] == ["door 1 is closed"]
    assert [bool(trial.scores["is_open"]) for trial in edited] == [True, False, True]
    said = printed(edited)
    assert "1 of 3 trials changed · 5 calls replayed from baseline, 1 live · saved $" in said
    assert "call 2 differs at messages[3].content - door 1 is open + door 1 is closed" in said

    baseline.delete()  # a replay is a whole baseline itself
    assert counts(run(replay=edited, parameters={"broken": "door 1"})) == (6, 0, 0)


@pytest.mark.parametrize("name", [n for n in SETUPS if n.endswith(("stream", "chain", "agents"))])
def test_each_sdk_gets_its_reply_again_as_a_stream_if_it_was_one(provider, name):
    provider.script, data = weather_script, [{"inputs": {"question": QUESTION}}]
    first = run(SETUPS[name].make(), data, ())
    again = run(SETUPS[name].make(), data, (), replay=first, offline=True)
    assert (counts(again), len(provider.requests)) == ((2, 0, 0), 2)
    before, after = (each.trials()[0].measures for each in (first, again))
    assert (after.tokens, after.tool_calls, after.saved_cost) == (280, 1, before.cost)


def test_a_replayed_call_costs_nothing_and_is_no_sample_of_latency(model):
    baseline = run()
    whole = baseline.summary().efficiency.cost
    same = run(replay=baseline, max_cost=whole / 2)
    summary = same.summary()
    assert (summary.complete, summary.efficiency.cost, summary.efficiency.latency) == (
        True,
        0,
        None,
    )
    assert summary.savings.full_cost == summary.savings.cost == pytest.approx(whole)
    edited = run(replay=baseline, parameters={"broken": "door 1"})
    assert edited.summary().efficiency.cost == pytest.approx(whole / 6)

    # Gates and comparisons are about the agent, so replay must not flatter it.
    [contrast] = gw.compare(baseline, edited).candidates
    assert contrast.cost.candidate == pytest.approx(contrast.cost.baseline)
    assert contrast.latency.candidate is None
    assert not gw.Gate(max={"cost": whole / 10}).check(same)
    [check] = gw.Gate(max={"latency": 100}).check(same).checks
    timed = run(evaluators=[lambda run: run.end_time > run.start_time], replay=baseline)
    assert all(score.ungraded == 3 for score in timed.summary().scores.values())
    assert not check.passed and not check.decided and "replayed" in check.message


def test_no_two_trials_or_calls_share_a_reply(model):
    def twice(question):
        return [chat("Pick a number.")["content"] for _ in range(calls)]

    calls, twins = 2, [{"id": name, "inputs": {"question": "same"}} for name in "ab"]
    baseline = run(twice, twins, num_repetitions=2)
    assert answers(run(twice, twins, num_repetitions=2, replay=baseline)) == answers(baseline)
    calls = 3
    more = run(
        twice,
        [{"id": "c", "inputs": {"question": "same"}}, *twins],
        num_repetitions=3,
        replay=baseline,
    )
    said = [text for each in answers(more) for text in each["output"]]
    assert counts(more) == (8, 19, 9) and len(set(said)) == 27
    calls = 1
    fewer = run(twice, twins, replay=baseline)
    assert counts(fewer) == (2, 0, 2) and "call 2 was not made" in printed(fewer)


def test_an_example_whose_reference_or_place_changed_is_still_replayed(model):
    baseline = run()
    edited = [each | {"outputs": {"answer": "new"}} for each in reversed(examples(4))]
    assert counts(run(data=edited, replay=baseline)) == (6, 2, 1)


def test_parallel_calls_match_in_any_order_and_the_diff_names_the_changed_one(model):
    def fan_out(question, extra=""):
        texts = [f"Sum up part {n} of {'xyz'[n % 3] * 9}{extra * (n == 5)}" for n in range(8)]
        order = random.sample(texts, len(texts))
        with ThreadPoolExecutor(4) as pool:
            return sorted(reply["content"] for reply in pool.map(chat, order))

    baseline = run(fan_out, ONE)
    assert answers(run(fan_out, ONE, replay=baseline)) == answers(baseline)
    edited = run(fan_out, ONE, replay=baseline, parameters={"extra": " again"})
    assert counts(edited) == (7, 1, 1)
    assert "- Sum up part 5 of zzzzzzzzz + Sum up part 5 of zzzzzzzzz again" in printed(edited)


def test_ids_that_the_agent_makes_do_not_count_unless_the_reply_quotes_one(model):
    def with_own_id(question):
        call = {"id": str(uuid.uuid4()), "function": {"name": "f", "arguments": "{}"}}
        result = {"role": "tool", "tool_call_id": call["id"], "content": question}
        return chat([{"role": "assistant", "tool_calls": [call]}, result])["content"]

    assert counts(run(with_own_id, replay=run(with_own_id))) == (3, 0, 0)
    model.script = lambda request: f"See {request.body['messages'][1]['tool_call_id']}."
    assert counts(run(with_own_id, replay=run(with_own_id))) == (0, 3, 3)


def test_a_header_that_may_choose_the_model_counts_and_is_not_kept(model):
    def routed(question):
        return chat(question, headers={"X-Route": route, "X-Request-Id": str(uuid.uuid4())})

    route = "to-the-small-one"
    baseline = run(routed, ONE)
    assert counts(run(routed, ONE, replay=baseline)) == (1, 0, 0)
    route = "to-the-large-one"
    said = printed(run(routed, ONE, replay=baseline))
    assert "differs in the header x-route" in said and "to-the" not in said


def test_errors_are_not_replayed_and_a_second_chance_is_no_improvement(model):
    model.script = lambda request: Fail(500) if "door 0" not in request.user else script(request)
    baseline = run(data=examples(12))
    model.script = script
    again = run(data=examples(12), replay=baseline)
    assert counts(again) == (2, 22, 11) and again.summary().errors == 0
    assert "call 1 failed in the baseline" in printed(again)
    comparison = gw.compare(baseline, again)
    assert comparison.scores["is_open"].verdict == "undecided"
    assert "not compared: 11" in printed(comparison)
    assert gw.compare(baseline, run(data=examples(12))).scores["is_open"].verdict == "better"


def test_a_trial_that_replay_saves_from_its_timeout_had_a_second_chance(model):
    async def slow(question):
        chat(question)
        await asyncio.sleep(pause)

    pause = 60
    baseline, pause = run(slow, ONE, timeout=0.5), 0
    assert baseline.summary().errors == 1
    [trial] = run(slow, ONE, replay=baseline)
    assert (str(trial.status), trial.measures.second_chance) == ("done", 1)


def test_a_call_that_succeeded_on_a_retry_is_replayed_at_once(model):
    def patient(question):
        try:
            return chat(question)
        except OSError:
            return chat(question)

    model.script = in_turn(Fail(500), then=script)
    assert counts(run(patient, ONE, replay=run(patient, ONE))) == (1, 0, 0)


@pytest.mark.parametrize("body", [b'{"error": {"message": "Busy."}}', b'data: {"choices": []}\n\n'])
def test_an_error_or_a_broken_stream_with_status_200_is_not_replayed(model, body):
    def reading(question):
        return post({"model": "m", "messages": []}).read().decode()

    model.script = lambda request: Raw(body)
    assert counts(run(reading, ONE, replay=run(reading, ONE))) == (0, 1, 1)


def test_a_stream_that_was_closed_early_is_asked_for_again(model):
    def reading(question, size=10):
        with post(
            {"model": "m", "messages": [{"role": "user", "content": "A"}], "stream": True}
        ) as events:
            return events.read(size).decode()

    again = run(reading, ONE, replay=run(reading, ONE), parameters={"size": 10**6})
    assert counts(again) == (0, 1, 1) and answers(again)[0]["output"].endswith("[DONE]\n\n")
    assert again.trials()[0].measures.second_chance == 0


def test_a_chain_of_response_ids_is_replayed_and_an_expired_one_is_no_failure(model):
    def chained(question):
        first = json.load(post({"model": "m", "input": question}, "/responses"))
        body = {"model": "m", "input": then[0], "previous_response_id": first["id"]}
        return json.load(post(body, "/responses"))["output"]

    then = ["And then?"]
    baseline = run(chained, ONE)
    assert counts(run(chained, ONE, replay=baseline)) == (2, 0, 0)
    then[0], model.script = "Why?", in_turn(Fail(400, "Previous response not found."), then=script)
    edited = run(chained, ONE, replay=baseline)
    assert (edited.summary().missing, edited.summary().errors) == (1, 0)
    assert counts(run(chained, experiment=edited)) == (0, 2, 1) and edited.summary().complete


def test_a_response_id_that_a_server_gives_again_does_not_match(model):
    def chained(question, first="A"):
        earlier = json.load(post({"model": "m", "input": first}, "/responses"))["id"]
        post({"model": "m", "input": "B", "previous_response_id": earlier}, "/responses").read()

    model.script = lambda request: Raw(b'{"id": "resp_1", "output": []}')
    edited = run(chained, ONE, replay=run(chained, ONE), parameters={"first": "C"})
    assert counts(edited) == (0, 2, 1)


def test_a_date_in_the_prompt_is_named_with_the_way_out(model):
    def dated(question):
        return agent(question, f"It is {time.time()}. Be brief.")

    said = printed(run(dated, replay=run(dated)))
    assert "In 3 trials, the difference looks like a date" in said and "parameter" in said
    assert said.count("differs at messages[0].content") == 1
    assert "looks like" not in printed(run(replay=run(), parameters={"system": "Be kind."}))


def test_a_request_that_is_no_model_call_is_sent_for_real(model):
    def with_tool(question):
        with pytest.raises(OSError, match="404"):
            post({"model": "Corolla"}, "/cars")
        return agent(question)

    assert counts(run(with_tool, ONE, replay=run(with_tool, ONE), offline=True)) == (2, 0, 0)


def test_embeddings_and_moderations_are_replayed_too(model):
    def guarded(question):
        paths = "/moderations", "/embeddings", "/messages/count_tokens"
        return [json.load(post({"model": "m", "input": question}, path)) for path in paths]

    with _answering_any_post() as os.environ["OPENAI_BASE_URL"]:
        baseline = run(guarded, ONE)
    again = run(guarded, ONE, replay=baseline, offline=True)
    assert (counts(again), answers(again)) == ((3, 0, 0), answers(baseline))
    assert [span.kind for span in again.trials()[0].spans] == ["chain", "embedding"]


@contextmanager
def _answering_any_post():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n" + b'{"id": "%d"}' % time.time_ns())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1"
        server.shutdown()


def test_the_store_grows_with_a_conversation_and_not_with_its_square(model, project):
    def size_after(steps):
        def talking(question):
            messages = []
            for _ in range(steps):
                messages.append({"role": "user", "content": os.urandom(400).hex()})
                messages.append(chat(messages))

        experiment = run(talking, ONE, ())
        experiment.export(file := Path(f"{steps}.gradewell"))
        with experiment.store.read() as connection:
            tables = "SELECT content FROM bundles UNION ALL SELECT content FROM cassettes"
            size = sum(len(row[0]) for row in connection.exec_driver_sql(tables))
        experiment.delete()
        return size, file.stat().st_size

    for short, long in zip(size_after(50), size_after(150), strict=True):
        assert long < 3.6 * short


def test_workers_resume_and_the_command(model, capsys):
    write("cases.csv", "question\ndoor 0\ndoor 1\n")
    write("replayed_agent.py", Path(replayed.__file__).read_text().replace("from support.", "# "))
    command = ["run", "cases.csv", "replayed_agent.py:agent", "-e", "replayed_agent.py:is_open"]

    def ran(*arguments):
        return run_command([*arguments, "--json"]), json.loads(capsys.readouterr().out)

    assert ran(*command, "--workers", "1")[1]["replay"] is None
    edit = ["--replay", "latest", "--set", "broken=door 1"]
    code, shown = ran(*command, *edit, "--offline", "--workers", "1")
    assert (code, shown["missing"], len(model.requests)) == (3, 1, 4)
    assert shown["replay"] == {"replayed_calls": 3, "live_calls": 0, "changed_trials": 1}
    assert [each["diff"] for each in shown["changes"]] == ["- door 1 is open\n+ door 1 is closed"]
    assert (ran("resume", "--offline")[0], len(model.requests)) == (3, 4)
    code, shown = ran("resume")
    assert (code, len(model.requests)) == (0, 5)
    assert shown["replay"] == {"replayed_calls": 3, "live_calls": 1, "changed_trials": 1}


def test_a_changed_trials_page_has_its_diff_as_text(model):
    edited = run(data=ONE, replay=run(data=ONE), parameters={"system": "<b>Be kind.</b>"})
    with serving(edited.store) as served:
        page = urlopen(f"{served.url}/traces/{edited.trials()[0].id}").read().decode()
    assert "differs at messages[0].content" in page and "+ &lt;b&gt;Be kind" in page


def test_a_copy_that_was_graded_again_can_be_replayed(model):
    copy = gw.score(run(), [replayed.is_open], name="copy", progress=False)
    assert counts(run(replay=copy)) == (6, 0, 0)


def test_bad_baselines_are_refused_before_any_call(model):
    run().export("rows.jsonl")
    model.requests.clear()
    for options, words in (
        ({"replay": "nothing"}, "no experiment `nothing`"),
        ({"replay": "rows.jsonl"}, "FILE.gradewell"),
        ({"replay": "absent.gradewell"}, "Can't read"),
        ({"replay": True}, "takes an experiment"),
        ({"offline": True}, "needs a baseline"),
        ({"replay": "latest", "offline": True, "cache": False}, "asks the judge again"),
    ):
        with pytest.raises(BadInput, match=words):
            run(**options)
    assert not model.requests and len(gw.Experiment.all()) == 1


def test_langsmiths_cache_variable_gets_a_pointer(model, capsys, monkeypatch):
    monkeypatch.setenv("LANGSMITH_TEST_CACHE", "cassettes")
    run(data=ONE)
    assert "LANGSMITH_TEST_CACHE has no effect" in (said := capsys.readouterr().err)
    assert "replay=" in said
