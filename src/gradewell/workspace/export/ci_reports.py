"""An experiment as a document for CI: Markdown for a pull request, or JUnit XML."""

from pathlib import Path

from gradewell.analysis.summaries.summary import summarize
from gradewell.files.writing import replacing
from gradewell.reports.junit import junit_xml
from gradewell.reports.markdown import as_markdown
from gradewell.store.bulk import pages
from gradewell.store.traces.acting_spans import with_acting_spans
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.gates import Gate
from gradewell.workspace.insights.reporting import gate_report, summary_report

_CASES_SHOWN = 10

_TRIALS_AT_ONCE = 20


def write_markdown(experiment: StoredExperiment, path: Path, gate: Gate) -> None:
    results = experiment.results()
    result = gate.check(experiment, results)
    parts = gate_report(experiment, results, result, _CASES_SHOWN) if result.checks else []
    summary = summary_report(experiment, results, _CASES_SHOWN, pattern=False)
    with replacing(path) as draft:
        draft.write_text(as_markdown(*reversed(parts), summary), encoding="utf-8")


def write_junit(experiment: StoredExperiment, path: Path, gate: Gate) -> None:
    results = experiment.results()
    result = gate.check(experiment, results)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        batches = pages(experiment.stream(results=results), _TRIALS_AT_ONCE)
        trials = (x for each in batches for x in with_acting_spans(experiment.store, each))
        file.writelines(junit_xml(summarize(results), trials, result))


REPORTS = {".md": write_markdown, ".xml": write_junit}
