"""A list of experiments on the terminal."""

import time

from rich.console import RenderableType

from gradewell.analysis.summaries.summary import Summary
from gradewell.records.experiment import ExperimentRecord
from gradewell.reports.layout import table
from gradewell.reports.terminal import safe
from gradewell.reports.wording import figure

_KEYS_SHOWN = 3


def draw_list(experiments: list[tuple[ExperimentRecord, Summary]]) -> RenderableType:
    rows = [
        (
            safe(record.name, style="bold") + safe("".join(f" [{tag}]" for tag in record.tags)),
            time.strftime("%m-%d %H:%M", time.localtime(record.started_at)),
            safe(f"{record.dataset} v{record.dataset_version}", 32),
            _trials(summary),
            _means(summary),
        )
        for record, summary in experiments
    ]
    return table(("experiment", "started", "dataset", "trials", "scores"), rows)


def _trials(summary: Summary) -> str:
    if summary.state == "finished":
        return f"{summary.trials:,}{'' if summary.complete else ', incomplete'}"
    return f"{summary.trials:,} of {summary.planned:,}, {summary.state.replace('_', ' ')}"


def _means(summary: Summary) -> str:
    means = [f"{key} {figure(score.mean)}" for key, score in summary.scores.items()]
    return ", ".join(means[:_KEYS_SHOWN] + ["…"] * (len(means) > _KEYS_SHOWN))
