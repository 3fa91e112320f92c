"""Grades a project's stored traces, and new ones as they arrive."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass

from gradewell.engine.scheduler import Scheduler
from gradewell.records.errors import BadInput
from gradewell.records.period import HOUR
from gradewell.records.project import ProjectRecord
from gradewell.records.trial import Trial
from gradewell.reports.progress import Progress
from gradewell.reports.wording import counted, percent
from gradewell.store.database import Store
from gradewell.store.experiments.writer import Writer
from gradewell.workspace.projects.backlog import Backlog, Choice
from gradewell.workspace.projects.thread_backlog import (
    ThreadBacklog,
    ThreadWriter,
    for_threads,
    with_thread_grader,
)
from gradewell.workspace.runs.run import Run

POLL_SECONDS = 1.0
"""A new trace must be unchanged for this long, because its root may arrive before its children."""

LOOK_BACK = HOUR


@dataclass(slots=True)
class Grading:
    """The counts of a grading. They are updated live, so they are right after an interruption."""

    graded: int = 0
    ungraded: int = 0
    active: int = 0
    """The threads that were left because they are not idle yet."""
    stopped_because: str | None = None
    first_error: str | None = None
    """Why the first ungraded trace has no verdict."""


async def grade_project(
    store: Store,
    project: ProjectRecord,
    run: Run,
    choice: Choice,
    grading: Grading,
    on_graded: Callable[[Trial], None] | None = None,
) -> None:
    """Grade traces, or threads if `choice.idle` is set. `on_graded` sees each with its scores."""
    if not run.evaluators:
        raise BadInput(
            f"Name the evaluators to grade each {choice.unit} of `{project.name}` with, as in "
            "-e relevance."
        )
    if of_threads := choice.idle is not None:
        run.evaluators = list(map(for_threads, run.evaluators))
    async with run.opened(store):
        run.bound = list(map(with_thread_grader, run.bound)) if of_threads else run.bound
        with (ThreadWriter if of_threads else Writer)(store, project) as writer:
            run.judge_cache.writer = writer
            kind = ThreadBacklog if of_threads else Backlog
            backlog = kind(store, project.pk, run, choice, writer)
            # By default, following starts an hour ago, because grading all traces is costly.
            only_recent = choice.follow and choice.since is None
            first = time.time() - LOOK_BACK - (choice.idle or 0)
            changes = range(int(first * 1e6) * only_recent, backlog.end())
            if choice.follow:
                await asyncio.sleep(POLL_SECONDS)
            total = sum(1 for _ in backlog.ungraded(changes))
            run.say(_plan(project, choice, total))
            with Progress(None if choice.follow else total, quiet=not run.progress) as progress:
                watchers = [progress.note, lambda trial: _count(grading, trial), backlog.finish]
                scheduler = Scheduler(
                    run.bound, run.options, writer, backlog.has_field, watchers, on_graded=on_graded
                )
                later = backlog.new_jobs(changes.stop, POLL_SECONDS) if choice.follow else None
                await scheduler.run(None, backlog.jobs(changes), later)
    grading.stopped_because, grading.active = scheduler.stopped_because, len(backlog.waiting)


def _count(grading: Grading, trial: Trial) -> None:
    errors = [score.error for score in trial.scores.values() if score.error is not None]
    grading.ungraded += bool(errors)
    grading.graded += not errors
    grading.first_error = grading.first_error or next(iter(errors), None)


def _plan(project: ProjectRecord, choice: Choice, total: int) -> str:
    share = f", a sample of {percent(choice.sample)}" if choice.sample < 1 else ""
    then = " Then it follows new ones; Ctrl-C stops." if choice.follow else ""
    return f"{counted(total, choice.unit)} of `{project.name}` to grade{share}.{then}"
