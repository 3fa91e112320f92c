"""Reads production traces for a diagnosis: their patterns, and who they came from."""

import re
from collections.abc import Sequence

import numpy as np

from gradewell.analysis.diagnosis.clusters import Clusters
from gradewell.analysis.diagnosis.patterns import Profile, profile_of
from gradewell.analysis.outcomes import Rows
from gradewell.records.facets import METADATA, MODEL, PROMPT, TAG, USER, Facets
from gradewell.records.values import Fields
from gradewell.store.bulk import pages
from gradewell.store.prompts.versions import references_by_hash
from gradewell.store.traces.facets import TraceLabels, read_labels
from gradewell.workspace.insights.evidence import evidence_of
from gradewell.workspace.projects.selection import Selection
from gradewell.workspace.projects.traces import trials_of

_AT_ONCE = 50
_SYMPTOM = re.compile(r"(?:^|[._])(?:error|exception|status_code|status$)")
"""Metadata that records how a request ended. It would explain every error."""


class ProfileReader:
    """Reads each trace once, however many samples it is in."""

    def __init__(self, found: Selection) -> None:
        self._found = found
        self._references = references_by_hash(found.connection)
        self._profiles: dict[str, Profile] = {}

    def read(self, rows: Rows) -> tuple[list[Profile], list[TraceLabels]]:
        ids, connection = self._found.ids(rows), self._found.connection
        labels = read_labels(connection, ids)
        for page in pages((each for each in ids if each not in self._profiles), _AT_ONCE):
            for trial in trials_of(connection, page, with_spans=True):
                trial.example.metadata = self._fields(labels[trial.id].facets)
                self._profiles[trial.id] = profile_of(evidence_of(trial), trial.id, failed=False)
        return [self._profiles[each] for each in ids], [labels[each] for each in ids]

    def _fields(self, facets: Facets) -> Fields:
        """Tools have patterns of their own, and a user is one case, not a pattern."""
        own = {name: facets[name] for name in (MODEL, TAG) if name in facets}
        if PROMPT in facets:
            own[PROMPT] = [self._references.get(each, each) for each in facets[PROMPT]]
        for name, values in facets.items():
            if name.startswith(METADATA) and not _SYMPTOM.search(name):
                own[name if (key := name.removeprefix(METADATA)) in own else key] = values
        return own


def clusters_of(labels: Sequence[TraceLabels]) -> Clusters:
    users = [next(iter(each.facets.get(USER, ())), None) for each in labels]
    return Clusters.of(users, [each.thread_id for each in labels])


def sample_of(one: Rows, other: Rows, most: int) -> tuple[Rows, Rows]:
    """At most so many rows in all, half from each side if it has enough."""
    random = np.random.default_rng(0)
    first, second = (
        np.sort(random.choice(side, min(len(side), max(most // 2, most - len(rest), 1)), False))
        for side, rest in ((one, other), (other, one))
    )
    return first, second
