"""Trials and traces on which people's labels disagree."""

from dataclasses import dataclass

from gradewell.analysis.labels import by_trial, deciding, open_disagreements
from gradewell.records.annotation import Annotation
from gradewell.records.experiment import ExperimentRecord
from gradewell.records.project import ProjectRecord
from gradewell.records.trial import Trial
from gradewell.store.annotations.reviewing import contested_spans, read_votes
from gradewell.store.database import Store
from gradewell.store.traces.projects import projects_by
from gradewell.workspace.experiments.following import copied_id
from gradewell.workspace.projects.traces import trials_of


@dataclass(frozen=True, slots=True)
class Dispute:
    span_id: str
    key: str
    labels: list[Annotation]


def open_disputes(
    store: Store, source: ProjectRecord | ExperimentRecord | None = None
) -> list[Dispute]:
    """Those that nobody has settled, in one experiment or project or in all, the newest first."""
    with store.read() as connection:
        span_ids = contested_spans(connection, source.pk if source else None)
        votes = by_trial((each.span_id, each) for each in read_votes(connection, span_ids))
    found = [
        Dispute(span_id, key, deciding(votes[span_id], key))
        for span_id in span_ids
        for key in open_disagreements(votes[span_id])
    ]
    # A settlement follows to the copies, so one that was copied is listed only for its original.
    homes = {each.labels[0].project_id or "" for each in found}
    copied = {(copied_id(each.span_id, home), each.key) for each in found for home in homes}
    return [each for each in found if (each.span_id, each.key) not in copied]


def dispute_rows(
    store: Store, disputes: list[Dispute]
) -> list[tuple[Dispute, Trial | None, ProjectRecord | None]]:
    """Each with its trial, without scores, and its experiment or project."""
    with store.read() as connection:
        ids = list({each.span_id for each in disputes})
        trials = {each.id: each for each in trials_of(connection, ids, with_spans=False)}
        homes = projects_by(connection, "id", {x.labels[0].project_id for x in disputes})
    return [(x, trials.get(x.span_id), homes.get(x.labels[0].project_id)) for x in disputes]
