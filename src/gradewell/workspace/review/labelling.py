"""Stores what a reviewer says of one trace: a verdict, a note and a corrected reference."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from gradewell.analysis.labels import settlement_of
from gradewell.records.annotation import Annotation
from gradewell.records.errors import BadInput, Conflict, NotFound
from gradewell.records.example import Example, content_hash
from gradewell.records.queue import Queue
from gradewell.records.translation import _
from gradewell.records.values import canonical
from gradewell.store.annotations.listing import AnnotationFilter, read_annotations
from gradewell.store.annotations.writing import write_labels, write_remarks
from gradewell.store.database import Store
from gradewell.store.datasets.catalog import dataset_by_pk
from gradewell.workspace.datasets.dataset import Dataset
from gradewell.workspace.datasets.editing import revised
from gradewell.workspace.datasets.sources import add_to
from gradewell.workspace.experiments.following import labels_following
from gradewell.workspace.projects.examples import add_traces
from gradewell.workspace.views.datasets import RevisionHistory, changes_in, edit_example, history_of
from gradewell.workspace.views.traces import TraceView

LONGEST_NOTE = 20_000


@dataclass(frozen=True, slots=True)
class Question:
    """What a reviewer is asked."""

    key: str = ""
    """The score that it is about. Empty for the whole trial."""
    is_random: bool = False
    settles: bool = False

    @classmethod
    def of(cls, queue: Queue) -> "Question":
        return cls(queue.key, queue.drawn == "random")


@dataclass(frozen=True, slots=True)
class Answer:
    """What a reviewer sent."""

    author: str
    passed: bool | None = None
    """None keeps the earlier verdict."""
    note: str | None = None
    note_before: str | None = None
    """The note that the form was shown with, if that is known."""
    settlement_seen: str = ""
    """The `stamp_of` the settlement that the form was shown with."""
    correction: Any = None
    """A reference, for a trace that has no example to correct."""

    @property
    def has_new_note(self) -> bool:
        return self.note is not None and self.note != (self.note_before or "")

    @property
    def is_empty(self) -> bool:
        return self.passed is None and self.correction is None and not self.has_new_note

    def check(self) -> None:
        if not self.author and not self.is_empty:
            raise BadInput(
                _("Give your name, so that your labels are kept apart from other people's.")
            )
        if len(self.note or "") > LONGEST_NOTE:
            most = f"{LONGEST_NOTE:,}"
            raise BadInput(_("A note has at most %(most)s characters. Shorten it.", most=most))


def own_label(
    labels: Iterable[Annotation], span_id: str, author: str, question: Question
) -> Annotation | None:
    wanted = span_id, author, question.key, question.settles, None
    found = (x for x in labels if (x.span_id, x.author, x.key, x.settles, x.sender) == wanted)
    return next(found, None) if author else None


def stamp_of(label: Annotation | None) -> str:
    return f"{label.id} {label.value}" if label else ""


def give_label(
    store: Store, view: TraceView, question: Question, answer: Answer, seen: Example | None = None
) -> bool:
    """Store an answer. It changes only the same person's earlier label.

    `seen` is the example that the reviewer saw. Returns whether the note was joined to one that
    this person had saved meanwhile, such as from another tab.
    """
    answer.check()
    span_id = view.span.id
    with (
        labels_following(store, view.project, span_id),
        store.write(exclusive=True) as connection,
    ):
        labels = list(read_annotations(connection, AnnotationFilter([span_id], senders=["person"])))
        if question.settles and answer.passed is not None:
            _require_no_newer_settlement(labels, question, answer)
        own = own_label(labels, span_id, answer.author, question)
        note, is_joined = _merged_note((own.comment or "") if own else "", answer)
        if own and answer.passed is None:
            correction = own.correction if answer.correction is None else answer.correction
            write_remarks(connection, replace(own, comment=note, correction=correction))
            return is_joined
        basis = content_hash(seen) if seen else None
        label = Annotation(
            span_id,
            answer.passed,
            question.key,
            note if own else note or None,
            answer.author,
            "random" if question.is_random else "picked",
            correction=answer.correction,
            basis=None if basis == content_hash(view.trial.example) else basis,
            settles=question.settles,
        )
        write_labels(connection, view.project.pk, [label])
    return is_joined


def history_in(
    store: Store, view: TraceView, revision: int | None = None
) -> RevisionHistory | None:
    """The history of a trial's example, at its own revision or at another of that example."""
    if view.experiment is None:
        return None
    pk = view.experiment.dataset_pk
    try:
        history = history_of(store, pk, view.trial.example.revision)
    except NotFound:  # a test's draft
        return None
    if revision is None:
        return history
    if revision not in (each.revision for each in history.ranges):
        raise BadInput(_("That is not this trial's example."))
    return history_of(store, pk, revision)


def reference_for(view: TraceView, example: Example | None) -> Example | None:
    """The example, if it has the trial's inputs. Another question's reference says nothing."""
    is_same = example is not None and canonical(example.inputs) == canonical(view.trial.inputs)
    return example if is_same else None


def correct_reference(
    store: Store, view: TraceView, shown: Example, form: Mapping[str, str], seen: int
) -> Dataset | None:
    """Save the reference's fields that were changed in the form, as a new version."""
    if view.experiment is None or not changes_in(form, shown)["outputs"]:
        return None
    with store.read() as connection:
        dataset = dataset_by_pk(connection, view.experiment.dataset_pk)
    return edit_example(store, dataset, shown.revision, form, seen)


def add_to_dataset(
    store: Store, view: TraceView, form: Mapping[str, str], shown: Example | None = None
) -> Dataset:
    """Add a trace to the dataset that the form names, with the reference in the form."""
    if not (name := form.get("dataset_name", "").strip()):
        raise BadInput(_("Name the dataset. A new name creates a new dataset."))
    if view.experiment is None:
        reference = form.get("outputs.0", "").strip() or None
        return add_traces(store, name, [view.trial.id], reference)
    shown = shown or view.trial.example
    return add_to(store, name, [replace(revised(shown, changes_in(form, shown)), id="", splits=())])


def _merged_note(stored: str, answer: Answer) -> tuple[str, bool]:
    if answer.note is None or not answer.has_new_note:
        return stored, False
    if answer.note_before in (None, stored) or stored in answer.note:
        return answer.note, False
    return f"{stored}\n\n{answer.note}".strip(), True


def _require_no_newer_settlement(
    labels: list[Annotation], question: Question, answer: Answer
) -> None:
    settled = settlement_of((each for each in labels if not each.outdated), question.key)
    if settled and stamp_of(settled) != answer.settlement_seen and settled.value != answer.passed:
        raise Conflict(
            _(
                "%(name)s settled this the other way after this page was loaded. "
                "Reload to read why, and then decide again.",
                name=settled.author,
            )
        )
