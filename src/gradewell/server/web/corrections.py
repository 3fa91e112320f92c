"""Grades an experiment again against its corrected references."""

from dataclasses import dataclass

from starlette.responses import Response

from gradewell.records.experiment import ExperimentRecord
from gradewell.records.translation import _, ngettext
from gradewell.server.web.request import PageRequest
from gradewell.server.web.routing import Pages
from gradewell.store.experiments.catalog import experiments_on
from gradewell.workspace.experiments.experiment import StoredExperiment
from gradewell.workspace.review.queues import awaiting_new_label
from gradewell.workspace.runs import corrections
from gradewell.workspace.views.overview import Overview

page = Pages()

_COPIES_SOUGHT = 30


@dataclass(frozen=True, slots=True)
class CorrectionNotes:
    """What corrections.html shows of an experiment."""

    record: ExperimentRecord
    corrected: int
    """Examples whose reference was corrected after it ran."""
    step: corrections.RegradingStep | None
    """None if the server can grade it."""
    copy: ExperimentRecord | None
    """The latest experiment that graded its outputs against newer references."""
    to_relabel: dict[tuple[bool, str], int]


def correction_notes(overview: Overview) -> CorrectionNotes:
    store, record, results = overview.store, overview.record, overview.results
    step = copy = None
    if corrected := len(overview.corrected()):
        if not overview.cached("regradable", lambda: corrections.evaluators_for_server(results)):
            step = corrections.regrading_step(StoredExperiment(store, record), results)
        copies = (
            each
            for each in experiments_on(store, record.dataset, _COPIES_SOUGHT)
            if each.settings.get("outputs_from") == record.name
            and each.dataset_version > record.dataset_version
        )
        copy = max(copies, key=lambda each: each.pk, default=None)
    waiting = {kind: len(cells) for kind, cells in awaiting_new_label(results).items()}
    return CorrectionNotes(record, corrected, step, copy, waiting)


@page("/experiments/{id}/regrade", "POST")
def regrade(request: PageRequest) -> Response:
    original = StoredExperiment(request.store, request.overview().record)
    copy = corrections.regrade_on_server(original)
    notice = _(
        "These are the outputs of `%(name)s`, graded against the corrected references.",
        name=original.name,
    )
    left_out = len(original.results().status) - len(copy.results().status)
    if left_out:
        notice += " " + ngettext(
            "%(num)s example is left out, since it was removed or its input was changed.",
            "%(num)s examples are left out, since they were removed or their inputs were changed.",
            left_out,
        )
    return request.done(notice, f"/experiments/{copy.id}")
