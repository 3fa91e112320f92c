"""Finds when a project's traces last named a version of a prompt."""

from sqlalchemy import Connection, select

from gradewell.records.facets import PROMPT, facet_text
from gradewell.records.prompt import PromptVersion
from gradewell.store.schema import trace_facets


def newest_starts(
    connection: Connection, project_pk: int, version: PromptVersion, most: int
) -> list[float]:
    """The start times of the newest traces that name the version, in order."""
    start = trace_facets.c.started_at
    query = select(start).filter_by(experiment_pk=project_pk, name=PROMPT)
    query = query.order_by(start.desc()).limit(most)
    # A query for each spelling, so that each reads the index in order.
    named = (query.where(trace_facets.c.value == facet_text(each)) for each in version.spellings)
    return sorted(moment for each in named for moment in connection.scalars(each))[-most:]
