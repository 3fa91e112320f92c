"""The form that labels a trace, corrects its reference, and adds it to a dataset."""

from dataclasses import replace
from typing import Any

from starlette.responses import Response

from gradewell.analysis.labels import settlement_of
from gradewell.records.author import authored_by
from gradewell.records.errors import BadInput
from gradewell.records.example import Example, content_hash
from gradewell.records.translation import _
from gradewell.records.values import canonical
from gradewell.server.web.corrections import correction_notes
from gradewell.server.web.datasets import change_notice
from gradewell.server.web.request import PageRequest, whole_number
from gradewell.server.web.routing import Pages
from gradewell.server.web.templating import address
from gradewell.server.web.trace_lists import carried_list
from gradewell.store.datasets.catalog import all_datasets
from gradewell.workspace.datasets.editing import revised
from gradewell.workspace.review import labelling
from gradewell.workspace.review.labelling import Answer, Question
from gradewell.workspace.views.datasets import boxes_of, changes_in
from gradewell.workspace.views.traces import TraceView, view_trace

page = Pages()

_VERDICTS = {"pass": True, "fail": False}
_WHOLE_TRIAL = Question()


@page("/traces/{id}/label", "POST")
def label(request: PageRequest) -> Response:
    view = view_trace(request.overviews, request.id())
    # The root of a running trace may have arrived since the form was drawn.
    notices = save_form(request, replace(view, span=view.trial.spans[0]), _WHOLE_TRIAL)
    if has_verdict(request):
        notices.insert(0, _("Your label is saved."))
    then = address(f"/traces/{request.id()}", **carried_list(request))
    return request.done(" ".join(notices), then)


def has_verdict(request: PageRequest) -> bool:
    return "verdict" in request.form


def save_form(request: PageRequest, view: TraceView, question: Question) -> list[str]:
    """Store all that was typed, whichever button sent it. Returns what to tell the person."""
    form, notices = request.form, []
    if has_verdict(request) and form["verdict"] not in _VERDICTS:
        raise BadInput(_("Choose Pass or Fail."))
    shown = _example_shown(request, view)
    answer = Answer(
        request.person.sign(form.get("name")),
        _VERDICTS.get(form.get("verdict", "")),
        form["note"].strip() if "note" in form else None,
        form["note_before"].strip() if "note_before" in form else None,
        form.get("settlement", ""),
    )
    in_boxes = shown or _own_reference(request, view, question)
    typed = changes_in(form, in_boxes)["outputs"]
    # An empty box may be from a tab that was opened before the reference was typed.
    if shown is None and "add" not in form and any(each != "" for each in typed.values()):
        answer = replace(answer, correction=in_boxes.outputs | typed)
        notices.append(_("The reference is kept with your label. It is in no dataset yet."))
    answer.check()
    with authored_by(answer.author):
        if "add" in form:
            added = labelling.add_to_dataset(request.store, view, form, shown)
            notices += [change_notice(added), *added.notes]
        elif shown and (
            changed := labelling.correct_reference(request.store, view, shown, form, request.seen)
        ):
            notices += [change_notice(changed), *changed.notes]
            shown = revised(shown, {"outputs": typed})
    if not answer.is_empty:
        seen = labelling.reference_for(view, shown)
        if labelling.give_label(request.store, view, question, answer, seen):
            notices.append(_("You had saved another note meanwhile. Both are kept."))
        elif answer.has_new_note and answer.passed is None:
            notices.append(_("Your note is saved."))
    return notices if notices or has_verdict(request) else [_("Nothing changed.")]


def about_forms(
    request: PageRequest, view: TraceView, question: Question = _WHOLE_TRIAL
) -> dict[str, Any]:
    """The template variables of the form, and of the mark of a corrected reference."""
    history = labelling.history_in(request.store, view)
    current = history.current if history else None
    corrected = labelling.reference_for(view, current)
    if corrected and canonical(corrected.outputs) == canonical(view.trial.reference_outputs):
        corrected = None
    own = labelling.own_label(view.annotations, view.span.id, request.person.author, question)
    holding = (x for x in view.annotations if x.span_id == view.span.id and not x.outdated)
    return {
        "history": history,
        "current": current,
        "corrected": corrected,
        "boxes": boxes_of(current or _own_reference(request, view, question), "outputs"),
        "datasets": all_datasets(request.store),
        "question": question,
        "regrading": correction_notes(request.overviews.of(view.experiment))
        if corrected and view.experiment
        else None,
        "own_label": own,
        "is_own_stale": bool(own and corrected and own.basis != content_hash(corrected)),
        "settlement": labelling.stamp_of(settlement_of(holding, question.key)),
    }


def _example_shown(request: PageRequest, view: TraceView) -> Example | None:
    """The dataset's example as the form showed it. None if the trace has none to correct."""
    if (revision := request.form.get("revision")) == "":
        return None
    number = None if revision is None else whole_number(revision, _("The example"))
    history = labelling.history_in(request.store, view, number)
    if history is None:
        return None
    return history.current if number is None else history.example


def _own_reference(request: PageRequest, view: TraceView, question: Question) -> Example:
    """For a trace with no example to correct: the reference kept with this person's label."""
    own = labelling.own_label(view.annotations, view.span.id, request.person.author, question)
    example = view.trial.example
    return replace(example, outputs=own.correction) if own and own.correction else example
