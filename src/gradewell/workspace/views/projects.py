"""Lists a project's traces, with the same filters as an experiment's trials."""

from gradewell.analysis.traffic import ProjectReport
from gradewell.records.annotation import Source
from gradewell.records.errors import BadInput, did_you_mean
from gradewell.records.filter import (
    TRACE_SORTS,
    AllOf,
    AnyOf,
    Compare,
    Condition,
    Mentions,
    Not,
    OutcomeFilter,
    Related,
    SpanFilter,
)
from gradewell.records.score import Score
from gradewell.records.search import search_words
from gradewell.records.trial import Trial
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.experiments.trials import NOT_GRADED_YET, read_scores
from gradewell.store.graders import StoredGrader, newest_graders
from gradewell.store.traces.search import find_trace_ids
from gradewell.workspace.projects.project import Project
from gradewell.workspace.projects.traces import trials_of
from gradewell.workspace.views.paging import Page
from gradewell.workspace.views.trial_list import PAGE_SIZE

_SHOWS = ("all", "failed", "passed", "errors", "labelled")


def matching_ids(
    project: Project, report: ProjectReport, query: OutcomeFilter, offset: int, limit: int
) -> list[str]:
    """One page of the ids of the traces in the report's period."""
    sort, show, trends = (
        query.sort or "-start",
        query.show or "all",
        report.feedback | report.scores,
    )
    for asked, known, what in ((sort.lstrip("-"), TRACE_SORTS, "order"), (show, _SHOWS, "filter")):
        if asked not in known:
            raise BadInput(f"There is no {what} `{asked}`. {did_you_mean(asked, known)}")
    with project.store.read() as connection:
        graders = newest_graders(connection, project.record)

        def has_result(*, passed: bool) -> Condition:
            tests = (
                _has_score(key, graders.get(key), passed != trend.lower_is_better)
                for key, trend in trends.items()
                if trend.kind == "pass_fail" and query.key in ("", key)
            )
            return AnyOf(tuple(tests))

        crashed, fails = Compare("status", "eq", "error"), has_result(passed=False)
        shows: dict[str, tuple[Condition, ...]] = {
            "all": (),
            "failed": (AnyOf((crashed, fails)),),
            "passed": (Compare("status", "eq", "success"), has_result(passed=True), Not(fails)),
            "errors": (crashed,),
            "labelled": (Compare("labelled", "eq", True),),
        }
        where = Compare("start", "lt", report.total.end), *shows[show]
        wanted = SpanFilter(
            (project.record.pk,),
            since=report.total.start,
            where=(*where, *map(_mentions, search_words(query.q))),
            sort=sort.lstrip("-"),
            descending=sort.startswith("-"),
        )
        return find_trace_ids(connection, wanted, offset, limit)


def _has_score(key: str, grader: StoredGrader | None, value: bool) -> Condition:
    """The latest grader of the key gave this value. For a key with no grader, a user did."""
    whose = Compare("grader", "eq", grader.pk) if grader else Compare("key", "eq", key)
    return Related("feedback", AllOf((whose, Compare("score", "eq", value))))


def _mentions(word: str) -> Condition:
    """The word is in the root, or in any span if the root is only an empty HTTP request."""
    below = AllOf((Compare("has_content", "eq", False), Related("trace", Mentions(word))))
    return Related("root", AnyOf((Mentions(word), below)))


def list_traces(
    project: Project, report: ProjectReport, query: OutcomeFilter, number: int
) -> Page[Trial]:
    """One page of traces. End users' feedback is added to each trace's scores."""
    offset = (number - 1) * PAGE_SIZE
    found = matching_ids(project, report, query, offset, PAGE_SIZE + 1)
    ids = found[:PAGE_SIZE]
    with project.store.read() as connection:
        trials = {each.id: each for each in trials_of(connection, ids, with_spans=False)}
        scored = dict(read_scores(connection, ids, newest_graders(connection, project.record)))
        votes = list(read_annotations(connection, AnnotationFilter(ids, sources=[Source.END_USER])))
    trends = report.feedback | report.scores
    for each in votes:
        if each.span_id and each.key in report.feedback and not each.comparison_id:
            value = each.text if each.value is None else each.value
            scored[each.span_id].setdefault(each.key, Score(each.key, value, each.comment))
    for identity, trial in trials.items():
        trial.scores = {k: x for k, x in scored[identity].items() if x.error != NOT_GRADED_YET}
        for key in trial.scores.keys() & trends.keys():
            trial.scores[key].kind = "pass_fail" if trends[key].kind == "pass_fail" else "number"
            trial.scores[key].lower_is_better = trends[key].lower_is_better
    return Page(list(trials.values()), number, PAGE_SIZE, offset + len(found), is_counted=False)
