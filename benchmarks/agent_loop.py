"""A workload: a LangGraph agent that makes ten tool calls and ends with 95 KB of history.

The model is scripted. Each example gets other text, drawn from the handbook starter's sentences.
This file does not import gradewell, so that the peers can run it too.
"""

import base64
import random
import re
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

ROUNDS = 10
RESULT_CHARACTERS = 9_500
IMAGE_BYTES = 375_000  # 500 KB in base64

_DOCUMENTS = Path(__file__).resolve().parents[1] / "src/gradewell/starters/handbook/documents"
_SENTENCES = [
    sentence
    for file in sorted(_DOCUMENTS.glob("*.md"))
    for sentence in re.split(r"(?<=\.)\s+", file.read_text(encoding="utf-8"))
]


@tool
async def search(query: str) -> str:
    """Search the handbook."""
    return " ".join(random.Random(query).choices(_SENTENCES, k=120))[:RESULT_CHARACTERS]


class ScriptedModel(BaseChatModel):
    model_name: str = "gpt-4o-mini"

    @property
    def _llm_type(self):
        return "scripted"

    def _generate(self, messages, *_, **__):
        question, done = messages[0].text, len(messages) // 2
        call = {"name": "search", "args": {"query": f"{question} {done}"}, "id": f"call_{done}"}
        tokens = {"input_tokens": 20 + 2_400 * done, "output_tokens": 20}
        reply = AIMessage(
            "" if done < ROUNDS else f"Here is the answer to: {question}",
            tool_calls=[call] if done < ROUNDS else [],
            usage_metadata=tokens | {"total_tokens": sum(tokens.values())},
            response_metadata={"model_name": self.model_name},
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])

    async def _agenerate(self, messages, *_, **__):
        return self._generate(messages)


model = ScriptedModel()


async def think(state):
    return {"messages": [await model.ainvoke(state["messages"])]}


async def route(state):
    return tools_condition(state)


graph = (
    StateGraph(MessagesState)
    .add_node(think)
    .add_node("tools", ToolNode([search]))
    .add_edge(START, "think")
    .add_conditional_edges("think", route)
    .add_edge("tools", "think")
    .compile()
)


def examples(count, image=False):
    """With `image`, each question comes with a picture of its own, which can't be compressed."""
    for number in range(count):
        content = f"What does policy {number} say?"
        if image:
            data = base64.b64encode(random.Random(number).randbytes(IMAGE_BYTES)).decode()
            picture = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}
            content = [{"type": "text", "text": content}, picture]
        yield {"inputs": {"messages": [{"role": "user", "content": content}]}}
