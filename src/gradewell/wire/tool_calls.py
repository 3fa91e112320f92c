"""Merges tool calls from spans, messages and plain lists into one list."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from operator import attrgetter

from gradewell.records.span import Span
from gradewell.records.transcript import Message, ToolCall
from gradewell.records.values import Fields, as_text, fingerprint
from gradewell.wire.framework_tools import answer_tools_of, is_failure, is_refusal, traces_each_tool
from gradewell.wire.messages import FailedResult, messages_in, result_error, result_text
from gradewell.wire.model_requests import HISTORY_FIELDS
from gradewell.wire.shapes import as_dict, as_list, first_of, unwrapped
from gradewell.wire.trace import CALL_ID, SEEN_BY, Trace, end_of, metadata_text

When = tuple[float, int]
"""Calls with an equal value were made together. The integer orders those that have no time."""


@dataclass(slots=True, eq=False)
class _Entry:
    call: ToolCall
    when: When
    has_span: bool = False
    needs_span: bool = False
    """Whether it would have one if it ran."""


class _Unclaimed:
    """Entries that can each be matched once: by id, else by arguments, else by name."""

    def __init__(self, entries: Iterable[_Entry] = ()) -> None:
        self._queues: defaultdict[Hashable, deque[_Entry]] = defaultdict(deque)
        self._claimed: set[_Entry] = set()
        self.add(list(entries))

    def add(self, entries: list[_Entry]) -> None:
        """Later batches are matched first: a result answers the newest request with its id."""
        for entry in reversed(entries):
            call, name = entry.call, entry.call.name.casefold()
            for key in (("id", call.id), (name, fingerprint(call.arguments)), name, None):
                self._queues[key].appendleft(entry)
                if call.id is None:
                    self._queues["no id", key].appendleft(entry)

    def claim(
        self, call_id: str | None, name: str | None, arguments: Fields | None = None
    ) -> _Entry | None:
        if call_id is not None and (entry := self._take(("id", call_id))):
            return entry
        name = name and name.casefold()
        keys: list[Hashable] = [name]
        if arguments is not None:
            keys.insert(0, (name, fingerprint(arguments)))
        if call_id is not None:
            keys = [("no id", key) for key in keys]
        return next(filter(None, map(self._take, keys)), None)

    def known_id(self, call_id: str | None) -> str | None:
        """None for an id that no entry has. Some instrumentations make up ids of their own."""
        return call_id if ("id", call_id) in self._queues else None

    def _take(self, key: Hashable) -> _Entry | None:
        queue = self._queues.get(key)
        while queue:
            if (entry := queue.popleft()) not in self._claimed:
                self._claimed.add(entry)
                return entry
        return None


class ToolCallCollector:
    """Collects a trial's tool calls from every source, and lists each call once."""

    def __init__(self, trace: Trace, models: list[Span], tools: list[Span]) -> None:
        self.replies: list[Message] = []
        """The models' replies, and a message for each tool that ran with no request, in order."""
        self.results_in_prompts: set[str] = set()
        self._trace = trace
        self._answer_tools = answer_tools_of(trace)
        self._entries: list[_Entry] = []
        self._unrun, self._unanswered = _Unclaimed(), _Unclaimed()
        self._last_unrequested: tuple[Span, When] | None = None
        self._by_langchain = any(
            metadata_text(span, SEEN_BY) == "langchain" for span in trace.spans
        )
        events = [(trace.replied_at(span), 0, span) for span in models]
        events += [(span.start, 1, span) for span in tools if span.name not in self._answer_tools]
        for time, is_tool, span in sorted(events, key=lambda event: event[:2]):
            (self._add_run if is_tool else self._add_reply)(span, (time, len(self._entries)))

    def add_conversation(self, messages: list[Message]) -> None:
        """Add the target's own messages. Their calls are replaced by the ones already known."""
        known, unanswered = _Unclaimed(self._entries), _Unclaimed()
        when = (0.0, 0)
        for message in messages:
            if message.role == "tool":
                self._add_result(unanswered, message)
            elif self._without_answer(message).tool_calls:
                entries, when = self._merge(known, message.tool_calls, when)
                message.tool_calls = [entry.call for entry in entries]
                unanswered.add(entries)

    def add_listed(self, listed: list[ToolCall]) -> None:
        """Listed calls count as run, unless the trial shows which requests ran."""
        if not listed:
            return
        shows_runs = any(entry.call.ran for entry in self._entries)
        known, when = _Unclaimed(self._entries), (0.0, 0)
        for call in listed:
            (entry,), when = self._merge(known, [call], when)
            if call.result is not None or call.error or not shows_runs:
                entry.call.ran = call.ran
            entry.call.result = entry.call.result or call.result
            entry.call.error = entry.call.error or call.error

    def calls(self) -> list[ToolCall]:
        entries = sorted(self._entries, key=attrgetter("when"))
        steps: dict[When, int] = {}
        for entry in entries:
            entry.call.step = steps.setdefault(entry.when, len(steps))
        return [entry.call for entry in entries]

    def _merge(
        self, known: _Unclaimed, calls: list[ToolCall], after: When
    ) -> tuple[list[_Entry], When]:
        found = [known.claim(call.id, call.name, call.arguments) for call in calls]
        following = (after[0], len(self._entries) + 1)
        when = min((entry.when for entry in found if entry), default=following)
        entries = []
        for call, entry in zip(calls, found, strict=True):
            if entry is None:
                entry = _Entry(call, when)
                self._entries.append(entry)
            else:
                entry.call.id = entry.call.id or call.id
                entry.call.arguments = entry.call.arguments or call.arguments
                entry.when = when
            entries.append(entry)
        return entries, when

    def _add_reply(self, model: Span, when: When) -> None:
        for result in newest_results(model) or self._results_as_text(model):
            self.results_in_prompts.add(result.text)
            self._add_result(self._unanswered, result)
        reply = unwrapped(model.outputs)
        replies = [Message("assistant", reply)] if isinstance(reply, str) else messages_in(reply)
        for message in replies or ():
            if message.role == "tool":  # of a tool that the provider ran
                self._add_result(self._unanswered, message)
            elif message.role == "assistant":
                when = (when[0], len(self._entries))  # a provider runs its own tools in turn
                calls = self._without_answer(message).tool_calls
                needs_span = bool(calls) and traces_each_tool(self._trace, model)
                entries = [_Entry(call, when, needs_span=needs_span) for call in calls]
                self._entries += entries
                self._unrun.add(entries)
                self._unanswered.add(entries)
                self.replies.append(message)

    def _results_as_text(self, model: Span) -> list[Message]:
        """Some agents quote a call, with its id, and give its result as the user's message."""
        waiting = [c for c in (self.replies[-1].tool_calls if self.replies else ()) if not c.ran]
        items = as_list(first_of(model.inputs or {}, *HISTORY_FIELDS))[-2:] if waiting else []
        match messages_in(items):
            case [Message("assistant", quote), Message("user", text)]:
                ids = [call.id for call in waiting if call.id and call.id in quote]
                return [Message("tool", text, tool_call_id=call_id) for call_id in ids]
        return []

    def _without_answer(self, message: Message) -> Message:
        """Turns a structured answer that came as a tool call into the message's text."""
        for call in [call for call in message.tool_calls if call.name in self._answer_tools]:
            message.tool_calls.remove(call)
            message.text = as_text(call.arguments)
        return message

    def _add_run(self, tool: Span, when: When) -> None:
        arguments, call_id = tool.inputs or {}, metadata_text(tool, CALL_ID)
        entry = self._unrun.claim(self._unrun.known_id(call_id), tool.name, arguments)
        if entry is None and " " in tool.name:
            # No provider allows a space in a tool's name, so it is a label such as `handoff to x`.
            entry = self._unrun.claim(None, None)
            entry = entry if entry and entry.call.result is None else None
        if entry is None:
            entry = _Entry(ToolCall(tool.name, arguments, call_id), self._step_of(tool, when))
            self._entries.append(entry)
            self.replies.append(Message("assistant", tool_calls=[entry.call]))
        call, result = entry.call, unwrapped(tool.outputs)
        if any(arguments.get(name, value) != value for name, value in call.arguments.items()):
            call.arguments = arguments  # a person or the agent edited the request
        entry.has_span = call.ran = True
        call.result = None if tool.outputs is None else result_text(result)
        call.error = tool.error or result_error(result)

    def _step_of(self, tool: Span, when: When) -> When:
        """The step of a call that no model requested. Only the spans show what ran in parallel."""
        if self._last_unrequested and self._trace.in_parallel(self._last_unrequested[0], tool):
            longest, when = self._last_unrequested
            tool = max(tool, longest, key=end_of)
        self._last_unrequested = (tool, when)
        return when

    def _add_result(self, unanswered: _Unclaimed, result: Message) -> None:
        entry = unanswered.claim(unanswered.known_id(result.tool_call_id), result.name)
        if entry is None:
            return
        call, failed = entry.call, isinstance(result, FailedResult) or is_failure(result.text)
        # LangChain traces each tool that it runs, so a failure with no span is a refusal.
        lacks_span = not entry.has_span and (entry.needs_span or (failed and self._by_langchain))
        call.ran = not (lacks_span or is_refusal(result.text))
        call.result = result.text
        call.error = call.error or (result.text or "error" if failed else result_error(result.text))


def newest_results(model: Span) -> list[Message]:
    """The tool results at the end of a model's prompt. The earlier messages are not read."""
    items = as_list(first_of(model.inputs or {}, *HISTORY_FIELDS))
    if len(items) == 1 and isinstance(batch := items[0], list) and batch and as_dict(batch[0]):
        items = batch  # LangChain sends a batch of one prompt
    parts = ([item] for item in reversed(items)) if items else [model.inputs]
    results: list[Message] = []
    for message in (each for part in parts for each in reversed(messages_in(part) or [])):
        if message.role == "assistant":
            break
        if message.role == "tool":
            results.append(message)
    return results[::-1]
