"""An experiment as a document for CI: Markdown for a pull request, or JUnit XML."""

from pathlib import Path

from gradewell.analysis.summaries.summary import failing_cells, summarize
from gradewell.files.writing import replacing
from gradewell.reports import markdown
from gradewell.reports.junit import junit_xml
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.insights.comparing import changed_trials
from gradewell.workspace.insights.gates import Gate

_CASES_SHOWN = 10


def write_markdown(experiment: StoredExperiment, path: Path, gate: Gate) -> None:
    results = experiment.results()
    failures = experiment.trials_at(results, failing_cells(results, _CASES_SHOWN))
    parts = []
    if (result := gate.check(experiment, results)).checks:
        parts.append(markdown.gate_markdown(result))
        if comparison := result.comparison:
            changed = changed_trials(comparison, [(experiment, results)], _CASES_SHOWN)
            parts.append(markdown.comparison_markdown(comparison, changed))
    parts.append(markdown.summary_markdown(summarize(results), failures))
    with replacing(path) as draft:
        draft.write_text("\n".join(parts), encoding="utf-8")


def write_junit(experiment: StoredExperiment, path: Path, gate: Gate) -> None:
    results = experiment.results()
    result = gate.check(experiment, results)
    with replacing(path) as draft, draft.open("w", encoding="utf-8") as file:
        file.writelines(junit_xml(summarize(results), experiment.stream(results=results), result))


REPORTS = {".md": write_markdown, ".xml": write_junit}
