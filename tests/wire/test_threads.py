"""In a conversation that the agent remembers, only the latest turn is counted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.traced import root

from gradewell.analysis.measures import measure
from gradewell.wire.transcript import transcript_of


def turn(question, number):
    about = {"type": "ai", "response_metadata": {"model_name": "gpt-4o"}}
    about["usage_metadata"] = {"input_tokens": 100 + number, "output_tokens": 10}
    call = {"name": "search", "args": {"page": number}, "id": f"call {number}"}
    return [
        {"type": "human", "content": question},
        about | {"content": "", "tool_calls": [call]},
        {"type": "tool", "content": "Found.", "tool_call_id": call["id"]},
        about | {"content": "Done."},
    ]


@pytest.mark.parametrize("sent", ["question", "message", "history"])
@given(questions=st.lists(st.sampled_from(["네", "More?", "好"]), min_size=1, max_size=6))
def test_the_state_holds_earlier_turns(sent, questions):
    state = [message for number, asked in enumerate(questions) for message in turn(asked, number)]
    top, last = root(), len(questions) - 1
    top.outputs = {"messages": state}
    top.inputs = {
        "question": {"question": questions[-1]},
        "message": {"messages": [["user", questions[-1]]]},
        "history": {"messages": state[:-3]},
    }[sent]

    seen, spent = transcript_of(top.inputs, top.outputs, [top]), measure([top])

    assert [call.arguments for call in seen.tool_calls] == [{"page": last}]
    assert len(seen.messages) == len(state)
    assert (spent.model_calls, spent.tool_calls, spent.input_tokens) == (2, 1, 2 * (100 + last))
