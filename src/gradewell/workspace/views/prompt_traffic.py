"""The scores of each version of a prompt, on its newest traces in the projects that use it."""

import math
from dataclasses import dataclass

from gradewell.analysis.traffic_groups import TraceGroup
from gradewell.records.facets import PROMPT, facet_text
from gradewell.records.project import ProjectRecord
from gradewell.records.prompt import PromptVersion
from gradewell.records.trace_filter import TraceFilter
from gradewell.store.database import Connection, Store
from gradewell.store.prompts.catalog import find_prompt
from gradewell.store.prompts.traffic import newest_starts
from gradewell.store.prompts.versions import list_versions
from gradewell.store.traces.projects import list_projects
from gradewell.workspace.projects.breakdown import break_down
from gradewell.workspace.projects.selection import select_traces

TRACES_READ = 2000
_VERSIONS_SOUGHT, _VERSIONS_SHOWN = 50, 6


@dataclass(frozen=True, slots=True)
class VersionTraffic:
    reference: str
    last_start: float
    group: TraceGroup


@dataclass(frozen=True, slots=True)
class ProjectUse:
    project: ProjectRecord
    versions: list[VersionTraffic]
    """Newest first."""

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for each in self.versions for key in each.group.scores))


def production_of(store: Store, chosen: PromptVersion) -> list[ProjectUse]:
    """The chosen version, and the newest others that have traces."""
    newest = list_versions(store, find_prompt(store, chosen.name), limit=_VERSIONS_SOUGHT)
    others, found = [each for each in newest if each != chosen], []
    for project in list_projects(store):
        with store.read() as connection:
            used = [x for x in others if newest_starts(connection, project.pk, x, 1)]
            shown = sorted([chosen, *used[:_VERSIONS_SHOWN]], key=lambda each: -each.number)
            versions = list(filter(None, (_traffic(connection, project, each) for each in shown)))
        if versions:
            found.append(ProjectUse(project, versions))
    return found


def _traffic(
    connection: Connection, project: ProjectRecord, version: PromptVersion
) -> VersionTraffic | None:
    if not (starts := newest_starts(connection, project.pk, version, TRACES_READ)):
        return None
    period = starts[0], math.nextafter(starts[-1], math.inf)
    traces = select_traces(
        connection, project, TraceFilter(*period, {PROMPT: (version.reference,)})
    )
    group = break_down(traces, PROMPT).groups.get(facet_text(version.reference))
    return VersionTraffic(version.reference, starts[-1], group) if group else None
