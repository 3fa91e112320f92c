"""Finds what a project's failed traces share, and what changed since an earlier period."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gradewell.analysis.diagnosis import findings
from gradewell.analysis.diagnosis.failures import ERROR, LABEL, worse_half
from gradewell.analysis.diagnosis.findings import FEW_PASSES, Design, DiagnosisResult, Finding
from gradewell.analysis.diagnosis.patterns import Pattern, PatternKind, Profile, quoted_name
from gradewell.analysis.diagnosis.projects import DISLIKED, ProjectDiagnosisResult
from gradewell.analysis.outcomes import Mask, count
from gradewell.engine.options import require_count
from gradewell.records.annotation import Source
from gradewell.records.errors import BadInput
from gradewell.records.facets import USER
from gradewell.records.filter import SCORE
from gradewell.records.project import ProjectRecord
from gradewell.records.trace_filter import TraceFilter
from gradewell.records.translation import N_, _
from gradewell.records.trial import Status, Trial
from gradewell.reports.project_diagnosis import draw_project_diagnosis
from gradewell.store.database import Store
from gradewell.store.traces.facets import TraceLabels
from gradewell.workspace.insights.diagnosing import CASES_SHOWN, MOST_TRIALS_READ
from gradewell.workspace.projects.periods import TESTS, compare_periods, earlier_period
from gradewell.workspace.projects.profiles import ProfileReader, clusters_of, sample_of
from gradewell.workspace.projects.searching import WHOLE, Effort
from gradewell.workspace.projects.selection import Selection, select_traces
from gradewell.workspace.projects.traces import trials_of

if TYPE_CHECKING:
    from rich.console import RenderableType

TRACES_READ = 1000
_MOST_OUTCOMES, _MOST_KINDS = 4, 3
_ONE_SOURCE = 0.25
"""A user or thread with this share of the failures is pointed out."""
_OTHER = N_("other trace"), N_("other traces")


@dataclass(slots=True)
class ProjectDiagnosis(ProjectDiagnosisResult):
    """It keeps its store, so that `rich.print(diagnosis)` can show traces."""

    store: Store | None = field(default=None, repr=False, compare=False)

    def read(self, ids: Sequence[str]) -> list[Trial]:
        assert self.store is not None
        with self.store.read() as connection:
            return trials_of(connection, ids, with_spans=False)

    def draw(self, cases: int = CASES_SHOWN) -> "RenderableType":
        return draw_project_diagnosis(self, lambda ids: self.read(ids[:cases]))

    __rich__ = draw


class _Outcome(NamedTuple):
    """One way to fail, with the traces that are compared."""

    key: str
    rule: str
    failed: Mask
    passed: Mask
    design: Design = findings.PLAIN
    note: str = ""


def diagnose_project(
    store: Store,
    project: ProjectRecord,
    wanted: TraceFilter,
    key: str | None = None,
    against: tuple[float | None, float | None] = (None, None),
    most_traces: int = TRACES_READ,
    effort: Effort = WHOLE,
) -> ProjectDiagnosis:
    """All its tests share one budget of false findings."""
    require_count("most_trials", most_traces, MOST_TRIALS_READ)
    with store.read() as connection:
        found = select_traces(connection, project, wanted, effort)
        earlier = earlier_period(wanted, found.until, *against)
        every = [x for x in _outcomes(found) if x.failed.any()] if key is None else []
        outcomes = every[:_MOST_OUTCOMES] if key is None else [_outcome(found, key)]
        tests, reader = len(outcomes) + TESTS * bool(earlier), ProfileReader(found)
        diagnosis = ProjectDiagnosis(
            project.name, found.since, found.until, len(found), store=store
        )
        diagnosis.outcomes = [_explain(found, x, reader, most_traces, tests) for x in outcomes]
        diagnosis.other_keys = [each.key for each in every[_MOST_OUTCOMES:]]
        if earlier:
            before = select_traces(connection, project, earlier, effort)
            diagnosis.change = compare_periods(before, found, reader, most_traces, tests)
    return diagnosis


def _outcomes(found: Selection) -> Iterator[_Outcome]:
    scores = (key for key, x in found.rule.score_scales.items() if x.kind == "pass_fail")
    for key in dict.fromkeys((ERROR, DISLIKED, *scores, LABEL)):
        yield _outcome(found, key)


def _outcome(found: Selection, key: str) -> _Outcome:
    """Only judged traces are compared, or a finding might only say who gives feedback."""
    status, scales = found.traces["status"], found.rule.score_scales

    def sides(source: Source, key: str = "") -> tuple[Mask, Mask]:
        bad, good = (found.judged(good=each, key=key, source=source) for each in (False, True))
        return bad, good & ~bad

    if key in scales and scales[key].kind == "pass_fail":
        bad, good = (each & (status == Status.DONE) for each in sides(Source.EVALUATOR, key))
        return _Outcome(key, _("failed `%(key)s`", key=key), bad, good)
    if key in (ERROR, "errors") and key not in scales:
        design = Design((N_("failed trace"), N_("failed traces")), _OTHER)
        sides_of_errors = status == Status.FAILED, status == Status.DONE
        return _Outcome(ERROR, _("ended in an error"), *sides_of_errors, design)
    if key == LABEL and key not in scales:
        return _Outcome(key, _("were labelled wrong"), *sides(Source.REVIEWER))
    if key != DISLIKED and (key in scales or found.rule.scale(key).range is None):
        return _by_number(found, key)
    bad, good = sides(Source.END_USER, "" if key == DISLIKED else key)
    rule = _("were disliked") if key == DISLIKED else _("got a bad `%(key)s`", key=key)
    design = Design(
        (N_("disliked trace"), N_("disliked traces")), (N_("liked trace"), N_("liked traces"))
    )
    if count(good) >= FEW_PASSES:
        return _Outcome(key, rule, bad, good, design)
    note = _("Almost none was liked, so a finding may only say which users give feedback.")
    others = ~bad & (status != Status.MISSING)
    return _Outcome(key, rule, bad, others, replace(design, passes=_OTHER), note)


def _by_number(found: Selection, key: str) -> _Outcome:
    """The worse half of the key's range, or else of its values."""
    scale = found.key_values(key).outcomes.scale
    if scale.kind == "class":
        raise BadInput(_("The values of `%(key)s` are names, so none is a failure.", key=key))
    values = found.numbers(SCORE + key)
    worse, rule = worse_half(values, scale, key)
    return _Outcome(key, rule, worse, ~np.isnan(values) & ~worse)


def _explain(
    found: Selection, outcome: _Outcome, reader: ProfileReader, most: int, tests: int
) -> DiagnosisResult:
    sides = np.flatnonzero(outcome.failed), np.flatnonzero(outcome.passed)
    sizes = len(sides[0]), len(sides[1])
    result = DiagnosisResult(found.project.name, outcome.key, outcome.rule, *sizes, [])
    if not result.failures:
        return result
    failed, passed = sample_of(*sides, most)
    result.failures_read, result.passes_read = len(failed), len(passed)
    read, labels = reader.read(np.concatenate([failed[::-1], passed[::-1]]))  # the newest first
    profiles = [replace(each, failed=at < len(failed)) for at, each in enumerate(read)]
    kinds: list[Finding] = []
    if outcome.key == ERROR:  # the error itself would explain them all
        kinds = list(_error_kinds(profiles[: len(failed)], outcome.design, result.sampled))
        for each in profiles:
            each.patterns = [x for x in each.patterns if x.kind is not PatternKind.ERROR]
    design = replace(outcome.design, tests=tests, clusters=clusters_of(labels))
    result.findings, observed = findings.explain(profiles, sampled=result.sampled, design=design)
    result.observations = [
        *_one_source(profiles, labels, design, result.sampled),
        *kinds,
        *observed,
    ]
    result.notes = [outcome.note] if outcome.note and result.findings else []
    return result


def _error_kinds(failed: Sequence[Profile], design: Design, sampled: bool) -> Iterator[Finding]:
    every = (x for each in failed for x in each.patterns if x.kind is PatternKind.ERROR)
    for pattern, _times in Counter(x for x in every if not x.general).most_common(_MOST_KINDS):
        shown = np.array([pattern in each.patterns for each in failed])
        yield findings.observation(pattern, shown, failed, design, sampled=sampled)


def _one_source(
    profiles: Sequence[Profile], labels: Sequence[TraceLabels], design: Design, sampled: bool
) -> list[Finding]:
    """The user or thread with many of the failures. The tests count it only once."""
    sources = [
        N_("came from the user %(user)s", user=quoted_name(each.facets[USER][0]))
        if USER in each.facets
        else each.thread_id
        and N_("came from the thread %(thread)s", thread=quoted_name(each.thread_id))
        for each in labels
    ]
    failed = np.array([each.failed for each in profiles])
    for words, times in Counter(filter(None, compress(sources, failed))).most_common(1):
        shown = np.array([each == words for each in sources])
        usual = shown[~failed].mean() if not failed.all() else 1.0
        if times >= 5 and times / count(failed) >= max(_ONE_SOURCE, 3 * usual):
            pattern = Pattern(PatternKind.SLICE, words)
            return [findings.observation(pattern, shown, profiles, design, sampled=sampled)]
    return []
