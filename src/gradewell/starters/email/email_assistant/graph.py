"""A triage node, and a response agent for the e-mails that need a reply."""

import json
from typing import Literal, cast

from langchain.agents import create_agent
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from .settings import chat_model, prompt
from .tools import TOOLS

Decision = Literal["respond", "notify", "ignore"]


class Triage(BaseModel):
    """What to do with an e-mail."""

    reason: str = Field(description="One short sentence.")
    decision: Decision


class Incoming(TypedDict):
    email_input: dict[str, str]
    """`author`, `to`, `subject` and `email_thread`."""


class State(MessagesState, Incoming):
    classification_decision: Decision


model = chat_model()
triage_model = model.with_structured_output(Triage, method="json_schema")
triage_prompt = SystemMessage(prompt("triage.txt"))
response_agent = create_agent(model, TOOLS, system_prompt=prompt("respond.txt"))
# Ten model calls. By default, a model that loops is called thousands of times.
response_agent = response_agent.with_config(recursion_limit=20)


def as_message(email_input: dict[str, str]) -> HumanMessage:
    # As JSON, nothing in the body can pass for a header or for the end of the e-mail.
    return HumanMessage(json.dumps(email_input, ensure_ascii=False, indent=1))


def triage_router(state: Incoming) -> Command[Literal["response_agent", "__end__"]]:
    email = as_message(state["email_input"])
    decision = cast(Triage, triage_model.invoke([triage_prompt, email])).decision
    update = {"classification_decision": decision}
    if decision == "respond":
        return Command(update={**update, "messages": [email]}, goto="response_agent")
    return Command(update=update, goto="__end__")


graph = StateGraph(State, input_schema=Incoming)
graph.add_node("triage_router", triage_router)
graph.add_node("response_agent", response_agent)
graph.add_edge(START, "triage_router")
assistant = graph.compile()
