"""Threads on the terminal."""

from collections.abc import Iterator, Sequence
from uuid import UUID

from rich.console import Group, RenderableType

from gradewell.records.thread import OF_THREAD, ThreadSummary, Turn
from gradewell.records.transcript import Message
from gradewell.records.values import as_text
from gradewell.reports.layout import Heading, table
from gradewell.reports.terminal import safe
from gradewell.reports.verdicts import reason, thread_outcome
from gradewell.reports.wording import counted, dollars, when
from gradewell.wire.media import named_files

_QUESTION_CELLS, _CALL_CELLS = 40, 160


def draw_threads(
    project: str, threads: Sequence[ThreadSummary], *, has_more: bool
) -> RenderableType:
    if not threads:
        return safe(f"No thread of `{project}` matches. A trace names its thread in `thread_id`.")
    rows = (
        (
            safe(each.id, style="bold"),
            *(when(each.last_started_at), f"{each.turn_count:,}", thread_cost(each)),
            *(thread_outcome(each).word, safe(" ".join(each.question.split()), _QUESTION_CELLS)),
        )
        for each in threads
    )
    listed = table(("thread", "last turn", "turns", "cost", "result", "first message"), rows)
    more = safe(f"These are the first {len(threads):,}; --limit shows more.", style="dim")
    return Group(listed, more) if has_more else listed


def draw_thread(
    thread: ThreadSummary, opening: Sequence[Message], turns: Sequence[Turn]
) -> RenderableType:
    facts = [when(thread.started_at), counted(thread.turn_count, "turn")]
    facts += [f"{thread.tokens:,} tokens", thread_cost(thread)] if thread.model_calls else []
    title = Heading(f"Thread {thread.id}: {thread_outcome(thread).word}")
    parts: list[RenderableType] = [title, safe(" · ".join(facts), style="dim")]
    if own := [(key, reason(x)) for key, x in thread.scores.items() if key.endswith(OF_THREAD)]:
        parts += ["", table(("", ""), own)]
    if opening:
        parts += ["", Heading("Before the first trace", 2), table(("", ""), _lines(opening))]
    for turn in turns:
        lines = [("resumed with", as_text(turn.resumed_with)), *_lines(turn.messages)]
        lines += [("waits for", turn.waits_for), ("error", turn.trace.error or "")]
        lines += [(key, reason(score)) for key, score in turn.trace.scores.items()]
        heading = Heading(f"Turn {turn.number}, trace {UUID(turn.trace.id)}", 2)
        parts += ["", heading, table(("", ""), (each for each in lines if each[1]))]
    return Group(*parts)


def thread_cost(thread: ThreadSummary) -> str:
    """Its cost, with a plus if some prices are unknown."""
    if thread.known_cost is None:
        return "–"
    return dollars(thread.known_cost) + "+" * (thread.cost is None)


def _lines(messages: Sequence[Message]) -> Iterator[tuple[str, str]]:
    calls = [call for each in messages for call in each.tool_calls]
    answered = {call.id for call in calls if call.result is not None or call.error}
    for message in messages:
        if message.text and (message.role != "tool" or message.tool_call_id not in answered):
            yield message.role, named_files(message.text)
        for call in message.tool_calls:
            result = (call.error or call.result or "") if call.ran else "requested, never ran"
            line = f"{call.name} {as_text(call.arguments)}" + f" → {result}" * bool(result)
            yield "tool call", safe(" ".join(line.split()), _CALL_CELLS).plain
