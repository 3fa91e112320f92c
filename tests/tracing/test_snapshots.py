import copy
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, ToolMessage

from gradewell.records.values import dumps, plain
from gradewell.tracing.snapshots import Snapshots


@dataclass
class Box:
    held: object


TEXTS = st.text(st.characters(), max_size=4) | st.sampled_from(["연차 " * 600, "\ud83d" * 1001])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS | st.binary() | st.dates(),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.tuples(inner)
        | st.dictionaries(TEXTS | st.integers(), inner, max_size=3)
        | st.builds(Box, inner)
        | inner.map(lambda held: ToolMessage("", tool_call_id="1", artifact=held, more=held))
    ),
    max_leaves=8,
)


@given(VALUES)
def test_a_copy_is_what_the_store_would_give_back(value):
    snapshots = Snapshots()

    assert dumps(snapshots.copy(value)) == dumps(snapshots.copy(value)) == dumps(plain(value))


@pytest.mark.parametrize(
    "change",
    [
        lambda message: setattr(message, "name", "kim"),
        lambda message: setattr(message, "extra", 1),
        lambda message: message.content[0].update(text="changed"),
        lambda message: message.tool_calls[0]["args"]["to"].append("lee"),
        lambda message: message.response_metadata.update(scores=np.arange(3)),
    ],
)
@pytest.mark.parametrize("other", [{"role": "user"}, AIMessage("Bye")])
def test_a_later_change_shows_only_in_later_copies(change, other):
    call = {"name": "send", "args": {"to": ["kim"]}, "id": "1"}
    history = [AIMessage([{"type": "text", "text": "Hi"}], tool_calls=[call]), other]
    snapshots, before = Snapshots(), plain(copy.deepcopy(history))

    first = snapshots.copy(history)
    change(history[0])
    second, third = snapshots.copy(history), snapshots.copy(history)

    assert first == before
    assert second == plain(history) != before
    assert second[0] is third[0] and first[1] is second[1]


def test_an_image_that_is_encoded_anew_for_each_call_is_held_once():
    snapshots, size = Snapshots(), 200_000
    tracemalloc.start()
    copies = [snapshots.copy([{"role": "user", "content": "A" * size}]) for _ in range(30)]
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()

    assert copies[-1] == [{"role": "user", "content": "A" * size}]
    assert held < 2 * size


def test_equal_values_of_other_types_stay_apart():
    snapshots, setting = Snapshots(), {"type": "volume"}

    copies = [setting.update(level=level) or snapshots.copy([setting]) for level in (1, True, 1.0)]

    assert [type(each[0]["level"]) for each in copies] == [int, bool, float]


def test_a_cycle_is_named():
    history = [{"role": "user"}]
    history[0] |= {"left": history, "right": history}

    assert Snapshots().copy(history) == [{"role": "user", "left": "<cycle>", "right": "<cycle>"}]
