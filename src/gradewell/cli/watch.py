"""`gradewell watch`"""

import _thread
import math
import signal
import time
from dataclasses import asdict
from difflib import get_close_matches
from typing import Annotated, Any

from cyclopts import Parameter

from gradewell.analysis.gates.thresholds import MEASURES
from gradewell.cli import options
from gradewell.cli.app import Exit
from gradewell.cli.output import print_json, stdout_to_stderr
from gradewell.cli.projects import wait_for_project
from gradewell.evaluators.grading import as_evaluators
from gradewell.records.alert import Alert
from gradewell.records.errors import BadInput, describe
from gradewell.records.period import duration_of
from gradewell.records.secrets import redact
from gradewell.records.thread import DEFAULT_IDLE, OF_THREAD
from gradewell.reports.alerts import alert_evidence, alert_title
from gradewell.reports.terminal import note
from gradewell.workspace.insights.gates import Gate
from gradewell.workspace.projects.project import Project
from gradewell.workspace.projects.scoring import LOOK_BACK, POLL_SECONDS, Grading
from gradewell.workspace.watching.watch import Watch
from gradewell.workspace.watching.webhook import Webhook, checked_url


def watch(
    project: Annotated[str, Parameter(help="A project's name.")],
    /,
    *,
    evaluators: options.Evaluators = None,
    min: list[str] | None = None,
    max: list[str] | None = None,
    webhook: Annotated[str | None, Parameter(env_var="GRADEWELL_WEBHOOK")] = None,
    pages_url: str = "http://localhost:8765",
    silence: str | None = None,
    judge: options.Judge = None,
    sample: float = 1.0,
    threads: bool = False,
    idle: str | None = None,
    limits: options.LimitOptions = options.NO_LIMITS,
    as_json: options.AsJson = False,
) -> Exit:
    """Grade a project's new traces, and post an alert when a limit is passed or traffic stops.

    Args:
        min: `KEY=X`: alert when the mean of a score, or of users' feedback, is below X.
        max: `KEY=X`: alert when a score, `errors`, `cost`, `tokens`, `latency` or a percentile
            such as `latency_p95` is above X.
        webhook: Post alerts to this address, as Slack's incoming webhooks take them.
        pages_url: The address of `gradewell serve`, for an alert's links.
        silence: Alert after this long with no trace, such as 10min, or `never`. By default the
            project's usual traffic at that time of day decides.
        sample: The fraction of the traces to grade, such as 0.1.
        threads: Grade whole conversations, once they are idle.
        idle: How long a thread must have had no turn, such as 30s. Default: 10min.
    """
    thresholds = Gate.from_texts(min=min, max=max).thresholds
    threads = threads or idle is not None
    named = [each.key + OF_THREAD * threads for each in as_evaluators(evaluators)]
    thresholds.check_keys([*named, *(x.key for x in thresholds.limits() if x.key not in MEASURES)])
    longest = None if silence is None else math.inf if silence == "never" else duration_of(silence)
    webhook = webhook if webhook is None else checked_url(webhook, "--webhook")
    pages_url = checked_url(pages_url, "--pages-url")
    settings = limits.keywords(judge=judge, sample=sample, threads=threads)
    settings["idle"] = duration_of(idle or DEFAULT_IDLE)
    if (found := Project.find(project) or wait_for_project(project)) is None:
        return Exit.DONE

    hook = Webhook(webhook, pages_url, found.store, found.record) if webhook else None
    watching = Watch(found.store, found.record, thresholds, longest, hook)
    for limit in thresholds.limits():
        _check_key(limit.key, [*named, *watching.known_keys(), *MEASURES])
    note(f"Watching `{found.name}`: {', '.join(watching.names)}. Ctrl-C stops.")
    given: list[Alert] = []
    try:
        with stdout_to_stderr():
            code = _run(found, watching, evaluators, settings, given)
    except Exception as error:
        if hook:  # nobody reads the terminal of a service
            hook.tell(f"gradewell watch has stopped. {redact(describe(error))[:500]}")
        raise
    if as_json:
        print_json({"alerts": list(map(asdict, given))})
    return code


def _check_key(key: str, known: list[str]) -> None:
    """An evaluator may give any key, and feedback may come later. So only a typo is refused."""
    if key in known:
        return
    if close := get_close_matches(key, known, n=1, cutoff=0.88):
        raise BadInput(f"There is no score or feedback `{key}`. Did you mean `{close[0]}`?")
    note(f"No score or feedback is named `{key}` yet. It can't alert until one is.", "yellow")


def _run(
    project: Project,
    watching: Watch,
    evaluators: list[str] | None,
    settings: dict[str, Any],
    given: list[Alert],
) -> Exit:
    """Watch until Ctrl-C, or until an error."""
    grading, errors = Grading(), list[Exception]()
    # After a long pause, grade the traces that came meanwhile.
    paused_at = watching.last_checked() or math.inf
    since = paused_at - LOOK_BACK if paused_at < time.time() - LOOK_BACK / 2 else None

    def on_alert(alert: Alert) -> None:
        given.append(alert)
        note(
            f"{alert_title(alert)} {alert_evidence(alert)}", "green" if alert.is_recovery else "red"
        )

    def on_error(error: Exception) -> None:
        errors.append(error)
        _thread.interrupt_main(signal.SIGTERM)  # a background job ignores SIGINT

    try:
        with watching.running(on_alert, on_error):
            if not evaluators:
                while True:
                    time.sleep(POLL_SECONDS)
            project.score(evaluators, since=since, follow=True, grading=grading, **settings)
    except KeyboardInterrupt:
        if errors:
            raise errors[0] from None
        return Exit.DONE
    raise BadInput(f"Grading stopped: {grading.stopped_because}.")
