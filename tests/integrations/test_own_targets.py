import importlib
import sys

import pytest
from support.commands import gradewell, write
from support.traced import transcript, trial_of, trials_of

import gradewell as gw

SHOP = """
import os, threading
import gradewell as gw

@gw.trace(kind="tool")
def look_up(text):
    return text

class Shop(gw.Target):
    def __init__(self, greeting="Hi"):
        self.greeting, self.lock = greeting, threading.Lock()

    def with_parameters(self, parameters):
        return Shop(**parameters)

    def call(self, inputs, conversation):
        with self.lock:
            return {"answer": f"{self.greeting} {look_up(inputs['question'])}", "pid": os.getpid()}

shop = Shop("Hello")
"""


@pytest.fixture
def shop(monkeypatch, project):
    monkeypatch.syspath_prepend(project)
    write("own_shop.py", SHOP)
    write("cases.csv", "question,answer\nKim,Hello Kim\n")
    yield importlib.import_module("own_shop")
    del sys.modules["own_shop"]


class Plain(gw.Target):
    def call(self, inputs, conversation):
        return inputs["question"]


class Async(gw.Target):
    async def call(self, inputs, conversation):
        return await conversation.in_thread(lambda: inputs["question"])


class Streaming(gw.Target):
    def call(self, inputs, conversation):
        yield from inputs["question"]


class AsyncStreaming(gw.Target):
    async def call(self, inputs, conversation):
        for letter in inputs["question"]:
            yield letter


@pytest.mark.parametrize("kind", [Plain, Async, Streaming, AsyncStreaming])
def test_call_is_any_sort_of_function(kind):
    trial = trial_of(kind(), {"question": "연차?"})

    assert (trial.outputs, trial.spans[0].name) == ({"output": "연차?"}, kind.__name__)
    assert (trial.measures.first_token is not None) == ("Streaming" in kind.__name__)


def test_each_conversation_has_its_own_memory_and_the_target_is_closed_once():
    class Counter(gw.Target):
        closed = 0

        async def call(self, inputs, conversation):
            conversation.memory = (conversation.memory or "") + inputs["question"]
            return f"{conversation.memory} {len(conversation.history)}"

        async def aclose(self):
            self.closed += 1

    target = Counter()

    trials = trials_of(target, {"turns": ["a", "b"]}, {"turns": ["c", "d", "e"]})

    assert [trial.outputs["output"] for trial in trials] == ["ab 3", "cde 5"]
    assert target.closed == 1


def test_it_can_wait_for_a_person():
    class Careful(gw.Target):
        can_pause = True

        def call(self, inputs, conversation):
            if not conversation.replies:
                raise gw.Paused("Pay?")
            return conversation.replies.pop(0)

    answered, left = trials_of(Careful(), {"q": "a", "replies": ["yes"]}, {"q": "b"})

    assert (answered.outputs, left.status.name) == ({"output": "yes"}, "PAUSED")


class Picky(Plain):
    def check(self, inputs):
        raise gw.BadInput("It needs an `order`.")

    def with_parameters(self, parameters):
        self.parameters = parameters


@pytest.mark.parametrize(
    ("target", "parameters", "words"),
    [
        (Picky(), {}, "It needs an `order`"),
        (Plain(), {"model": "small"}, "`Plain` takes no parameters"),
        (Picky(), {"model": "small"}, "must return a new target"),
        (gw.Target, {}, "abstract method"),
        (object(), {}, "gw.Target"),
    ],
)
def test_a_mistake_is_named_before_the_run(target, parameters, words):
    with pytest.raises(gw.BadInput, match=words):
        trial_of(target, parameters=parameters)
    assert gw.Experiment.all() == []


def test_a_misspelt_parameter_is_named(shop):
    with pytest.raises(gw.BadInput, match="greting"):
        trial_of(shop.shop, parameters={"greting": "Yo"})


def test_the_command_takes_an_instance_or_a_class_with_settings(shop):
    for target, *options in (["shop"], ["Shop", "--set", "greeting=Hello"]):
        arguments = "cases.csv", f"own_shop.py:{target}", "-e", "exact_match", "--json", *options
        result = gradewell("run", *arguments)

        assert result.json["scores"]["exact_match"]["mean"] == 1


def test_one_that_cannot_be_pickled_runs_in_a_worker(shop):
    here, there = trial_of(shop.shop), trial_of(shop.shop, workers=1, parameters={"greeting": "Yo"})

    assert there.outputs["answer"] == "Yo How much leave?"
    assert there.outputs["pid"] != here.outputs["pid"]
    assert [call.name for call in transcript(there).tool_calls] == ["look_up"]


def test_resuming_notices_that_it_changed(shop):
    first = gw.evaluate(shop.Shop("Hi"), "cases.csv", summary=False)

    gw.evaluate(shop.Shop("Hi"), experiment=first.name, summary=False)
    with pytest.raises(gw.BadInput, match="changed"):
        gw.evaluate(shop.Shop("Yo"), experiment=first.name, summary=False)
