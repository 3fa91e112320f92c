import asyncio
import inspect
import threading
from dataclasses import astuple

import pytest
from support.provider_server import Say
from support.traced import named, path_to, transcript, trial_of

import gradewell as gw


@gw.trace(kind="tool", name="look_up")
def find(topic, *, limit=3):
    return f"about {topic}"


def test_outside_a_trial_the_function_is_unchanged():
    @gw.trace
    def count(to):
        """Counts."""
        yield from range(to)

    assert find("leave") == "about leave"
    assert list(count(3)) == [0, 1, 2]
    assert inspect.isgeneratorfunction(count) and count.__doc__ == "Counts."
    assert list(inspect.signature(find).parameters) == ["topic", "limit"]


@pytest.mark.parametrize("is_async", [False, True])
def test_calls_nest_and_keep_their_values(is_async):
    @gw.trace
    def plan(question):
        return {"notes": find("leave", limit=1)}

    @gw.trace(name="plan")
    async def aplan(question):
        await asyncio.sleep(0)
        return {"notes": find("leave", limit=1)}

    trial = trial_of(lambda inputs: (aplan if is_async else plan)(inputs["question"]))

    assert path_to(trial, "look_up") == ["plan", "look_up"]
    assert named(trial, "plan").outputs == {"notes": "about leave"}
    (call,) = transcript(trial).tool_calls
    assert (call.arguments, call.result) == ({"topic": "leave", "limit": 1}, "about leave")


def test_methods_leave_out_self():
    class Agent:
        @gw.trace
        def step(self, size, **more):
            return self.make(size)

        @gw.trace
        @classmethod
        def make(cls, size):
            return size

    trial = trial_of(lambda inputs: Agent().step(2, mode="fast"))

    assert named(trial, "step").inputs == {"size": 2, "mode": "fast"}
    assert named(trial, "make").inputs == {"size": 2}


def test_values_are_copied_when_they_pass():
    @gw.trace
    def grow(messages):
        messages[0]["content"] += "!"
        messages.append({"role": "assistant", "content": "hello"})

    def target(inputs):
        messages = [{"role": "user", "content": "hi"}]
        grow(messages)
        grow(messages)

    first, second = trial_of(target).spans[1:]

    assert [m["content"] for m in first.inputs["messages"]] == ["hi"]
    assert [m["content"] for m in second.inputs["messages"]] == ["hi!", "hello"]


def test_a_tool_error_that_the_agent_survives_is_counted():
    @gw.trace(kind="tool")
    def flaky():
        raise TimeoutError("calendar is down")

    def target(inputs):
        try:
            flaky()
        except TimeoutError:
            return find("leave")

    trial = trial_of(target)

    assert trial.error is None
    assert named(trial, "flaky").error == "TimeoutError: calendar is down"
    assert (trial.measures.tool_calls, trial.measures.tool_errors) == (2, 1)


@pytest.mark.parametrize("is_async", [False, True])
def test_a_generator_owns_its_own_calls_and_not_its_consumers(is_async):
    consume = gw.trace(name="consume")(lambda: None)

    @gw.trace(name="words")
    def words():
        yield "20 "
        find("leave")
        yield "days"
        yield "never read"

    @gw.trace(name="words")
    async def awords():
        for word in words.__wrapped__():
            yield word

    def target(inputs):
        stream = words()
        next(stream), consume(), next(stream), stream.close()

    async def atarget(inputs):
        stream = awords()
        await anext(stream), consume(), await anext(stream), await stream.aclose()

    trial = trial_of(atarget if is_async else target)

    assert path_to(trial, "look_up") == ["words", "look_up"]
    assert path_to(trial, "consume") == ["consume"]
    streamed = named(trial, "words")
    assert (streamed.outputs, streamed.error) == ({"output": "20 days"}, None)
    assert streamed.start <= streamed.first_token <= named(trial, "consume").start


def test_a_generator_still_takes_values_and_errors():
    @gw.trace
    def echo():
        try:
            yield (yield "ready")
        except KeyError:
            return "caught"

    def target(inputs):
        stream = echo()
        next(stream)
        sent = stream.send("ping")
        try:
            stream.throw(KeyError())
        except StopIteration as stop:
            return [sent, stop.value]

    assert trial_of(target).outputs == {"output": ["ping", "caught"]}


def test_values_that_cannot_be_copied_cost_nothing():
    class Hostile(dict):
        def items(self):
            raise RuntimeError("no")

    cycle = {}
    cycle["self"] = cycle
    passes = gw.trace(name="passes")(lambda value: value)

    def target(inputs):
        values = [Hostile(a=1), cycle, threading.Lock(), b"\xff", "\ud800", float("nan")]
        return all(passes(value) is value for value in values) and next(passes(iter("ab")))

    trial = trial_of(target)

    assert trial.outputs == {"output": "a"}
    assert [span.error for span in trial.spans[1:]] == [None] * 7


def ask_openai(prompt):
    import openai

    messages = [{"role": "user", "content": prompt}]
    return openai.OpenAI().chat.completions.create(model="gpt-4o", messages=messages)


def stream_openai(prompt):
    import openai

    yield from openai.OpenAI().chat.completions.create(
        model="gpt-4o",
        messages=[{"role": "user", "content": prompt}],
        stream=True,
        stream_options={"include_usage": True},
    )


def ask_anthropic(prompt):
    import anthropic

    messages = [{"role": "user", "content": prompt}]
    return anthropic.Anthropic().messages.create(
        model="claude-opus-4-6", max_tokens=99, messages=messages
    )


def ask_google(prompt):
    from google import genai

    with genai.Client() as client:
        return client.models.generate_content(model="gemini-2.5-flash", contents=prompt)


def ask_langchain(prompt):
    from langchain_anthropic import ChatAnthropic

    return ChatAnthropic(model="claude-opus-4-6").invoke(prompt)


@pytest.mark.parametrize(
    "ask", [ask_openai, stream_openai, ask_anthropic, ask_google, ask_langchain]
)
def test_a_model_call_is_read_from_its_response(provider, ask):
    counts = {"input_tokens": 900, "cached_tokens": 600, "output_tokens": 50}
    provider.script = lambda request: Say("Twenty days a year.", reasoning_tokens=30, **counts)

    def target(inputs):
        reply = gw.trace(kind="llm", name="ask")(ask)(inputs["question"])
        if inspect.isgenerator(reply):
            list(reply)
        return {}

    trial = trial_of(target)

    assert trial.error is None
    assert named(trial, "ask").model == provider.requests[0].model
    assert astuple(named(trial, "ask").usage)[:3] == (900, 50, 600)
    measures = trial.measures
    assert (measures.model_calls, measures.tokens, measures.reasoning_tokens) == (1, 950, 30)
    assert measures.cost > 0
    assert transcript(trial).messages[-1].text == "Twenty days a year."


def test_a_retriever_gives_ranked_documents():
    @gw.trace(kind="retriever")
    def search(query):
        return [
            {"text": "Ten holidays.", "source": "b.md"},
            {"text": "Twenty days.", "source": "a.md"},
        ]

    seen = transcript(trial_of(lambda inputs: search("leave")[1]["text"]))

    assert [document.source for document in seen.retrievals[0]] == ["b.md", "a.md"]
    assert seen.context == ["Ten holidays.", "Twenty days."]


@pytest.mark.parametrize("nothing", [None, [], ""])
def test_a_search_that_finds_nothing_is_still_a_search(nothing):
    search = gw.trace(kind="retriever")(lambda: nothing)

    assert transcript(trial_of(lambda inputs: search())).retrievals == [[]]


def test_misuse_names_the_fix():
    with pytest.raises(gw.BadInput, match="Did you mean `tool`"):
        gw.trace(kind="tools")
    with pytest.raises(gw.BadInput, match="options are keywords"):
        gw.trace("search")


def test_a_chunk_is_kept_as_it_was_yielded():
    @gw.trace
    def stream():
        chunk = {}
        for chunk["delta"] in ("Fif", "teen"):
            yield chunk

    trial = trial_of(lambda inputs: len(list(stream())))

    assert trial.spans[1].outputs == {"delta": "Fifteen"}
