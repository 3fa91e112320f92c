"""An agent's trace says the same, whether the SDK sent it or gradewell recorded it."""

from dataclasses import asdict, replace

import pytest
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.retrievers import BaseRetriever
from langchain_core.tools import tool

import gradewell as gw
from gradewell.wire.transcript import transcript_of


class Handbook(BaseRetriever):
    def _get_relevant_documents(self, query, *, run_manager):
        return [Document("연차는 15일입니다.", metadata={"source": "leave.md"})]


@tool
def search(query: str) -> str:
    """Search the handbook."""
    return Handbook().invoke(query)[0].page_content


@tool
def faq(query: str) -> str:
    """Look in the FAQ."""
    return "Nothing there."


class Scripted(BaseChatModel):
    _llm_type = "scripted"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **options):
        calls = [
            {"name": name, "args": {"query": "연차"}, "id": name} for name in ("faq", "search")
        ]
        is_first = len(messages) == 1
        usage = {"input_tokens": 900, "output_tokens": 50, "total_tokens": 950}
        message = AIMessage(
            "" if is_first else "15일",
            tool_calls=calls if is_first else [],
            usage_metadata=usage | {"input_token_details": {"cache_read": 400}},
            response_metadata={"model_name": "gpt-4o-2024-08-06", "model_provider": "openai"},
        )
        return ChatResult(generations=[ChatGeneration(message=message)])


AGENT = create_agent(Scripted(), [faq, search])


def last_message(inputs):
    return {"answer": whole_state(inputs)["messages"][-1].content}


def whole_state(inputs):
    return AGENT.invoke({"messages": [{"role": "user", "content": inputs["question"]}]})


@pytest.mark.parametrize("target", [last_message, whole_state])
def test_transcript_tokens_and_cost(client, target):
    dataset = gw.Dataset.save([{"inputs": {"question": "연차는?"}}], name="one")
    [ours] = gw.evaluate(target, data=dataset, progress=False).trials()
    [theirs] = gw.Experiment.load(client.evaluate(target, data="one").experiment_name).trials()
    said = [transcript_of(trial.inputs, trial.outputs, trial.spans) for trial in (ours, theirs)]
    said[0].untraced = []  # only a run in this process knows the code
    assert asdict(said[1]) == asdict(said[0])
    assert [(call.name, call.step, call.ran) for call in said[1].tool_calls] == [
        ("faq", 0, True),
        ("search", 0, True),
    ]
    assert said[1].retrievals[0][0].source == "leave.md"
    assert replace(theirs.measures, latency=0) == replace(ours.measures, latency=0)
    assert (theirs.measures.cached_tokens, theirs.measures.model_calls) == (800, 2)
    assert theirs.measures.cost > 0
