"""The schema, the same on SQLite and PostgreSQL.

JSON is kept as text. The tables that grow with every trial declare no foreign keys and as few
indexes as will do, since each costs more than the row itself.
"""

# ruff: noqa: F403

from gradewell.store.schema.alert_tables import *
from gradewell.store.schema.annotation_tables import *
from gradewell.store.schema.columns import adapt_to_postgresql as adapt_to_postgresql
from gradewell.store.schema.columns import schema as schema
from gradewell.store.schema.dataset_tables import *
from gradewell.store.schema.experiment_tables import *
from gradewell.store.schema.key_tables import *
from gradewell.store.schema.langsmith_tables import *
from gradewell.store.schema.prompt_tables import *
from gradewell.store.schema.source_tables import *
from gradewell.store.schema.span_tables import *
from gradewell.store.schema.trace_tables import *
