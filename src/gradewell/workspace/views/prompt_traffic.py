"""The traces and scores of each version of a prompt, in the projects that use it."""

import time
from dataclasses import dataclass

from gradewell.analysis.traffic_groups import TraceGroup
from gradewell.records.facets import PROMPT
from gradewell.records.period import DAY
from gradewell.records.project import ProjectRecord
from gradewell.records.trace_filter import TraceFilter
from gradewell.store.database import Store
from gradewell.workspace.projects.breakdown import break_down
from gradewell.workspace.projects.project import Project
from gradewell.workspace.projects.selection import select_traces

DAYS = 30


@dataclass(frozen=True, slots=True)
class ProjectUse:
    project: ProjectRecord
    versions: dict[str, TraceGroup]
    """By reference, newest first. One that the registry lacks has the hash that traces gave."""

    @property
    def keys(self) -> list[str]:
        return list(dict.fromkeys(key for each in self.versions.values() for key in each.scores))


def production_of(store: Store, name: str) -> list[ProjectUse]:
    wanted, found = TraceFilter(time.time() - DAYS * DAY, fields={PROMPT: (name,)}), []
    for project in Project.all(store=store):
        with store.read() as connection:
            traces = select_traces(connection, project.record, wanted)
            groups = break_down(traces, PROMPT).groups if len(traces) else {}
        # A trace may name other prompts too.
        own = sorted((each for each in groups if each.startswith(f"{name}@")), key=_newest_first)
        if own:
            found.append(ProjectUse(project.record, {each: groups[each] for each in own}))
    return found


def _newest_first(reference: str) -> int:
    version = reference.rpartition("@")[2]
    return -int(version) if version.isdecimal() else 0
