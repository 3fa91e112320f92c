"""`gradewell.Thread`, and a project's list of threads."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING
from uuid import UUID

from gradewell.records.errors import BadInput, NotFound, did_you_mean, listed
from gradewell.records.project import ProjectRecord
from gradewell.records.score import IS_GOOD, Score
from gradewell.records.thread import OF_THREAD, ThreadSummary, Turn
from gradewell.records.trace_filter import TraceFilter
from gradewell.records.transcript import Message
from gradewell.records.translation import _
from gradewell.records.values import Fields
from gradewell.reports.wording import gist
from gradewell.store.annotations.verdicts import Verdicts, about_threads
from gradewell.store.database import Connection, Store
from gradewell.store.traces import threads
from gradewell.store.traces.projects import find_project, list_projects
from gradewell.store.traces.span_rows import stored_thread_id
from gradewell.store.traces.threads import THREAD_SHOWS, THREAD_SORTS, ThreadFilter
from gradewell.wire.turns import as_chat, turns_of
from gradewell.workspace.projects.searching import Effort
from gradewell.workspace.projects.selection import NEWEST_FIRST, select_traces
from gradewell.workspace.projects.traces import trials_of
from gradewell.workspace.projects.verdicts import as_score, is_bad, verdicts_of

if TYPE_CHECKING:
    from rich.console import RenderableType

_TURNS_JUDGED = 1000
"""A thread's summary has the verdicts of this many of its last turns."""
_HITS_READ, _MOST_HITS, _SEARCH_SECONDS = 10, 20_000, 1.0


@dataclass(slots=True, repr=False)
class Thread:
    """One conversation in production: the traces of a project that share a thread id."""

    summary: ThreadSummary
    turns: list[Turn]

    @property
    def id(self) -> str:
        return self.summary.id

    @property
    def cost(self) -> float | None:
        """US dollars. None if the price of any call is unknown."""
        return self.summary.cost

    @property
    def scores(self) -> dict[str, Score]:
        """What is about the whole thread. A turn's own scores are in its trace."""
        return {key: each for key, each in self.summary.scores.items() if key.endswith(OF_THREAD)}

    @property
    def opening(self) -> list[Message]:
        """What was said before its first trace, if that trace repeats it."""
        return self.turns[0].earlier if self.turns and self.turns[0].number == 1 else []

    @property
    def messages(self) -> list[Message]:
        """The conversation, with each message once."""
        return self.opening + [message for turn in self.turns for message in turn.messages]

    def as_dict(self) -> Fields:
        turns = [
            {
                "number": turn.number,
                "trace_id": str(UUID(turn.trace.id)),
                "started_at": turn.trace.spans[0].start,
                "status": str(turn.trace.status),
                "error": turn.trace.error,
                "messages": as_chat(turn.messages),
                "tool_calls": [asdict(x) for each in turn.replies for x in each.tool_calls],
                "cost": None if turn.trace.measures.unpriced_calls else turn.trace.measures.cost,
                "scores": {key: asdict(each) for key, each in turn.trace.scores.items()},
            }
            for turn in self.turns
        ]
        return summary_as_dict(self.summary) | {"opening": as_chat(self.opening), "turns": turns}

    def __rich__(self) -> "RenderableType":
        from gradewell.reports.threads import draw_thread

        return draw_thread(self.summary, self.opening, self.turns)

    def __repr__(self) -> str:
        return f"<Thread {self.id!r}: {self.summary.turn_count} turns>"


def summary_as_dict(summary: ThreadSummary) -> Fields:
    fields = asdict(summary) | {"cost": summary.cost}
    return {name: value for name, value in fields.items() if name != "change"}


def list_threads(
    store: Store, project: ProjectRecord, wanted: ThreadFilter, offset: int, limit: int
) -> list[ThreadSummary]:
    for asked, known in ((wanted.sort, THREAD_SORTS), (wanted.show, THREAD_SHOWS)):
        if asked not in known:
            problem = _("A list of threads has no order or filter `%(name)s`.", name=asked[:40])
            raise BadInput(f"{problem} {did_you_mean(asked, known)}")
    with store.read() as connection:
        ids = threads.find_thread_ids(connection, project, wanted, offset, limit)
        found = threads.summarise(connection, project.pk, ids)
        _describe(connection, project, found, threads.turn_ids(connection, project.pk, ids))
    return found


def with_search(
    store: Store, project: ProjectRecord, wanted: ThreadFilter, words: str, enough: int
) -> tuple[ThreadFilter, float | None, bool]:
    """The filter for the thread with this id, or else for those with a trace that has the words.

    If it left text unread, it also gives the time from which it read, and whether the index of
    facets gave the older hits.
    """
    with store.read() as connection:
        if threads.turn_ids(connection, project.pk, [exact := stored_thread_id(words)])[exact]:
            return replace(wanted, ids=[exact]), None, False
        until = None if math.isinf(wanted.until) else wanted.until
        sought, most = TraceFilter(wanted.since or None, until, search=words), _HITS_READ * enough
        effort = Effort(most, _SEARCH_SECONDS, reads_text=False)
        found = select_traces(connection, project, sought, effort)
        hits = found.ids(found.ordered(NEWEST_FIRST, min(most, _MOST_HITS)))
        ids = threads.threads_of(connection, hits)
    read_from = found.searched_from if found.is_indexed or len(ids) < enough else None
    return replace(wanted, ids=ids), read_from, found.is_indexed


def read_thread(
    store: Store, project: ProjectRecord, thread_id: str, offset: int = 0, limit: int | None = None
) -> Thread:
    """A thread, with all its turns or with `limit` of them. Credentials are hidden."""
    identity = stored_thread_id(str(thread_id))
    with store.read() as connection:
        if not (found := threads.summarise(connection, project.pk, [identity])):
            missing = _(
                "`%(project)s` has no thread `%(id)s`.", project=project.name, id=identity[:100]
            )
            raise NotFound(missing)
        ids = threads.turn_ids(connection, project.pk, [identity])
        _describe(connection, project, found, ids)
        start = max(offset - 1, 0)  # a turn is read with the one before it
        wanted = ids[identity][start : None if limit is None else offset + limit]
        traces = trials_of(connection, wanted, with_spans=True)
        scores = verdicts_of(connection, project, wanted)
    for each in traces:
        each.scores = {k: x for k, x in scores[each.id].items() if not k.endswith(OF_THREAD)}
    return Thread(found[0], turns_of(traces, start + 1)[offset - start :])


def project_with_thread(store: Store, thread_id: str, name: str | None = None) -> ProjectRecord:
    """The project of this name, or else the only one that has such a thread."""
    if name is not None:
        return find_project(store, name)
    projects, ids = list_projects(store), [stored_thread_id(thread_id)]
    with store.read() as connection:
        found = [each for each in projects if threads.summarise(connection, each.pk, ids)]
    if not found:
        raise NotFound(_("No project has a thread `%(id)s`.", id=ids[0]))
    if found[1:]:
        names = listed([each.name for each in found])
        raise BadInput(f"{names} each have a thread `{ids[0]}`. Choose one with --project.")
    return found[0]


def place_in_thread(
    store: Store, project: ProjectRecord, thread_id: str, trace_id: str
) -> tuple[int, int] | None:
    """The number of a trace's turn, and the number of turns. None if it is not in that thread."""
    with store.read() as connection:
        ids = threads.turn_ids(connection, project.pk, [thread_id])[thread_id]
    return (ids.index(trace_id) + 1, len(ids)) if trace_id in ids else None


def _describe(
    connection: Connection,
    project: ProjectRecord,
    summaries: Sequence[ThreadSummary],
    turn_ids: dict[str, list[str]],
) -> None:
    """Add each thread's first question, and its verdicts."""
    firsts = trials_of(connection, [ids[0] for ids in turn_ids.values()], with_spans=False)
    questions = {each.id: gist(each.inputs, "user") for each in firsts}
    recent = {key: ids[-_TURNS_JUDGED:] for key, ids in turn_ids.items()}
    by_trace = verdicts_of(connection, project, [each for ids in recent.values() for each in ids])
    rule, sent = Verdicts(connection, project), about_threads(connection, project, list(turn_ids))
    for summary in summaries:
        ids = recent[summary.id]
        scores = [each for trace_id in ids for each in by_trace[trace_id].values()]
        own = {x.key: as_score(rule, x) for x in sent if x.thread_id == summary.id}
        scores += (replace(each, key=key + OF_THREAD) for key, each in own.items())
        summary.question, summary.scores = (
            questions.get(turn_ids[summary.id][0], ""),
            _worst(scores),
        )
        summary.failed = bool(summary.errors) or any(map(is_bad, summary.scores.values()))


def _worst(scores: Iterable[Score]) -> dict[str, Score]:
    """For each key its worst verdict, and of equals the last."""

    def rank(score: Score) -> tuple[bool, bool, bool]:
        has_value, is_verdict = score.value is not None, (score.details or {}).get(IS_GOOD)
        return is_bad(score), score.error is not None, bool(is_verdict or has_value)

    return {score.key: score for score in sorted(scores, key=rank)}
