"""Code that is written for LangSmith, with LangSmith's upload off."""

import asyncio

import langsmith
import pytest
from langchain_core.runnables import RunnableLambda
from langsmith import trace, traceable
from langsmith.wrappers import wrap_openai
from support.agents import QUESTION, chat_completions, weather_script
from support.traced import named, path_to, transcript, trial_of

import gradewell as gw
from gradewell.evaluators import tool_calls


@pytest.fixture(autouse=True, params=["", "1"], ids=["usual", "upload allowed"])
def sends_nothing(request, monkeypatch):
    """LangSmith sends only through a client, which calls its server as soon as it is made."""
    clients = []
    monkeypatch.setenv("GRADEWELL_LANGSMITH_UPLOAD", request.param)
    monkeypatch.setattr("langsmith.run_trees._CLIENT", None)
    monkeypatch.setattr(langsmith.Client, "__init__", lambda client, **_: clients.append(client))
    yield
    assert not clients


@traceable(run_type="retriever")
def search(query):
    return [{"page_content": "15 days.", "type": "Document", "metadata": {"source": "leave.md"}}]


@traceable(run_type="tool", name="send", tags=["mail"], metadata={"team": "hr"})
def send_mail(to):
    if not to:
        raise ValueError("No address")
    return f"Sent to {to}."


@traceable(run_type="llm", metadata={"ls_model_name": "gpt-4o", "ls_provider": "openai"})
def model(messages):
    usage = {"input_tokens": 10, "output_tokens": 2, "total_tokens": 12}
    langsmith.get_current_run_tree().set(usage_metadata=usage)
    return {"choices": [{"message": {"role": "assistant", "content": "15."}}]}


def test_runs_become_spans_under_one_another():
    @traceable
    def agent(question):
        with trace("lookup", inputs={"q": question}) as block:
            block.end(outputs={"found": len(search(question))})
        RunnableLambda(gw.trace(name="ours")(lambda to: send_mail(to)), name="step").invoke("kim")
        return model([{"role": "user", "content": "15 days."}])["choices"][0]["message"]["content"]

    trial = trial_of(agent)

    assert path_to(trial, "search") == ["agent", "lookup", "search"]
    assert path_to(trial, "send") == ["agent", "step", "ours", "send"]
    assert named(trial, "lookup").outputs == {"found": 1}
    assert named(trial, "send").metadata.items() >= {"team": "hr"}.items()
    (call,), ((document,),) = transcript(trial).tool_calls, transcript(trial).retrievals
    assert (call.name, call.arguments, call.result) == ("send", {"to": "kim"}, "Sent to kim.")
    assert (document.text, document.source) == ("15 days.", "leave.md")
    assert (trial.measures.tokens, trial.measures.cost > 0) == (12, True)


def test_async_code_generators_and_errors():
    @traceable(reduce_fn="".join)
    async def words():
        yield "a"
        send_mail("kim")
        yield "b"

    @traceable
    async def agent(question):
        async with trace("block"):
            await asyncio.gather(asyncio.to_thread(send_mail, ""), return_exceptions=True)
        return "".join([word async for word in words()])

    trial = trial_of(agent)

    assert named(trial, "words").outputs == {"output": "ab"}
    assert [call.error for call in transcript(trial).tool_calls] == ["ValueError: No address", None]
    parents = {span.id: span.name for span in trial.spans}
    assert [parents[s.parent_id] for s in trial.spans if s.kind == "tool"] == ["block", "words"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_wrapped_client_has_one_span_for_each_call(provider, stream):
    provider.script = weather_script
    trial = trial_of(chat_completions(stream, wrap_openai), {"question": QUESTION})
    assert [span.kind for span in trial.spans[1:]] == ["llm", "llm"]
    assert (trial.measures.tokens, trial.measures.tool_calls) == (280, 1)


def test_a_traceable_target_is_the_root_run_as_under_langsmith():
    @traceable(name="Assistant", metadata={"version": 2})
    def agent(inputs):
        return {"answer": send_mail("kim")}

    def tree(run, example):
        return f"{run.metadata.get('version')} {[child.name for child in run.child_runs]}"

    def seen(target):
        run = gw.evaluate(target, [{"inputs": {"q": "?"}}], [tree], progress=False, summary=False)
        return run.trials()[0].scores["tree"].value

    assert seen(agent) == "2 ['send']"
    assert seen(lambda inputs: agent(inputs)) == "None ['Assistant']"


def test_what_the_user_switches_off_is_not_recorded():
    def agent(question):
        with langsmith.tracing_context(enabled=False):
            return send_mail("kim")

    assert len(trial_of(agent).spans) == 1


def test_a_traceable_tool_that_was_not_called_is_evidence():
    def agent(question):
        return send_mail("kim") if "mail" in question else "No."

    data, checks = [{"inputs": {"question": "?"}}], [tool_calls(forbidden="send")]
    (trial,) = gw.evaluate(agent, data, checks, progress=False, summary=False).trials()
    assert trial.scores["tool_calls"].value is True
