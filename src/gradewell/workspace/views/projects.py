"""Data for a project's pages: one page of its traces, and the choices of its filters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gradewell.analysis.outcomes import count
from gradewell.records.facets import FACETS, METADATA, PROMPT
from gradewell.records.pasted_ids import ids_in
from gradewell.records.readable import readable_texts
from gradewell.records.score import Scale
from gradewell.records.search import search_words, term_of
from gradewell.records.trace_filter import SHOWS, TraceFilter
from gradewell.records.trial import Trial
from gradewell.store.prompts.versions import references_by_hash
from gradewell.store.traces.by_id import roots_named
from gradewell.store.traces.facets import TraceLabels, read_labels
from gradewell.workspace.projects.project import Project, listed_traces
from gradewell.workspace.projects.searching import Effort
from gradewell.workspace.projects.selection import NEWEST_FIRST, Selection
from gradewell.workspace.views.paging import Page
from gradewell.workspace.views.trial_list import PAGE_SIZE

PATIENT = Effort(seconds=10, reads_text=False)
"""How long a page's search of text may go on."""
_FEW_TRACES, _SHORT_PERIOD = 300, 5000
_MOST_COLUMNS, _MOST_KEYS, _MOST_SUGGESTED = 12, 20, 100


@dataclass(frozen=True, slots=True)
class TraceList:
    page: Page[Trial]
    labels: dict[str, TraceLabels]
    columns: list[str]
    """The keys of scores and feedback."""
    sortable: set[str]
    passages: dict[str, str | None]
    """By trace: where a search matched, in case its row does not show that."""
    elsewhere: str | None
    """A trace that the search names by its id, and that the list does not have."""


def effort_for(sort: str, rows: int) -> Effort:
    """The newest hits can be listed before the older traces are searched."""
    return PATIENT._replace(enough=rows + 1) if sort == NEWEST_FIRST else PATIENT


def is_quick(found: Selection) -> bool:
    """Whether its counts and figures can be part of the page, and need not follow it."""
    if found.unsearched:
        return False
    return len(found) <= _FEW_TRACES or not found.index.has_more_than(_SHORT_PERIOD)


def list_traces(found: Selection, wanted: TraceFilter, sort: str, number: int) -> TraceList:
    rows = found.ordered(sort, number * PAGE_SIZE)[(number - 1) * PAGE_SIZE :]
    traces = listed_traces(found, rows)
    labels = read_labels(found.connection, (each.id for each in traces))
    keys = dict.fromkeys(found.rule.graders) | dict.fromkeys(
        sorted({key for each in traces for key in each.scores})
    )
    said = ((key, score.details or {}) for each in traces for key, score in each.scores.items())
    by_users = {key for key, details in said if details.get("source") == "end_user"}
    sortable = by_users | found.rule.graders.keys()
    page = Page(traces, number, PAGE_SIZE, len(found), is_counted=not found.unsearched)
    words = search_words(wanted.search)
    ids = [] if len(found) else [x for word in words for x in ids_in(word)]
    elsewhere = min(roots_named(found.connection, ids), default=None)
    passages = {each.id: passage_with(words, each) for each in traces if words}
    return TraceList(page, labels, list(keys)[:_MOST_COLUMNS], sortable, passages, elsewhere)


def passage_with(words: Sequence[str], trace: Trial) -> str | None:
    """A text of the trace's inputs or outputs that has one of the words."""
    texts = readable_texts([trace.outputs, trace.inputs], with_instructions=False)
    return next((text for text in texts if any(term_of(x).is_in(text) for x in words)), None)


def outcome_counts(found: Selection, key: str) -> dict[str, int]:
    return {show: count(found.showing(show, key)) for show in SHOWS}


def neighbour_of(
    project: Project, wanted: TraceFilter, sort: str, trace: Trial, step: int
) -> str | None:
    """The id of the trace that is `step` places after this one in the list."""
    for effort in dict.fromkeys((effort_for(sort, 2 * PAGE_SIZE), PATIENT)):
        with project.selected(wanted, effort) as found:
            rows = found.ordered(sort)
            places = np.flatnonzero(found.traces.has(found.index.named([trace.id]))[rows]) + step
            if len(places := places[(places >= 0) & (places < len(rows))]):
                return found.ids(rows[places])[0]
            if not found.unsearched:
                break
    return None


def fields_in_use(found: Selection) -> list[str]:
    """The facets that the project has, with metadata last."""
    names = found.index.names()
    metadata = [name for name in names if name.startswith(METADATA)]
    return [name for name in FACETS if name in names] + metadata[:_MOST_KEYS]


def suggestions(found: Selection) -> dict[str, list[str]]:
    """Some values of each facet. A prompt's versions are given by number, if they have one."""
    values = {name: found.index.values(name, _MOST_SUGGESTED) for name in fields_in_use(found)}
    if PROMPT in values:
        references = references_by_hash(found.connection)
        values[PROMPT] = sorted({references.get(each, each) for each in values[PROMPT]})
    return values


def key_scales(found: Selection) -> dict[str, Scale]:
    rule = found.rule
    feedback = {key: rule.scale(key) for key in rule.feedback_keys() if key not in rule.graders}
    return dict(list((rule.score_scales | feedback).items())[:_MOST_KEYS])
