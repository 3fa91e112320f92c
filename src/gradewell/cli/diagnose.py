"""`gradewell diagnose`"""

from gradewell.api.diagnosis import diagnose as diagnose_experiment
from gradewell.cli.options import AsJson, Since, refuse_for
from gradewell.cli.output import print_json
from gradewell.cli.trace_options import ALL_TRACES, TraceOptions
from gradewell.records.errors import BadInput
from gradewell.reports.terminal import out
from gradewell.workspace.insights.diagnosing import CASES_SHOWN, Diagnosis
from gradewell.workspace.projects.diagnosing import ProjectDiagnosis
from gradewell.workspace.projects.project import Project


def diagnose(
    experiment: str = "latest",
    /,
    *,
    key: str | None = None,
    judge: str | None = None,
    cases: int = CASES_SHOWN,
    most_trials: int | None = None,
    since: Since = None,
    until: str | None = None,
    against: str | None = None,
    traces: TraceOptions = ALL_TRACES,
    as_json: AsJson = False,
) -> None:
    """Find patterns that are more common in failed trials or traces than in others. Needs no LLM.

    Args:
        experiment: An experiment's name, id or tag, or `latest`; or a project's name.
        key: The score to explain. Default: the first pass/fail score with a failure. A project
            also has `error`, `disliked` and `label`, and by default each is explained.
        judge: With `PROVIDER:MODEL`, that LLM also groups the failures and suggests a fix. With
            `embedded`, no LLM is called. Default: GRADEWELL_JUDGE.
        cases: How many examples to show for each finding.
        most_trials: Read at most this many. More are sampled. Default: 5,000 trials, or 1,000
            traces.
        until: For a project: the end of the period. Default: now.
        against: For a project: the earlier period to compare with, as `START` or `START..END`.
            Default: the period of the same length that ends at --since.
    """
    if project := Project.find(experiment):
        refuse_for("A project", {"--judge": judge})
        if against and not since:
            raise BadInput("--against needs --since, which says when the later period starts.")
        start, _, end = (against or "").partition("..")
        earlier, filters = (start or None, end or None), traces.filters()
        diagnosis: Diagnosis | ProjectDiagnosis = project.diagnose(
            since, until, key=key, against=earlier, most_traces=most_trials, **filters
        )
    else:
        period = {"--since": since, "--until": until, "--against": against}
        refuse_for("An experiment", period | traces.flags())
        diagnosis = diagnose_experiment(experiment, key, judge=judge, most_trials=most_trials)
    if as_json:
        print_json(diagnosis.as_dict())
    else:
        out().print(diagnosis.draw(max(cases, 0)))
