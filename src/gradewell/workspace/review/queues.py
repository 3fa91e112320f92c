"""Review queues, and the judge's agreement with the labels."""

import time
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from itertools import count
from typing import Literal

from gradewell.analysis.calibration import CalibrationResult, Disagreement, calibrate
from gradewell.analysis.results import Cell, ExampleKeys, Results
from gradewell.records.annotation import DRAWN_AT_RANDOM
from gradewell.records.errors import BadInput, NotFound
from gradewell.records.ids import new_id
from gradewell.records.project import ProjectRecord
from gradewell.records.queue import Queue, QueueItem
from gradewell.records.translation import _
from gradewell.records.trial import Trial
from gradewell.store.annotations import queues
from gradewell.store.annotations.leases import lease_item
from gradewell.store.annotations.reviewing import unsure_spans
from gradewell.store.database import Store
from gradewell.store.traces.projects import projects_by
from gradewell.workspace.projects.traces import trials_of
from gradewell.workspace.review.calibration import random_cells
from gradewell.workspace.views.overview import Overview
from gradewell.workspace.views.paging import Page

LARGEST_QUEUE = 1000
MOST_LABELS = 10
DISAGREEMENTS_SHOWN = 15


@dataclass(frozen=True, slots=True)
class QueueProgress:
    """A queue as one reviewer sees it."""

    queue: Queue
    items: list[QueueItem]

    @property
    def reviewed(self) -> int:
        return sum(map(self.is_done, self.items))

    @property
    def own(self) -> int:
        return sum(item.own_label is not None for item in self.items)

    @property
    def waiting(self) -> int:
        """The items that still need a label, and have none from this reviewer."""
        return sum(x.own_label is None and not self.is_done(x) for x in self.items)

    def is_done(self, item: QueueItem) -> bool:
        return item.labels >= self.queue.labels_needed

    def index_of(self, span_id: str) -> int:
        for index, item in enumerate(self.items):
            if item.span_id == span_id:
                return index
        raise NotFound(_("The queue `%(name)s` does not hold that trace.", name=self.queue.name))

    def is_blind(self, index: int) -> bool:
        return self.queue.drawn == "random" and self.items[index].own_label is None


def take_next(
    store: Store, queue: Queue, browser: str, author: str, after: str = "", *, extra: bool = False
) -> QueueItem | None:
    """Lease the next item that needs this person's label, or the one that they hold already.

    With `extra`, an item that has all its labels is offered too, for another opinion.
    """

    def choose(items: list[QueueItem], others: Counter[str], held: str | None) -> QueueItem | None:
        start = next((n + 1 for n, each in enumerate(items) if each.span_id == after), 0)
        free = [
            each
            for each in items[start:] + items[:start]
            if each.span_id != after and _has_room(queue, each, others, extra=extra)
        ]
        return min(
            free, key=lambda x: (x.labels >= queue.labels_needed, x.span_id != held), default=None
        )

    return lease_item(store, queue, browser, author, choose)


def take_item(store: Store, queue: Queue, browser: str, author: str, span_id: str) -> bool:
    """Lease an item that was opened, or renew its lease. False if others have taken its places."""

    def choose(items: list[QueueItem], others: Counter[str], held: str | None) -> QueueItem | None:
        found = (each for each in items if each.span_id == span_id)
        return next((each for each in found if _has_room(queue, each, others, extra=True)), None)

    return lease_item(store, queue, browser, author, choose) is not None


def _has_room(queue: Queue, item: QueueItem, others: Counter[str], *, extra: bool) -> bool:
    places = max(queue.labels_needed - item.labels, int(extra))
    return item.own_label is None and others[item.span_id] < places


def ask_for_labels(store: Store, queue: Queue, labels_needed: int) -> None:
    queues.update_queue(store, replace(queue, labels_needed=_checked(labels_needed)))


def _checked(labels_needed: int) -> int:
    if not 1 <= labels_needed <= MOST_LABELS:
        raise BadInput(_("An item takes from 1 to %(most)s labels.", most=MOST_LABELS))
    return labels_needed


def queue_unsure(store: Store, source: ProjectRecord) -> Queue:
    """The trials or traces whose judge was unsure, and that nobody has labelled."""
    if not (ids := unsure_spans(store, source, LARGEST_QUEUE)):
        raise BadInput(_("`%(name)s` has no unsure verdict without a label.", name=source.name))
    return start_queue(store, f"{source.name}, unsure", source.pk, ids)


def awaiting_new_label(results: Results) -> dict[tuple[bool, str], list[Cell]]:
    """The trials that have only outdated labels, by whether they were drawn at random, and key."""
    holding = {(cell, label.key) for cell, label in results.labels}
    found: defaultdict[tuple[bool, str], dict[Cell, None]] = defaultdict(dict)
    for cell, label in results.outdated_labels:
        if (cell, label.key) not in holding:
            found[label.drawn in DRAWN_AT_RANDOM, label.key][cell] = None
    return {kind: list(cells) for kind, cells in sorted(found.items(), reverse=True)}


def queue_outdated(overview: Overview, key: str, *, is_random: bool) -> Queue:
    """Trials to label again. Those of a random sample stay in it, and are labelled blind."""
    cells = awaiting_new_label(overview.results).get((is_random, key), [])[:LARGEST_QUEUE]
    record, ids = overview.record, overview.ids_at(cells)
    name = f"{record.name}, corrected"
    return start_queue(
        overview.store, name, record.pk, ids, "random" if is_random else "picked", key
    )


def draw_queue(overview: Overview, size: int, key: str = "", labels_needed: int = 1) -> Queue:
    """A random sample of answers, to label without seeing the judge's verdicts."""
    if not 1 <= size <= LARGEST_QUEUE:
        raise BadInput(_("A queue holds from 1 to %(most)s trials.", most=f"{LARGEST_QUEUE:,}"))
    overview.score_keys(key)  # refuses an unknown one
    ids = overview.ids_at(random_cells(overview.results, size))
    record = overview.record
    return start_queue(
        overview.store, f"{record.name}, random", record.pk, ids, "random", key, labels_needed
    )


def start_queue(
    store: Store,
    name: str,
    source_pk: int,
    span_ids: list[str],
    drawn: Literal["random", "picked"] = "picked",
    key: str = "",
    labels_needed: int = 1,
) -> Queue:
    """Create a queue. If the name is taken, a number is added to it."""
    if not span_ids:
        raise BadInput(_("The list is empty, so there is nothing to review. Remove some filters."))
    taken, now = {queue.name for queue in queues.list_queues(store)}, time.time()
    free = next(x for x in (f"{name} {n}" if n > 1 else name for n in count(1)) if x not in taken)
    queue = Queue(0, new_id(), free, now, now, drawn=drawn, key=key, experiment_pk=source_pk)
    queue.labels_needed = _checked(labels_needed)
    return queues.create_queue(store, queue, span_ids)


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
