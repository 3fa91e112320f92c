"""Review queues, labelling, and the judge's agreement with the labels."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from gradewell.analysis.calibration import CalibrationResult, Disagreement, calibrate
from gradewell.analysis.results import ExampleKeys
from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.ids import new_id
from gradewell.records.project import ProjectRecord
from gradewell.records.queue import Queue, QueueItem
from gradewell.records.trial import Trial
from gradewell.store.annotations import queues
from gradewell.store.annotations.writing import write_labels
from gradewell.store.database import Store
from gradewell.store.traces.projects import projects_by
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.editing import revised
from gradewell.workspace.datasets.sources import add_to
from gradewell.workspace.projects.traces import add_traces, trials_of
from gradewell.workspace.review.calibration import random_cells
from gradewell.workspace.views.datasets import changes_in, history_of
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.paging import Page
from gradewell.workspace.views.traces import TraceView, find_span

LARGEST_QUEUE = 1000
LONGEST_NAME, LONGEST_NOTE = 100, 20_000
DISAGREEMENTS_SHOWN = 15


@dataclass(frozen=True, slots=True)
class QueueProgress:
    """A queue as one reviewer sees it."""

    queue: Queue
    items: list[QueueItem]

    @property
    def reviewed(self) -> int:
        return sum(item.reviewed_at is not None for item in self.items)

    @property
    def own(self) -> int:
        return sum(item.own_label is not None for item in self.items)

    def index_of(self, span_id: str) -> int:
        for index, item in enumerate(self.items):
            if item.span_id == span_id:
                return index
        raise NotFound(f"The queue `{self.queue.name}` does not hold that trace.")

    def next_open(self, after: int = -1) -> QueueItem | None:
        """The next item to label. Unreviewed items come first, so that a team shares the work."""
        waiting = self.items[after + 1 :] + self.items[: after + 1]
        waiting = [item for item in waiting if item.own_label is None]
        return min(waiting, key=lambda item: item.reviewed_at is not None, default=None)

    def is_blind(self, index: int) -> bool:
        return self.queue.drawn == "random" and self.items[index].own_label is None


def labeller_for(name: str, key_name: str | None) -> str:
    """The author of a label. It includes the API key's name, so nobody can pose as another key."""
    name = " ".join(name.split())[:LONGEST_NAME]
    if key_name is None or name in ("", key_name):
        return key_name or name
    return f"{name} ({key_name})"


def draw_queue(overview: Overview, size: int, key: str = "") -> Queue:
    """A random sample of answers, to label without seeing the judge's verdicts."""
    if not 1 <= size <= LARGEST_QUEUE:
        raise BadInput(f"A queue holds from 1 to {LARGEST_QUEUE:,} trials, not {size:,}.")
    overview.score_keys(key)  # refuses an unknown one
    ids = overview.ids_at(random_cells(overview.results, size))
    record = overview.record
    return start_queue(overview.store, f"{record.name}, random", record.pk, ids, "random", key)


def start_queue(
    store: Store,
    name: str,
    source_pk: int,
    span_ids: list[str],
    drawn: Literal["random", "picked"] = "picked",
    key: str = "",
) -> Queue:
    """Create a queue. If the name is taken, a number is added to it."""
    if not span_ids:
        raise BadInput("The list is empty, so there is nothing to review. Remove some filters.")
    taken, now = {queue.name for queue in queues.list_queues(store)}, time.time()
    free = next(x for x in (f"{name} {n}" if n > 1 else name for n in count(1)) if x not in taken)
    queue = Queue(0, new_id(), free, now, now, drawn=drawn, key=key, experiment_pk=source_pk)
    return queues.create_queue(store, queue, span_ids)


def give_label(
    store: Store, span_id: str, passed: bool, note: str, labeller: str, queue: Queue | None = None
) -> None:
    """Store a label. It replaces only the same person's earlier one."""
    if not labeller:
        raise BadInput("Give your name, so that your labels are kept apart from other people's.")
    if len(note) > LONGEST_NOTE:
        raise BadInput(f"A note has at most {LONGEST_NOTE:,} characters. Shorten it.")
    key, drawn = (queue.key, queue.drawn) if queue else ("", "picked")
    label = Annotation(span_id, float(passed), key, note.strip() or None, labeller, drawn)
    _, project, _ = find_span(store, span_id)
    with store.write() as connection:
        write_labels(connection, project.pk, [label])


def queue_rows(store: Store, page: Page[QueueItem]) -> list[tuple[QueueItem, Trial]]:
    """Each item with its trial, without scores."""
    with store.read() as connection:
        found = trials_of(connection, [item.span_id for item in page.items], with_spans=False)
    by_id = {trial.id: trial for trial in found}
    return [(item, by_id[item.span_id]) for item in page.items if item.span_id in by_id]


def source_of(store: Store, queue: Queue) -> ProjectRecord | None:
    """The experiment or project that the queue's items come from."""
    with store.read() as connection:
        return projects_by(connection, "pk", [queue.experiment_pk]).get(queue.experiment_pk)


def add_to_dataset(store: Store, view: TraceView, form: Mapping[str, str]) -> Dataset:
    """Add a trace to the dataset that the form names, with the reference in the form."""
    if not (name := form.get("dataset_name", "").strip()):
        raise BadInput("Name the dataset. A new name creates a new dataset.")
    if view.experiment is None:
        reference = form.get("outputs.0", "").strip() or None
        return add_traces(store, name, [view.trial.id], reference)
    history = history_of(store, view.experiment.dataset_pk, view.trial.example.revision)
    shown = history.current or history.example
    return add_to(store, name, [replace(revised(shown, changes_in(form, shown)), id="", splits=())])


def measure_judge(overview: Overview) -> tuple[CalibrationResult, dict[Disagreement, Trial]]:
    """The calibration, and the first trials on which the judge and people disagree."""
    results = overview.results
    # Row numbers replace the examples' ids, so that the ids need not be read.
    names = overview.cached("row names", lambda: list(map(str, range(len(results.status)))))
    measured = calibrate(replace(results, example_keys=lambda: ExampleKeys(names, names)))
    cases = {
        case: (int(case.example_id), case.repetition)
        for report in measured.scores.values()
        for found in (report.false_passes, report.false_fails)
        for case in found[:DISAGREEMENTS_SHOWN]
    }
    return measured, dict(zip(cases, overview.trials_at([*cases.values()]), strict=True))
