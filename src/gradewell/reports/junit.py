"""JUnit XML for a CI system's test view: a test case for each trial, and for each gate."""

import html
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gradewell.analysis.gates.result import GateResult
from gradewell.analysis.summaries.summary import Summary
from gradewell.records.trial import Status, Trial
from gradewell.reports.verdicts import failed_scores, reason, trial_lines
from gradewell.reports.wording import gist

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_NAME_LENGTH, _TEXT_LENGTH = 100, 4000
_CHECK_OUTCOMES = {"passed": "", "failed": "failure", "undecided": "error"}


@dataclass(slots=True)
class _Case:
    name: str
    outcome: str = ""
    """`failure`, `error` or `skipped`; empty for a pass."""
    message: str = ""
    details: str = ""
    seconds: float = 0.0


def junit_xml(summary: Summary, trials: Iterable[Trial], gate: GateResult) -> Iterator[str]:
    """Yield the XML in pieces, so that a large experiment is never in memory at once."""
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="{_xml(summary.name)}">\n'
    yield from _suite(summary.dataset, _trial_cases(summary, trials))
    if gate.checks:
        checks = (_Case(c.name, _CHECK_OUTCOMES[c.status], c.message) for c in gate.checks)
        yield from _suite("gate", checks)
    yield "</testsuites>\n"


def _trial_cases(summary: Summary, trials: Iterable[Trial]) -> Iterator[_Case]:
    missing = summary.missing
    for trial in trials:
        missing -= trial.status == Status.MISSING
        yield _trial_case(summary, trial)
    if missing > 0:
        yield _Case("trials that did not run", "error", f"Not run: {missing:,}.")


def _trial_case(summary: Summary, trial: Trial) -> _Case:
    # CI systems track a test by its name, so it must be unique and the same in every run.
    question = " ".join(gist(trial.inputs)[:_NAME_LENGTH].split())
    repetition = f" #{trial.repetition + 1}" if summary.repetitions > 1 else ""
    case = _Case(f"{question} [{trial.example_id}]{repetition}")
    case.seconds = trial.measures.latency or 0.0
    failed = failed_scores(summary, trial)
    unscored = [key for key, s in summary.scores.items() if s.ungraded and key not in trial.scores]
    if trial.status != Status.DONE:
        outcomes = {Status.SKIPPED: "skipped", Status.PAUSED: "failure"}
        case.outcome = outcomes.get(trial.status, "error")
        case.message = trial.error or str(trial.status)
    elif failed or unscored:
        case.outcome = "failure" if any(score.error is None for score in failed) else "error"
        reasons = [f"{score.key} {reason(score)}" for score in failed]
        case.message = "; ".join(reasons + [f"{key} ungraded" for key in unscored])
    if case.outcome:
        lines = trial_lines(trial, list(trial.scores.values()))
        case.details = "\n".join(f"{heading}: {text[:_TEXT_LENGTH]}" for heading, text in lines)
    return case


def _suite(name: str, cases: Iterable[_Case]) -> Iterator[str]:
    name = _xml(name)
    outcomes: Counter[str] = Counter()
    seconds = 0.0
    # The totals come before the cases in the XML, so the cases are buffered in a file.
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as body:
        for case in cases:
            outcomes[case.outcome] += 1
            seconds += case.seconds
            body.write(_element(name, case))
        yield (
            f'<testsuite name="{name}" tests="{outcomes.total()}" failures="{outcomes["failure"]}" '
            f'errors="{outcomes["error"]}" skipped="{outcomes["skipped"]}" time="{seconds:.3f}">\n'
        )
        body.seek(0)
        yield from body
    yield "</testsuite>\n"


def _element(suite: str, case: _Case) -> str:
    start = f'<testcase classname="{suite}" name="{_xml(case.name)}" time="{case.seconds:.3f}"'
    if not case.outcome:
        return start + "/>\n"
    message, details = _xml(case.message[:_TEXT_LENGTH]), _xml(case.details)
    return f'{start}><{case.outcome} message="{message}">{details}</{case.outcome}></testcase>\n'


def _xml(text: str) -> str:
    return html.escape(_NOT_IN_XML.sub(lambda found: ascii(found[0])[1:-1], text))
