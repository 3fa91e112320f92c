"""`gradewell diagnose`"""

from gradewell.api.diagnosis import diagnose as diagnose_experiment
from gradewell.cli.options import AsJson, ExperimentName
from gradewell.cli.output import print_json
from gradewell.reports.terminal import out
from gradewell.workspace.insights import diagnosing


def diagnose(
    experiment: ExperimentName = "latest",
    /,
    *,
    key: str | None = None,
    judge: str | None = None,
    cases: int = diagnosing.CASES_SHOWN,
    most_trials: int = diagnosing.TRIALS_READ,
    as_json: AsJson = False,
) -> None:
    """Find patterns that are more common in failed trials than in passed ones. Needs no LLM.

    Args:
        key: The score to explain. Default: the first pass/fail score with a failure.
        judge: With `PROVIDER:MODEL`, that LLM also groups the failures and suggests a fix. With
            `embedded`, no LLM is called. Default: GRADEWELL_JUDGE.
        cases: How many examples to show for each finding.
        most_trials: Read at most this many trials. A larger experiment is sampled.
    """
    diagnosis = diagnose_experiment(experiment, key, judge=judge, most_trials=most_trials)
    if as_json:
        print_json(diagnosis.as_dict())
    else:
        out().print(diagnosis.draw(max(cases, 0)))
