"""Threads: reading them as one conversation, listing, grading, and making examples of them."""

import asyncio
import json
import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.production import request, send, thumb, under

import gradewell as gw
from gradewell.cli.app import run_command
from gradewell.evaluators import contains, exact_match, rubric
from gradewell.records.example import Example
from gradewell.records.period import DAY, HOUR
from gradewell.records.span import Span, Usage
from gradewell.records.span_update import SpanUpdate
from gradewell.records.trial import Measures, Status, Trial
from gradewell.wire.turns import turns_of
from gradewell.workspace.projects import scoring

TALK = [("I am 민수.", "Hello 민수."), ("주문 7번은요?", "It ships today."), ("Who am I?", "민수")]


def shop():
    return gw.Project.load("shop")


def chat(pairs):
    roles = ("user", "assistant")
    said = (zip(roles, pair, strict=False) for pair in pairs)
    return [{"role": role, "content": text} for pair in said for role, text in pair]


def shaped(style, pairs):
    """The inputs and outputs of the last of these turns, as each kind of agent traces it."""
    question, answer = pairs[-1]
    asked, so_far = chat([(question,)]), chat([*pairs[:-1], (question,)])
    return {
        "own memory": ({"question": question}, {"answer": answer}),
        "client's history": ({"messages": so_far}, {"answer": answer}),
        "checkpointer": ({"messages": asked}, {"messages": chat(pairs)}),
        "echo": ({"messages": so_far}, {"messages": chat(pairs)}),
        "window": ({"messages": so_far[-3:]}, {"output": answer}),
        "beside": ({"question": question, "chat_history": so_far[:-1]}, {"answer": answer}),
    }[style]


STYLES = ["own memory", "client's history", "checkpointer", "echo", "window", "beside"]


def conversation(thread_id, pairs=TALK, style="own memory", age=HOUR):
    """The roots of a thread, a second apart."""
    parts = [shaped(style, pairs[:number]) for number in range(1, len(pairs) + 1)]
    return [
        request(age - number, 0.0, thread_id=thread_id, inputs=inputs, outputs=outputs)
        for number, (inputs, outputs) in enumerate(parts)
    ]


def said(messages):
    return [{"role": each.role, "content": each.text} for each in messages]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(*[st.sampled_from(["yes", "네", "好的", "Again?"])] * 2), min_size=1, max_size=5
    ),
    st.sampled_from(STYLES),
)
def test_each_message_shows_once_even_if_the_words_repeat(pairs, style):
    traces = []
    for number in range(1, len(pairs) + 1):
        inputs, outputs = shaped(style, pairs[:number])
        traces.append(Trial(str(number), Example(inputs), 0, Status.DONE, outputs, Measures()))
        traces[-1].spans = [Span(str(number), str(number), None, "agent", "chain", number)]
    assert said(each for turn in turns_of(traces) for each in turn.messages) == chat(pairs)


def test_a_thread_is_exactly_its_id_and_the_list_has_its_figures(any_store):
    one, ten = conversation("chat-1", age=3 * DAY), conversation("chat-10", TALK[:2])
    late = request(10, thread_id="chat-1", question="또?", error="TimeoutError: slow")
    paid = [under(each, kind="llm", model="gpt-4o", usage=Usage(1000, 100)) for each in ten]
    unpriced = under(one[0], kind="llm", model="our-own", usage=Usage(5, 5))
    wrapped = request(2 * HOUR)  # only the graph inside names the thread
    send(*one, *ten, late, *paid, unpriced, wrapped, under(wrapped, thread_id="chat-11"), request())
    send(request(project="other", thread_id="chat-1"), thumb(paid[0], False))

    def listed(*period, **options):
        return [each.id for each in shop().threads(*period, **options)]

    assert listed() == ["chat-1", "chat-10", "chat-11"]
    assert listed(limit=1, offset=1) == listed(show="disliked") == ["chat-10"]
    assert listed("1min") == listed(None, "1d") == listed(show="errors") == ["chat-1"]
    assert listed(show="failed") == ["chat-1", "chat-10"]
    assert listed(sort="cost")[0] == "chat-10"
    assert listed("30min", sort="turns") == ["chat-1"]
    first, second, third = shop().threads()
    assert (first.turn_count, first.errors, first.cost, first.question) == (4, 1, None, TALK[0][0])
    assert (second.cost, second.tokens) == (pytest.approx(0.007), 2200)
    assert [each.failed for each in (first, second, third)] == [True, True, False]
    assert said(shop().thread("chat-10").messages) == chat(TALK[:2])
    with pytest.raises(gw.GradewellError, match="no thread `chat`"):
        shop().thread("chat")


def test_a_question_that_crashed_shows_once_and_untraced_turns_come_first():
    crashed = request(
        50, thread_id="a", inputs={"messages": chat([*TALK[:1], ("Hm?",)])}, error="E"
    )
    again = chat([*TALK[:1], ("Hm?",), ("Hello?",)])
    send(crashed, request(40, thread_id="a", inputs={"messages": again}))
    thread = shop().thread("a")
    assert [turn.question for turn in thread.turns] == ["Hm?", "Hello?"]
    assert said(thread.messages) == [*again, {"role": "assistant", "content": "15일"}]


def test_a_thread_is_graded_whole_once_idle_and_again_if_it_goes_on(any_store):
    seen = []

    def knows_the_name(transcript):
        seen.append(said(transcript.messages))
        return transcript.messages[-1].text == "민수"

    def no_shipping(outputs):
        return "ships" not in str(outputs["messages"][-1])

    def grade(**options):
        return shop().score([knows_the_name, no_shipping], threads=True, progress=False, **options)

    def means():
        return {key: (each.mean, each.graded) for key, each in shop().report().scores.items()}

    *early, last = conversation("a", style="checkpointer")
    send(*early, *conversation("active", style="checkpointer", age=60))
    assert (grade().active, seen) == (1, [chat(TALK[:2])])
    assert grade().graded == 0
    assert means() == {"knows_the_name (thread)": (0, 1), "no_shipping (thread)": (0, 1)}

    send(last)
    assert (grade().graded, seen[1:]) == (1, [chat(TALK)])
    assert means() == {"knows_the_name (thread)": (1, 1), "no_shipping (thread)": (0, 1)}
    assert "turn 2 failed" in shop().thread("a").scores["no_shipping (thread)"].comment
    assert [each.id for each in shop().threads(show="failed")] == ["a"]

    send(*conversation("a", [("A late trace.", "Fine.")], "checkpointer", 2 * HOUR))
    assert grade(idle="30s").graded == 2
    assert shop().score([knows_the_name], progress=False).graded == 7
    assert means()["knows_the_name (thread)"] == (1, 2)


def test_a_judge_reads_the_conversation_in_one_call(provider):
    send(*conversation("a", style="echo"), *conversation("long", [("q", "a")] * 201))
    solved = rubric("Was the user helped?", "pass_fail", judge="openai:gpt-4o-mini")
    grading = shop().score([solved], threads=True, progress=False)

    [asked] = provider.requests
    assert [asked.user.count(text) for text in ("I am 민수.", "It ships today.")] == [1, 1]
    assert shop().thread("a").scores["rubric (thread)"].value is True
    assert (grading.graded, grading.ungraded) == (1, 1)
    assert "up to 200 turns" in grading.first_error


async def test_following_waits_until_a_thread_is_idle(monkeypatch):
    monkeypatch.setattr(scoring, "POLL_SECONDS", 0.01)
    grading, lengths = scoring.Grading(), []

    def length(transcript):
        lengths.append(len(transcript.messages))
        return True

    async def until(graded):
        async with asyncio.timeout(60):
            while grading.graded < graded and not following.done():
                await asyncio.sleep(0.01)

    unfinished = request(5, None, thread_id="a")
    send(*conversation("a", age=20), unfinished, *conversation("b", TALK[:1]))
    options = {"threads": True, "idle": 0.2, "follow": True, "grading": grading}
    following = asyncio.create_task(shop().ascore([length], **options))
    await until(1)
    ended = time.time()
    send(SpanUpdate(unfinished.id, True, end=ended, outputs={"answer": "Done."}))
    await until(2)
    following.cancel()
    await asyncio.gather(following, return_exceptions=True)
    assert lengths == [2, 8]
    assert time.time() >= ended + 0.2


def stateless(messages):
    return "민수" if any("I am 민수" in each["content"] for each in messages) else "A stranger."


def remembering():
    memory = {}

    def bot(question, session_id):
        assert session_id != "chat-1"
        memory.setdefault(session_id, []).append({"content": question})
        return stateless(memory[session_id])

    return bot


@pytest.mark.parametrize("style", ["own memory", "client's history", "checkpointer"])
def test_an_example_runs_with_its_history(style):
    roots = conversation("chat-1", style=style)
    for each in roots if style == "own memory" else ():
        each.inputs["session_id"] = "chat-1"
    send(*roots, *conversation("chat-10", [("I am Ann.", "Hi.")], style))
    target = remembering() if style == "own memory" else stateless

    for dataset in (
        shop().add_to_dataset("turn", roots[2].id),
        shop().add_threads_to_dataset("whole", "chat-1"),
    ):
        [example] = dataset
        stored = json.dumps([example.inputs, example.metadata], ensure_ascii=False)
        assert [stored.count(text) for text in (*TALK[0], *TALK[1], "Ann")] == [1, 1, 1, 1, 0]
        assert example.outputs == {"answer": "민수"}
        [trial] = gw.evaluate(target, dataset, [exact_match()], progress=False)
        assert trial.scores["exact_match"].value is True, trial.error


def test_a_thread_becomes_a_scenario_for_a_simulated_user():
    send(*conversation("chat-1", style="checkpointer"))
    dataset = shop().add_threads_to_dataset("users", "chat-1", scenario=True)

    def user(scenario, messages):
        assert all(question in scenario for question, _ in TALK)
        assert "ships" not in scenario
        return "Who am I?" if len(messages) == 2 else None

    [trial] = gw.evaluate(stateless, dataset, [contains("민수")], user=user, progress=False)
    assert [each["inputs"]["question"] for each in trial.outputs["user_turns"]] == [
        "I am 민수.",
        "Who am I?",
    ]


def test_a_reference_goes_where_its_neighbours_have_theirs():
    crashed = request(error="E")
    send(
        request(outputs={"reply": "x"}), crashed, other := request(outputs={"output": "y"}, age=99)
    )
    gw.Dataset.save([Example({"question": "q"}, {"expected": "a"})], name="golden")

    shop().add_to_dataset("golden", other.id)
    golden = shop().add_to_dataset("golden", crashed.id, outputs="15일")
    assert [each.outputs for each in golden] == [{"expected": x} for x in ("a", "y", "15일")]
    [new] = shop().add_to_dataset("new", crashed.id, outputs="15일")
    assert new.outputs == {"reply": "15일"}


@pytest.mark.parametrize("resumed", [None, "Command(resume='yes')", {"resume": 1, "goto": []}])
@pytest.mark.parametrize("error", [None, "KeyError: 'x'"])
def test_a_resumed_graph_has_the_question_of_its_state(resumed, error):
    root, state = (
        request(inputs={"input": resumed}, error=error),
        {"topic": "환불", "answer": "old"},
    )
    bare = request(inputs={"input": None})
    send(root, bare, under(root, inputs=state, metadata={"langgraph_step": 2}))
    assert shop().trace(root.id).inputs == {"topic": "환불"}
    assert shop().trace(bare.id).inputs == {}


def test_the_commands(capsys, monkeypatch):
    def run(*arguments):
        code = run_command(arguments)
        return code, "".join(capsys.readouterr())

    def interrupt(seconds, sleep=time.sleep):
        if threading.current_thread() is threading.main_thread():  # as Ctrl-C does
            raise KeyboardInterrupt
        sleep(seconds)

    assert "Name the evaluators" in run("score", "shop", "--follow")[1]
    with monkeypatch.context() as patched:
        patched.setattr(time, "sleep", interrupt)
        code, text = run("score", "shop", "--follow", "-e", "contains('민수')")
    assert code == 0
    assert "`shop` has no trace yet. Waiting" in text

    send(*conversation("chat-1"))
    assert "Graded 1 thread" in run("score", "shop", "--threads", "-e", "contains('민수')")[1]
    assert "not a length of time" in run("score", "shop", "--idle", "5m", "-e", "relevance")[1]
    [listed] = json.loads(run("threads", "shop", "--json")[1])["threads"]
    assert (listed["id"], listed["turn_count"], listed["failed"]) == ("chat-1", 3, True)
    send(*conversation("chat-2"))
    assert "--limit shows more" in run("threads", "shop", "--limit", "1")[1]
    assert "--limit shows more" not in run("threads", "shop", "--limit", "2")[1]
    text = run("threads", "shop", "chat-1")[1]
    assert "turn 2 failed" in text
    assert text.count("I am 민수.") == 1
    assert run("dataset", "add", "talks", "--thread", "chat-1")[0] == 0
    assert [each.inputs for each in gw.Dataset.load("talks")] == [{"turns": [q for q, _ in TALK]}]
