"""A score or a trial as a state, which has a sign and a word as well as a colour."""

from typing import NamedTuple

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.score import Score, as_number
from gradewell.records.trial import Status, Trial
from gradewell.reports.wording import figure


class Verdict(NamedTuple):
    state: str
    """`pass`, `fail`, `warn` or `plain`."""
    word: str
    sure: bool = True


_OF_STATUS = {
    Status.FAILED: Verdict("fail", "error"),
    Status.PAUSED: Verdict("fail", "paused"),
    Status.MISSING: Verdict("warn", "no answer"),
    Status.SKIPPED: Verdict("plain", "skipped"),
}


def verdict_of(score: Score, summary: Summary | None = None) -> Verdict:
    """Whether a 0 or a 1 is pass/fail depends on the key's other values, which a summary knows."""
    if score.error is not None:
        return Verdict("warn", "ungraded")
    if score.value is None:
        return Verdict("plain", "does not apply")
    whole = summary.scores.get(score.key) if summary else None
    kind = whole.kind if whole else score.kind
    if kind in ("number", "class") or (number := as_number(score.value)) not in (0, 1):
        shown = score.value if isinstance(score.value, str) else figure(score.value)
        return Verdict("plain", shown, score.sure)
    if bool(number) != score.lower_is_better:
        return Verdict("pass", "passed", score.sure)
    return Verdict("fail", "failed", score.sure)


def outcome_of(trial: Trial, summary: Summary | None = None) -> Verdict:
    if trial.status is not Status.DONE:
        return _OF_STATUS[trial.status]
    verdicts = (verdict for _, verdict in worst_first(trial, summary))
    return next((each for each in verdicts if each.state != "plain"), Verdict("plain", "done"))


def worst_first(trial: Trial, summary: Summary | None = None) -> list[tuple[Score, Verdict]]:
    """Nothing for a trial without an answer, whose error says it all."""
    scores = trial.scores.values() if trial.status is Status.DONE else ()
    found = [(score, verdict_of(score, summary)) for score in scores]
    return sorted(found, key=lambda each: _rank(each[1]))


def _rank(verdict: Verdict) -> tuple[int, bool]:
    """One sure fail decides a trial, and one unsure pass leaves it in doubt."""
    rank = ("fail", "warn", "plain", "pass").index(verdict.state)
    return rank, verdict.sure != (verdict.state == "fail")
