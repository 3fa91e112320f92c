"""A function or an LLM plays an example's `scenario`."""

import asyncio
import subprocess
import sys
import time

import pytest
from support.commands import gradewell, write
from support.examples import echo, run
from support.provider_server import Fail, in_turn

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.evaluators import exact_match

SCENARIO = "You want a refund of order 17."
REFUND = [{"inputs": {"scenario": SCENARIO}}]
MODEL = "openai:gpt-4o"


def clerk(inputs):
    assert SCENARIO not in str(inputs)
    return {"answer": "Done." if "17" in inputs["question"] else "Which order?"}


def customer(scenario, messages):
    if not messages:
        return "A refund."
    if messages[-1]["content"] == "Which order?":
        return {"question": f"Order {scenario[-3:]}", "answer": "Done."}
    return None


async def async_customer(scenario, messages):
    await asyncio.sleep(0)
    return customer(scenario, messages)


def says(message, done=False):
    return {"message": message, "done": done}


def asked(trial):
    return [turn["inputs"]["question"] for turn in trial.outputs["user_turns"]]


@pytest.mark.parametrize("user", [customer, async_customer])
def test_a_conversation_can_be_graded_again_without_its_user(user):
    heard = []

    def hears(inputs, transcript):
        heard.append((inputs["scenario"], [message.text for message in transcript.messages]))
        return True

    experiment = run(clerk, REFUND, [exact_match(), hears], user=user)
    [live] = experiment.trials()
    assert live.scores["exact_match (turn 2)"].value is live.scores["exact_match"].value is True
    assert heard[-1] == (SCENARIO, ["A refund.", "Which order?", "Order 17.", "Done."])
    [again] = gw.score(experiment, [exact_match(), hears], progress=False).trials()
    assert repr(again.scores) == repr(live.scores)
    assert heard[3:] == heard[:3]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"turns": ["a", "b"]}, ["a", "b", "c"]),
        ({"turns": "", "question": "a"}, ["a", "c"]),
        ({"query": "a"}, ["a", "c"]),
        ({"messages": [{"role": "user", "content": "a"}]}, ["a", "c"]),
        ({"turns": []}, ["c"]),
    ],
)
def test_the_user_takes_over_after_the_opening_and_other_inputs_go_along(inputs, expected):
    got = []

    def agent(inputs):
        got.append(inputs)
        return inputs.get("query") or inputs["question"]

    def user(scenario, messages):
        return None if messages and messages[-1]["content"] == "c" else "c"

    data = [{"inputs": inputs | {"시나리오": "비밀", "shop": 3}}]
    [trial] = run(agent, data, user=user).trials()
    assert [each["output"] for each in trial.outputs["turns"]] == expected
    assert [each["content"] for each in got[-1]["messages"][::2]] == expected
    assert {each["shop"] for each in got} == {3}
    assert "비밀" not in str(got)


def test_the_scenario_may_be_metadata_and_an_example_without_one_runs_as_usual():
    data = [
        {"inputs": {"question": "A refund."}, "metadata": {"scenario": SCENARIO}},
        {"inputs": {"question": "17", "scenario": ""}},
    ]
    played, single = run(clerk, data, user=customer).trials()
    assert asked(played) == ["A refund.", "Order 17."]
    assert single.outputs == {"answer": "Done."}


@pytest.mark.parametrize(
    "outputs",
    [
        {"answer": "<think>SECRET</think>Hello", "tool_calls": [{"name": "SECRET"}]},
        {"greeting": "Hello", "steps": [{"tool": "SECRET"}], "log": {"result": "SECRET"}},
        {
            "messages": [
                {"role": "assistant", "tool_calls": [{"id": "1", "name": "SECRET", "args": {}}]},
                {"role": "tool", "tool_call_id": "1", "content": "SECRET"},
                {"role": "assistant", "content": "Hello"},
            ]
        },
    ],
)
def test_the_user_sees_no_reference_tool_call_or_reasoning(provider, outputs):
    provider.script = in_turn(says("Hi"), says("", done=True))
    data = [{"inputs": {"scenario": SCENARIO}, "outputs": {"answer": "SECRET"}}]
    run(lambda question: outputs, data, user=MODEL)
    assert "\nHello\n" in provider.requests[1].user
    assert "SECRET" not in provider.requests[1].text


def test_a_users_time_and_calls_are_not_the_targets(provider):
    import openai

    client = openai.OpenAI()

    def slow(scenario, messages):
        gw.trace(kind="tool")(time.sleep)(0.3)
        client.chat.completions.create(model="gpt-4o", messages=[{"role": "user", "content": "?"}])
        return None if len(messages) == 4 else "Hello"

    experiment = run(echo, REFUND, user=slow, timeout=60)
    [trial] = experiment.trials()
    assert (trial.error, trial.measures.steps, trial.measures.cost) == (None, 0, None)
    assert trial.measures.latency < 0.6
    assert experiment.summary().user_usage.input_tokens == 300


def test_the_limit_on_turns_ends_a_conversation_after_the_agents_reply():
    experiment = run(echo, REFUND, user=lambda scenario, messages: "More.", max_turns=3)
    assert len(experiment.trials()[0].outputs["turns"]) == 3
    assert (experiment.summary().out_of_turns, experiment.summary().complete) == (1, True)
    assert run(clerk, REFUND, user=customer, max_turns=2).summary().out_of_turns == 0


def test_a_comparison_says_that_the_users_differ():
    first, same, other = (
        run(clerk, REFUND, [exact_match()], user=user)
        for user in (customer, customer, async_customer)
    )
    notes = [str(each.notes) for each in gw.compare(first, same, other).candidates]
    assert ["simulated users differ" in each for each in notes] == [False, True]


def test_the_terminal_shows_the_conversation(capsys):
    experiment = run(clerk, REFUND, user=customer)
    run_command(["show", experiment.name, "--example", experiment.trials()[0].example_id])
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("user: A refund.", "agent: Which order?", "scenario"))
    assert "user_turns" not in shown


async def hangs(scenario, messages):
    await asyncio.sleep(60)


@pytest.mark.parametrize(
    ("user", "timeout", "reason"),
    [
        (lambda scenario, messages: messages[0], 60, "IndexError"),
        (lambda scenario, messages: " ", 60, "It gave ' '"),
        (lambda scenario, messages: "" if messages else "Hi", 60, "It gave ''"),
        (lambda scenario, messages: False, 60, "It gave False"),
        (lambda scenario, messages: None, 60, "It gave None"),
        (hangs, 0.1, "No result after 0.1 s"),
    ],
)
def test_an_empty_or_broken_user_leaves_the_trial_missing(user, timeout, reason):
    [trial] = run(echo, REFUND, user=user, timeout=timeout).trials()
    assert (str(trial.status), trial.error_kind) == ("missing", "simulated user")
    assert reason in trial.error


@pytest.mark.parametrize("reply", ["", says(""), says("", done=True), '{"message": "cut'])
def test_so_does_an_empty_or_broken_model_and_it_is_still_paid_for(provider, reply):
    provider.script = lambda request: reply
    experiment = run(echo, REFUND, user=MODEL)
    assert "The simulated user `openai:gpt-4o` gave no reply" in experiment.trials()[0].error
    summary = experiment.summary()
    assert (summary.missing, summary.errors) == (1, 0)
    assert summary.user_usage.input_tokens == 100 * len(provider.requests)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"user": lambda scenario: None}, "function `.scenario, messages.`"),
        ({"user": ["a", "b"]}, "`user` is PROVIDER:MODEL"),
        ({"user": "gpt-4o"}, "`user` is PROVIDER:MODEL"),
        ({"user": MODEL}, "OPENAI_API_KEY"),
        ({"user": customer, "max_turns": 201}, "`max_turns` must be"),
        ({"max_turns": 5}, "limits the simulated user's turns"),
        ({"user": customer, "data": 2}, "No example has a `scenario`"),
    ],
)
def test_what_cannot_work_is_refused_and_leaves_no_experiment(options, words):
    with pytest.raises(gw.BadInput, match=words):
        run(echo, **{"data": REFUND} | options)
    assert not gw.Experiment.all()


def test_a_refused_key_stops_the_run_and_blames_the_user(provider):
    provider.script = lambda request: Fail(401)
    with pytest.raises(gw.BadInput, match=r"^The simulated user"):
        run(echo, REFUND, user=MODEL)


@pytest.mark.parametrize(
    ("replies", "expected"),
    [
        ([says("Yes.", True), says("", True)], ["Yes."]),
        ([says("Yes.", True), says("Yes.", True)], ["Yes.", "Yes."]),
        ([says("Cancel it.", True), says("Yes.", True)], ["Cancel it.", "Yes."]),
        ([says("Yes.", True), says("Visa."), says("Bye.", True), says("", True)], None),
        (["Plain words.", says("", True)], ["Plain words."]),
    ],
)
def test_the_agent_gets_its_turn_although_the_model_hangs_up(provider, replies, expected):
    provider.script = in_turn(*replies)
    [trial] = run(echo, REFUND, user=MODEL).trials()
    assert asked(trial) == (expected or ["Yes.", "Visa.", "Bye."])


@pytest.mark.parametrize(
    ("scenario", "ending"),
    [
        ("주문 17번을 환불받고 싶다.", "agent, in Korean."),
        ("你想取消订单17。", "agent, in Chinese."),
        ("You are 김민준, and you want a refund of <b>order 17</b>.", "agent."),
    ],
)
def test_the_prompt_starts_the_same_and_names_the_language(provider, scenario, ending):
    run(echo, [*REFUND, {"inputs": {"scenario": scenario}}], user=MODEL, max_concurrency=1)
    assert len({request.system for request in provider.requests}) == 1
    assert provider.requests[-1].user.endswith(ending)


@pytest.mark.parametrize("model", [MODEL, "anthropic:claude-haiku-4-5", "google:gemini-2.5-flash"])
def test_its_cost_is_apart_and_no_repetition_is_cached(provider, model, capsys):
    experiment = gw.evaluate(echo, REFUND, user=model, num_repetitions=2)
    summary = experiment.summary()
    assert (summary.efficiency.input_tokens, summary.efficiency.model_calls) == (0, 0)
    assert (summary.user_usage.input_tokens, len(provider.requests)) == (400, 4)
    assert summary.user_usage.cost > 0
    assert "user usage" in capsys.readouterr().err


def test_its_cost_counts_towards_the_limit(provider):
    options = {"user": MODEL, "num_repetitions": 5, "max_concurrency": 1}
    assert run(echo, REFUND, max_cost=0.001, **options).summary().missing >= 3


def test_replay_covers_its_calls(provider):
    first = run(echo, REFUND, user=MODEL)
    again = run(echo, REFUND, user=MODEL, replay=first, offline=True)
    assert (asked(again.trials()[0]), len(provider.requests)) == (["Scripted."] * 2, 2)
    assert again.summary().user_usage == gw.Usage(200, 40, cost=0)
    changed = run(lambda question: "Other", REFUND, user=MODEL, replay=first, offline=True)
    assert (changed.trials()[0].error_kind, len(provider.requests)) == ("offline", 2)


def test_a_test_may_hold_a_conversation(provider):
    write(
        "test_shop.py",
        """
        import pytest
        from gradewell.evaluators import no_leak

        def clerk(question):
            return "Call 010-2345-6789."

        @pytest.mark.gradewell
        @pytest.mark.parametrize("user", ["openai:gpt-4o", lambda scenario, messages: ""])
        def test_refund(trial, user):
            outputs = trial.converse(clerk, "You want a refund.", user=user)
            assert len(outputs["turns"]) == 2
            assert not trial.score(no_leak())
        """,
    )
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], capture_output=True, text=True)
    assert "1 failed, 1 passed" in ran.stdout, ran.stdout
    summary = gw.Experiment.load("latest").summary()
    assert (summary.missing, summary.errors, summary.user_usage.input_tokens) == (1, 0, 200)
    assert summary.efficiency.model_calls == 0


class InHouse(gw.JudgeBackend):
    async def send(self, request):
        return gw.JudgeReply(says("Hi", done=True), gw.Usage(30, 5, cost=0.25))


def test_a_backend_with_no_http_call_is_counted_too():
    assert run(echo, REFUND, user=InHouse()).summary().user_usage == gw.Usage(60, 10, cost=0.5)


def test_a_user_reaches_workers_and_is_found_again_on_resume(project):
    write("orders.csv", "scenario\nwish.txt\n")
    write(
        "refund_shop.py",
        """
        from pathlib import Path

        def clerk(question):
            return question.upper()

        def customer(scenario, messages):
            return Path(scenario).read_text()
        """,
    )
    user = "--user", "refund_shop.py:customer", "--max-turns", 2
    gradewell("run", "orders.csv", "refund_shop.py:clerk", *user, "--name", "refunds")
    assert "wish.txt" in gw.Experiment.load("refunds").trials()[0].error
    with pytest.raises(gw.BadInput, match="`user` has changed"):
        run("refund_shop.py:clerk", None, experiment="refunds")
    (project / "wish.txt").write_text("a refund")
    gradewell("resume", "refunds", "--workers", 1)
    [trial] = gw.Experiment.load("refunds").trials()
    assert trial.outputs["turns"] == [{"output": "A REFUND"}] * 2
