"""The report of an experiment's summary. The HTML templates use its parts too."""

import shlex
from collections.abc import Mapping, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from gradewell.analysis.advice import how_to_settle
from gradewell.analysis.summaries.classes import UNKNOWN, predicted_names
from gradewell.analysis.summaries.metrics import Efficiency
from gradewell.analysis.summaries.summary import ScoreSummary, Summary
from gradewell.analysis.traffic import Traffic
from gradewell.records.divergence import OFFLINE
from gradewell.records.example import Example
from gradewell.records.perturbation import GRADED_BY
from gradewell.records.span import Usage
from gradewell.records.translation import N_, Deferred, _, localized, ngettext
from gradewell.records.trial import Trial
from gradewell.reports.layout import WARNING, Cases, Heading, table
from gradewell.reports.replay import SharedChange, draw_changes, replay_facts
from gradewell.reports.terminal import safe
from gradewell.reports.verdicts import failed_scores, trial_lines
from gradewell.reports.wording import (
    about,
    between,
    counted,
    dollars,
    figure,
    first_few,
    gist,
    percent,
    seconds,
    with_direction,
)

FLAKY_SHOWN = 3
_HEADINGS = ("score", "mean", "95% interval", "trials", "judge")
_MOST_CLASSES = 8
_PAUSED = N_("%(count)s paused")
_STATES = {
    "running": N_("running"),
    "finished": N_("finished"),
    "interrupted": N_("interrupted"),
    "stopped_early": N_("stopped early"),
}


def draw_summary(
    summary: Summary,
    failures: list[Trial],
    examples: Mapping[str, Example] | None = None,
    finding: str | None = None,
    changes: Sequence[SharedChange] = (),
    prompts: Sequence[RenderableType] = (),
) -> Group:
    """The whole report. With `examples` (by id), flaky ones are named by their question."""
    parts: list[RenderableType] = [Heading(summary.name), safe(provenance(summary), style="dim")]
    if rows := score_rows(summary):
        width = len(_HEADINGS) - (not any(row[-1] for row in rows))
        parts += ["", table(_HEADINGS[:width], (row[:width] for row in rows))]
    parts += [safe(note, style=WARNING) for note in caveats(summary)]
    for key, score in summary.scores.items():
        for rows in filter(None, (class_table(key, score), reliability(key, score))):
            parts += ["", table(rows[0], rows[1:])]
        if score.flaky:
            parts.append(_flaky(score.flaky, examples or {}))
    if lines := metric_lines(summary):
        parts += ["", table(("", ""), lines)]
    parts += prompts
    if changes:
        parts.append(draw_changes(shlex.quote(summary.name), changes))
    if finding:
        parts += ["", safe(finding, style="cyan")]
    if failures:
        trials = [trial_lines(trial, failed_scores(summary, trial)) for trial in failures]
        parts.append(Cases("First failures", trials))
    return Group(*parts)


def _flaky(ids: list[str], examples: Mapping[str, Example]) -> Text:
    names = [
        gist(examples[each].inputs) if each in examples else each for each in ids[:FLAKY_SHOWN]
    ]
    line = Text(f"{counted(len(ids), 'flaky example')} (passed and failed): ")
    line += Text("; ").join(safe(name, 40, "dim") for name in names)
    return line + ("; …" if len(ids) > FLAKY_SHOWN else "")


def provenance(summary: Summary) -> str:
    size = ngettext("%(num)s trial", "%(num)s trials", summary.trials)
    if summary.trials < summary.planned:
        size = ngettext(
            "%(some)s of %(num)s trial",
            "%(some)s of %(num)s trials",
            summary.planned,
            some=f"{summary.trials:,}",
        )
    if summary.repetitions > 1:
        examples = ngettext("%(num)s example", "%(num)s examples", summary.examples)
        size += f" ({examples} × {summary.repetitions})"
    parts = [
        size,
        _("%(name)s version %(number)s", name=summary.dataset, number=summary.dataset_version),
    ]
    if (commit := str(summary.git.get("commit") or "")[:7]) and summary.git.get("dirty"):
        parts.append(_("commit %(commit)s with uncommitted changes", commit=commit))
    elif commit:
        parts.append(_("commit %(commit)s", commit=commit))
    return " · ".join([*parts, localized(_STATES.get(summary.state, summary.state))])


def score_rows(summary: Summary) -> list[list[str]]:
    """The rows of the table of scores."""
    rows = [
        [key, figure(score.mean), interval(score), tally(score), judges(score)]
        for key, score in summary.scores.items()
    ]
    for key, whole in summary.summary_scores.items():
        value = whole["value"]
        why = _("ungraded: %(error)s", error=whole["error"]) if whole["error"] else whole["comment"]
        shown = value if isinstance(value, str) else figure(value)
        rows.append([key, shown, "", _("whole experiment") + (f": {why}" if why else ""), ""])
    return rows


def interval(score: ScoreSummary) -> str:
    text = between(score.low, score.high)
    return about(text) if score.approximate and score.low is not None else text


def tally(score: ScoreSummary) -> str:
    if score.counts:
        parts = [f"{name[:40]} {times:,}" for name, times in score.counts.items()]
        parts = first_few(parts, _MOST_CLASSES)
    elif score.passed is not None:
        parts = [
            _(
                "%(passed)s of %(graded)s passed",
                passed=f"{score.passed:,}",
                graded=f"{score.graded:,}",
            )
        ]
    elif score.range and score.graded:
        low, high = map("{:g}".format, score.range)
        parts = [
            _(
                "%(count)s graded from %(low)s to %(high)s",
                count=f"{score.graded:,}",
                low=low,
                high=high,
            )
        ]
    else:
        parts = [_("%(count)s graded", count=f"{score.graded:,}")]
    parts += _nonzero(
        (score.unsure, N_("%(count)s unsure")),
        (score.ungraded - score.waiting, N_("%(count)s ungraded")),
        (score.waiting, N_("%(count)s being graded")),
        (score.not_applicable, N_("%(count)s not applicable")),
        (score.left_out, N_("%(count)s left out")),
    )
    return with_direction(", ".join(parts), score.lower_is_better)


def judges(score: ScoreSummary) -> str:
    if len(score.judges) > 1:
        return ", ".join(f"{judge} ({times:,})" for judge, times in score.judges.items())
    return score.judge or ""


def _nonzero(*counts: tuple[int, Deferred]) -> list[str]:
    return [localized(words.filled(count=f"{number:,}")) for number, words in counts if number]


def _both(parts: list[str]) -> str:
    return _("%(one)s and %(other)s", one=parts[0], other=parts[1]) if parts[1:] else parts[0]


def caveats(summary: Summary) -> list[str]:
    """Warnings about errors, unsure verdicts and missing results."""
    notes, is_running = [], summary.state == "running"
    if unanswered := _nonzero(
        (summary.errors, N_("%(count)s ended in an error")), (summary.paused, _PAUSED)
    ):
        counts = _("Trials with no answer: %(counts)s.", counts=_both(unanswered))
        notes.append(f"{counts} {_rule_for_unanswered(summary)}")
    for key, score in summary.scores.items():
        if score.mean_of_answers is not None:
            sentence = _(
                "For trials with an answer, the mean of %(key)s is %(mean)s.",
                key=key,
                mean=figure(score.mean_of_answers),
            )
            advice = " " + _("To get a mean for all trials, declare its range.")
            notes.append(sentence + advice * bool(score.left_out))
        if unknown := sum(row.get(UNKNOWN, 0) for row in (score.confusion or {}).values()):
            if is_running:
                trials = ngettext("%(num)s unfinished trial", "%(num)s unfinished trials", unknown)
            else:
                trials = ngettext(
                    "%(num)s ungraded or missing trial",
                    "%(num)s ungraded or missing trials",
                    unknown,
                )
            notes.append(
                _(
                    "Recall and F1 of %(key)s count %(trials)s as wrong. The true values may be "
                    "higher.",
                    key=key,
                    trials=trials,
                )
            )
        in_matrix = sum(sum(row.values()) for row in (score.confusion or {}).values())
        if score.confusion and (absent := score.graded - in_matrix + unknown) > 0:
            trials = ngettext("%(num)s trial", "%(num)s trials", absent)
            notes.append(
                _(
                    "The class table of %(key)s omits %(trials)s whose expected class is unknown.",
                    key=key,
                    trials=trials,
                )
            )
    if unsure := sum(score.unsure for score in summary.scores.values()):
        # Each command gets its own line, so that wrapping does not break it.
        advice = how_to_settle(summary.name, "\n")
        notes.append(
            _(
                "Unsure verdicts: %(unsure)s. The means use the best guesses, and the "
                "intervals are wider because those may be wrong.\n%(advice)s",
                unsure=f"{unsure:,}",
                advice=advice,
            )
        )
    # What a run has not reached yet is no gap.
    ungraded = sum(score.ungraded - score.waiting for score in summary.scores.values())
    missing = summary.missing - (summary.planned - summary.trials) * is_running
    gaps = [ngettext("%(num)s trial missing", "%(num)s trials missing", missing)] if missing else []
    gaps += (
        [ngettext("%(num)s score ungraded", "%(num)s scores ungraded", ungraded)]
        if ungraded
        else []
    )
    if gaps:
        notes.append(
            _(
                "Incomplete: %(gaps)s. The means do not count them. The intervals are wider, "
                "because they could have any value.",
                gaps=_both(gaps),
            )
        )
    if summary.out_of_turns:
        conversations = ngettext(
            "%(num)s conversation", "%(num)s conversations", summary.out_of_turns
        )
        notes.append(
            _(
                "--max-turns ended %(conversations)s before the simulated user did. What was "
                "done until then is graded.",
                conversations=conversations,
            )
        )
    if left := summary.stability.error_kinds.get(OFFLINE):
        trials = ngettext("%(num)s trial", "%(num)s trials", left)
        notes.append(
            _(
                "Offline, %(trials)s could not run without a model. If the change is meant, "
                "run again with a key and not offline, and export that as the new baseline.",
                trials=trials,
            )
        )
    if summary.unreviewed and summary.scores:
        examples = ngettext("%(num)s example", "%(num)s examples", summary.examples)
        notes.append(
            _(
                "A model wrote %(unreviewed)s of the %(examples)s, and nobody had reviewed "
                "them. Their references may be wrong. To review them: `gradewell dataset "
                "accept %(dataset)s`.",
                unreviewed=f"{summary.unreviewed:,}",
                examples=examples,
                dataset=shlex.quote(summary.dataset),
            )
        )
    if summary.state == "stopped_early":
        notes.append(
            _(
                "The run stopped early because the comparison was decided. Its intervals are "
                "wider (confidence sequences), so that they stay valid. `gradewell resume` "
                "runs the rest."
            )
        )
    return notes


def _rule_for_unanswered(summary: Summary) -> str:
    scores = summary.scores.values()
    has_exceptions = any(score.left_out and score.kind == "pass_fail" for score in scores)
    if _has_numbers(summary) and has_exceptions:
        return _(
            "Such trials fail every pass/fail score, and get the worst value of other scores, "
            "except where they are left out."
        )
    if _has_numbers(summary):
        return _("Such trials fail every pass/fail score, and get the worst value of other scores.")
    if has_exceptions:
        return _("Such trials fail every pass/fail score, except where they are left out.")
    return _("Such trials fail every pass/fail score.")


def _has_numbers(summary: Summary) -> bool:
    return any(score.kind == "number" and not score.left_out for score in summary.scores.values())


def reliability(key: str, score: ScoreSummary) -> list[list[str]]:
    """The table of pass^k and pass@k, with its heading row. Empty without repetitions."""
    if not score.pass_all or not score.pass_any or len(score.pass_all) < 2:
        return []
    most = len(score.pass_all)
    shown = [*range(1, min(most, 6)), most]
    return [
        [_("%(key)s over k tries", key=key), *(f"k={k}" for k in shown)],
        [_("all pass (pass^k)"), *(f"{score.pass_all[k - 1]:.3f}" for k in shown)],
        [_("any passes (pass@k)"), *(f"{score.pass_any[k - 1]:.3f}" for k in shown)],
    ]


def class_table(key: str, score: ScoreSummary) -> list[list[str]]:
    """The table of classes, with its heading row. With few classes it has the confusion matrix."""
    if not score.per_class or not score.confusion:
        return []
    fits = len(score.per_class) <= _MOST_CLASSES
    predicted = predicted_names(score.confusion) if fits else []
    ranked = sorted(score.per_class.items(), key=lambda item: (not item[1].support, item[1].f1))
    title = (
        _("%(key)s, expected", key=key)
        if fits
        else _("%(key)s, worst of %(count)s", key=key, count=f"{len(ranked):,}")
    )
    rows = [[title, _("precision"), _("recall"), "F1", _("trials")]]
    rows[0] += [f"→ {name[:16] or '(none)'}" for name in predicted] if fits else [_("mistaken for")]
    for name, figures in score.per_class.items() if fits else ranked[:_MOST_CLASSES]:
        row = score.confusion.get(name, {})
        wrong = sorted((other for other in row if other != name), key=lambda other: -row[other])
        mistakes = ", ".join(f"{other[:24]} {row[other]:,}" for other in wrong[:3])
        rows.append(
            [
                name or "(none)",
                *map(figure, (figures.precision, figures.recall, figures.f1)),
                f"{figures.support:,}",
                *([f"{row.get(other, 0):,}" for other in predicted] if fits else [mistakes]),
            ]
        )
    return rows


def metric_lines(summary: Summary) -> list[tuple[str, str]]:
    """The lines under the scores: speed, spending, quality and stability."""
    lines = [
        ("efficiency", _speed(summary.efficiency)),
        ("target usage", spending(summary.efficiency)),
        ("replay", replay_facts(summary)),
        ("user usage", _usage(summary.user_usage)),
        ("judge usage", _usage(summary.judge_usage)),
        ("quality", _quality(summary)),
        ("stability", _stability(summary)),
    ]
    return [(name, " · ".join(parts)) for name, parts in lines if parts]


def timing(efficiency: Efficiency | Traffic) -> list[str]:
    parts = []
    if latency := efficiency.latency:
        p50, p95, p99 = map(seconds, (latency.p50, latency.p95, latency.p99))
        parts.append(f"latency p50 {p50}, p95 {p95}, p99 {p99}")
    if efficiency.first_token:
        parts.append(f"first token p50 {seconds(efficiency.first_token.p50)}")
    return parts


def _speed(efficiency: Efficiency) -> list[str]:
    parts = timing(efficiency)
    if rate := efficiency.trials_per_second:
        parts.append(f"{rate:,.0f} trials/s" if rate >= 10 else f"{rate:.2g} trials/s")
    return parts


def spending(used: Efficiency | Traffic) -> list[str]:
    parts = []
    if used.input_tokens or used.output_tokens:
        cached = reasoning = ""
        if isinstance(used, Efficiency):
            cached = f" ({used.cached_tokens:,} cached)" if used.cached_tokens else ""
            reasoning = f" ({used.reasoning_tokens:,} reasoning)" if used.reasoning_tokens else ""
        parts.append(
            f"{used.input_tokens:,} tokens in{cached}, {used.output_tokens:,} out{reasoning}"
        )
    if used.cost is not None:
        parts.append(dollars(used.cost))
    elif used.known_cost:
        unpriced = counted(used.unpriced_calls, "call")
        parts.append(f"cost unknown: {dollars(used.known_cost)} and {unpriced} with no known price")
    elif parts or used.model_calls:
        parts.append("cost unknown")
    calls = ((used.model_calls, "model call"), (used.tool_calls, "tool call"))
    return parts + [counted(number, noun) for number, noun in calls if number]


def _usage(usage: Usage | None) -> list[str]:
    if not usage or not (usage.input_tokens or usage.output_tokens or usage.cost):
        return []
    cost = "cost unknown" if usage.cost is None else dollars(usage.cost)
    return [f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out", cost]


def _quality(summary: Summary) -> list[str]:
    rate = summary.quality.completion_rate
    parts = [] if rate is None else [f"{percent(rate)} completed"]
    parts += _nonzero((summary.paused, _PAUSED), (summary.skipped, N_("%(count)s skipped")))
    for key, feedback in list(summary.quality.feedback.items())[:_MOST_CLASSES]:
        of = f" on {key}" if key else ""
        labels = counted(feedback.labels, "label")
        parts.append(f"human feedback{of} {figure(feedback.mean)} ({labels})")
    return parts


def _stability(summary: Summary) -> list[str]:
    stability = summary.stability
    if stability.error_rate is None:
        parts = []
    elif stability.error_rate:
        kinds = [f"{kind} {times:,}" for kind, times in stability.error_kinds.items()][:5]
        parts = [f"{percent(stability.error_rate)} errors" + f" ({', '.join(kinds)})" * bool(kinds)]
    else:
        parts = ["no errors"]
    # A perturbed run has a stricter measure of recovery than that the trial ended with an answer.
    if stability.tool_errors and GRADED_BY["tool-errors"] not in summary.scores:
        errors = counted(stability.tool_errors, "tool error")
        parts.append(f"recovered from {stability.recovered_tool_errors:,} of {errors}")
    if stability.retries:
        parts.append(f"{stability.retries:,} {'retry' if stability.retries == 1 else 'retries'}")
    return parts
