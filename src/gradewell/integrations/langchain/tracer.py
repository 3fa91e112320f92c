"""Records LangChain's and LangGraph's runs as spans. It is imported when a trial first runs one."""

import time
from typing import Any
from uuid import UUID

from langchain_core.callbacks.base import BaseCallbackHandler
from langchain_core.runnables.config import var_child_runnable_config

from gradewell.records.span import Span, SpanKind
from gradewell.records.values import Fields
from gradewell.tracing.recording import Recording, guarded
from gradewell.wire.messages import as_arguments, result_error
from gradewell.wire.prompt_names import HUB_HASH, HUB_NAME
from gradewell.wire.shapes import as_dict, text_of
from gradewell.wire.streams import has_content
from gradewell.wire.trace import CALL_ID, GRAPH_STEP, SEEN_BY
from gradewell.wire.usage import response_info

_CHAIN_KINDS: dict[object, SpanKind] = {"prompt": "prompt", "parser": "parser"}
_INTERNAL = ("langgraph_", "checkpoint_", "ls_", "lc_", "thread_id", "__")


class LangChainRecorder(BaseCallbackHandler):
    """One trial's handler. It runs inline, so that it sees values before the agent changes them."""

    run_inline = True

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._copy = recording.snapshots.fields
        self._open: dict[UUID, Span] = {}
        self._spans: dict[UUID | None, Span | None] = {}
        """Each run's span. A run that is not recorded has its parent's."""

    def __deepcopy__(self, memo: object) -> "LangChainRecorder":
        return self

    def current_span(self) -> Span | None:
        config = var_child_runnable_config.get() or {}
        return self._spans.get(getattr(config.get("callbacks"), "parent_run_id", None))

    @guarded
    def on_chain_start(self, serialized: Any, inputs: Any, **run: Any) -> None:
        if span := self._start(_CHAIN_KINDS.get(run.get("run_type"), "chain"), serialized, run):
            span.inputs = self._copy(inputs, "input")

    @guarded
    def on_chain_end(self, outputs: Any, **run: Any) -> None:
        if span := self._end(run):
            span.outputs = self._copy(outputs, "output")
            if run.get("inputs") is not None:  # a streamed input is known only now
                span.inputs = self._copy(run["inputs"], "input")

    @guarded
    def on_chat_model_start(self, serialized: Any, messages: Any, **run: Any) -> None:
        self._start_model(serialized, {"messages": messages[0]}, run)

    @guarded
    def on_llm_start(self, serialized: Any, prompts: Any, **run: Any) -> None:
        self._start_model(serialized, {"prompts": prompts}, run)

    @guarded
    def on_llm_new_token(self, token: Any, **run: Any) -> None:
        span = self._open.get(run["run_id"])
        if span and span.first_token is None:
            now = time.time()
            if has_content(getattr(run.get("chunk"), "message", token)):
                span.first_token = now

    @guarded
    def on_stream_event(self, event: Any, **run: Any) -> None:
        if as_dict(event).get("event") == "content-block-delta":
            self.on_llm_new_token("delta", **run)

    @guarded
    def on_llm_end(self, response: Any, **run: Any) -> None:
        if not (span := self._end(run)):
            return
        best = response.generations[0][0]
        reply = getattr(best, "message", None) or {"role": "assistant", "content": best.text}
        span.outputs = self._copy({"messages": [reply]}, "output")
        info = response_info(span.outputs["messages"][0])
        if info.usage is None and response.llm_output:
            info = response_info(self._copy(response.llm_output, "output"))
        span.usage, span.model = info.usage, info.model or span.model
        if info.response_id and span.metadata:
            span.metadata[CALL_ID] = info.response_id

    @guarded
    def on_tool_start(self, serialized: Any, input_str: str, **run: Any) -> None:
        # A run's name can be overridden; the model knows the tool by its own.
        run["name"] = text_of(as_dict(serialized), "name") or run.get("name")
        if span := self._start("tool", serialized, run):
            inputs = run.get("inputs")
            span.inputs = self._copy(as_arguments(input_str) if inputs is None else inputs, "input")

    @guarded
    def on_tool_end(self, output: Any, **run: Any) -> None:
        if span := self._end(run):
            span.outputs = self._copy(output, "output")
            if "tool_call_id" in span.outputs:
                span.error = result_error(span.outputs)

    @guarded
    def on_retriever_start(self, serialized: Any, query: str, **run: Any) -> None:
        if span := self._start("retriever", serialized, run):
            span.inputs = self._copy(query, "query")

    @guarded
    def on_retriever_end(self, documents: Any, **run: Any) -> None:
        if span := self._end(run):
            span.outputs = self._copy(documents, "documents")

    @guarded
    def on_chain_error(self, error: BaseException, **run: Any) -> None:
        self._end(run, error)

    on_llm_error = on_tool_error = on_retriever_error = on_chain_error

    def _start_model(self, serialized: Any, prompt: Fields, run: Fields) -> None:
        if span := self._start("llm", serialized, run):
            span.inputs = self._copy(prompt, "input")
            about = {**as_dict(run.get("invocation_params")), **as_dict(run.get("metadata"))}
            span.model = text_of(about, "ls_model_name", "model", "model_name")
            span.provider = text_of(about, "ls_provider")

    def _start(self, kind: SpanKind, serialized: Any, run: Fields) -> Span | None:
        recording, run_id = self._recording, run["run_id"]
        parent = self._spans[run_id] = recording.innermost(
            self._spans.get(run.get("parent_run_id"))
        )
        if kind == "chain" and "langsmith:hidden" in (run.get("tags") or ()):
            return None
        described = as_dict(serialized)
        name = run.get("name") or described.get("name") or (described.get("id") or [kind])[-1]
        if span := recording.open(str(name), kind, parent):
            self._spans[run_id] = self._open[run_id] = span
            span.metadata = {SEEN_BY: "langchain"}
            if metadata := _metadata(span, run):
                span.metadata = self._copy(metadata, "metadata") | span.metadata
        return span

    def _end(self, run: Fields, error: BaseException | None = None) -> Span | None:
        span = self._open.pop(run["run_id"], None)
        return span if span and self._recording.finish(span, error) else None


def _metadata(span: Span, run: Fields) -> Fields:
    given = as_dict(run.get("metadata"))
    kept = {name: given[name] for name in given if not str(name).startswith(_INTERNAL)}
    if span.kind == "prompt":
        kept |= {name: given[name] for name in (HUB_NAME, HUB_HASH) if name in given}
    tags = []
    for tag in run.get("tags") or ():
        if tag.startswith("graph:step:"):
            kept[GRAPH_STEP] = given.get(GRAPH_STEP)
        elif not tag.startswith("seq:step:"):
            tags.append(tag)
    if tags:
        kept["tags"] = tags
    if span.kind == "tool" and run.get("tool_call_id"):
        kept[CALL_ID] = run["tool_call_id"]
    return kept
