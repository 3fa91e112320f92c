"""The tables of `gradewell watch`. A webhook's address is never stored."""

from sqlalchemy import BigInteger, Column, Double, Index, Table, Text

from gradewell.store.schema.columns import Pk, index_where, owner, required, schema

monitors = Table(
    "monitors",
    schema,
    owner("experiment_pk", "experiments", primary_key=True),
    Column("name", Text, primary_key=True),
    required("checked_at", Double),
    required("value_count", BigInteger),
    required("state", Text),
)

alerts = Table(
    "alerts",
    schema,
    Column("pk", Pk, primary_key=True),
    owner("experiment_pk", "experiments"),
    required("monitor", Text),
    required("alert", Text),
    Column("post_after", Double),  # NULL once it is posted, or if there was no webhook
    Index("alerts_of_project", "experiment_pk", "pk"),
    index_where("alerts_to_post", "experiment_pk pk", "post_after"),
    sqlite_autoincrement=True,
)
