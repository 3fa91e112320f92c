"""The tables of traces that clients sent."""

from sqlalchemy import BigInteger, Column, Double, Index, LargeBinary, SmallInteger, Table, Text

from gradewell.store.schema.columns import Pk, index_where, measures, owner, required, schema

# A row for each root span that a client sent, with the measures of its whole trace.
traces = Table(
    "traces",
    schema,
    Column("id", Text, primary_key=True),
    owner("experiment_pk", "experiments"),
    required("started_at", Double),
    required("status", SmallInteger),
    *measures(),
    Column("alias", Text),  # the client's id for the trace, where that is not its root's
    Column("error_kind", Text),
    Column("slot", BigInteger),  # its place in `rollups`, if it is in a project
    # When it last changed, in microseconds. This rises with every commit even if the clock stops.
    Column("change", BigInteger),
    Column("thread_id", Text),  # its root's, if it is in a project
    Column("facets", Text),  # see records/facets.py
    Index("traces_of_project", "experiment_pk", "started_at", "slot"),
    index_where("traces_of_thread", "experiment_pk thread_id started_at cost", "thread_id"),
    index_where("traces_in_threads", "experiment_pk started_at thread_id", "thread_id"),
    index_where("traces_by_alias", "alias", "alias"),
    index_where("traces_by_change", "experiment_pk change id", "change"),
    index_where("traces_that_failed", "experiment_pk started_at error_kind", "error_kind"),
    sqlite_with_rowid=False,
)

# A row for each value of a trace's facets: see traces/facets.py.
trace_facets = Table(
    "trace_facets",
    schema,
    owner("experiment_pk", "experiments", primary_key=True),
    Column("name", Text, primary_key=True),
    Column("value", Text, primary_key=True),
    Column("started_at", Double, primary_key=True),
    Column("slot", BigInteger, primary_key=True, autoincrement=False),
    sqlite_with_rowid=False,
)

# A cache of `traces`. Deleting all of a project's rows is safe: see traces/rollups.py.
rollups = Table(
    "rollups",
    schema,
    Column("pk", Pk, primary_key=True),
    owner("experiment_pk", "experiments"),
    required("first_start", Double),
    required("last_start", Double),
    required("entries", LargeBinary),
    Index("rollups_of_project", "experiment_pk", "pk"),
    sqlite_autoincrement=True,
)
