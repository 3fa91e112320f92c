"""The verdict of a score or a trial in words, for every kind of report."""

from collections.abc import Iterable
from typing import NamedTuple

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.conventions import SCENARIO, named
from gradewell.records.example import TEST_CASE
from gradewell.records.score import IS_GOOD, Score, as_number
from gradewell.records.thread import ThreadSummary
from gradewell.records.translation import N_
from gradewell.records.trial import Status, Trial
from gradewell.reports.answer import answer_lines
from gradewell.reports.wording import figure, gist
from gradewell.store.experiments.trials import NOT_GRADED_YET


class Verdict(NamedTuple):
    state: str
    """`pass`, `fail`, `warn`, `live` or `plain`."""
    word: str
    sure: bool = True


_PASSED, _FAILED = N_("passed"), N_("failed")
_OF_STATUS = {
    Status.FAILED: Verdict("fail", N_("error")),
    Status.PAUSED: Verdict("fail", N_("paused")),
    Status.MISSING: Verdict("warn", N_("no answer")),
    Status.SKIPPED: Verdict("plain", N_("skipped")),
}


def verdict_of(score: Score, summary: Summary | None = None) -> Verdict:
    """A score's verdict. Only the `summary` can tell whether a 0 or 1 is pass/fail or a number."""
    if score.error == NOT_GRADED_YET and summary and summary.state == "running":
        return Verdict("live", N_("being graded"))
    if score.error is not None:
        return Verdict("warn", N_("ungraded"))
    if score.value is None:
        return Verdict("plain", N_("does not apply"))
    whole = summary.scores.get(score.key) if summary else None
    kind = whole.kind if whole else score.kind
    if kind in ("number", "class") or (number := as_number(score.value)) not in (0, 1):
        shown = score.value if isinstance(score.value, str) else figure(score.value)
        if type(score.value) is int and IS_GOOD in (score.details or ()):
            shown = str(score.value)
        is_good = (score.details or {}).get(IS_GOOD)  # a rating on a declared scale
        state = "plain" if is_good is None else "pass" if is_good else "fail"
        return Verdict(state, shown, score.sure)
    if bool(number) != (whole or score).lower_is_better:
        return Verdict("pass", _PASSED, score.sure)
    return Verdict("fail", _FAILED, score.sure)


def outcome_of(trial: Trial, summary: Summary | None = None) -> Verdict:
    if trial.status is not Status.DONE:
        return _OF_STATUS[trial.status]
    return _worst(verdict for _, verdict in worst_first(trial, summary))


def thread_outcome(thread: ThreadSummary) -> Verdict:
    if thread.errors:
        return _OF_STATUS[Status.FAILED]
    return _worst(verdict for _score, verdict in ranked(thread.scores.values()))


def ranked(scores: Iterable[Score]) -> list[tuple[Score, Verdict]]:
    """Scores that carry their own scale, with their verdicts, worst first."""
    given = (each for each in scores if each.value is not None or each.error or each.comment)
    return sorted(((each, verdict_of(each)) for each in given), key=lambda each: _rank(each[1]))


def _worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The outcome of verdicts that are sorted worst first. A rating's word is only its number."""
    worst = next((each for each in verdicts if each.state != "plain"), Verdict("plain", N_("done")))
    return worst._replace(word={"pass": _PASSED, "fail": _FAILED}.get(worst.state, worst.word))


def worst_first(trial: Trial, summary: Summary | None = None) -> list[tuple[Score, Verdict]]:
    """A trial's scores with their verdicts, worst first. Empty if the trial has no answer."""
    scores = trial.scores.values() if trial.status is Status.DONE else ()
    found = [(score, verdict_of(score, summary)) for score in scores]
    return sorted(found, key=lambda each: _rank(each[1]))


def failed_scores(summary: Summary, trial: Trial) -> list[Score]:
    """A trial's scores that failed or are ungraded."""
    scores = (score for key, score in trial.scores.items() if key in summary.scores)
    return [score for score in scores if verdict_of(score, summary).state in ("fail", "warn")]


def reason(score: Score) -> str:
    """A score's verdict, with its error or comment."""
    verdict, why = verdict_of(score), score.error or score.comment
    return verdict.word + " (unsure)" * (not verdict.sure) + (f": {why}" if why else "")


def is_scenario(trial: Trial) -> bool:
    """Whether its input is what a simulated user plays."""
    return bool(named(trial.inputs, SCENARIO))


def trial_lines(trial: Trial, scores: list[Score]) -> list[tuple[str, str]]:
    """A trial as (name, text) lines, with the reasons for the given scores."""
    lines = [
        ("test", trial.metadata.get("test", "") if trial.example_id.startswith(TEST_CASE) else ""),
        ("scenario" if is_scenario(trial) else "question", gist(trial.inputs)),
        ("reference", gist(trial.reference_outputs)),
        *(answer_lines(trial) if trial.status == Status.DONE else ()),
    ]
    if trial.status == Status.PAUSED:
        lines.append(("paused", trial.error or "The agent stopped to wait for a person."))
    elif trial.status != Status.DONE:
        lines.append(("error", trial.error or "No answer was recorded."))
    else:
        lines += [(score.key, reason(score)) for score in scores]
    return [(name, text) for name, text in lines if text]


def _rank(verdict: Verdict) -> tuple[int, bool]:
    """Sort order. A sure fail comes before an unsure one, and an unsure pass before a sure one."""
    rank = ("fail", "warn", "live", "plain", "pass").index(verdict.state)
    return rank, verdict.sure != (verdict.state == "fail")
