"""The steps from format 0001 to 0002.

A step names its tables through the `Migration`, and keeps its own copy of what it must know about
format 0001: the rest of the source describes only the present format. The steps fill today's
tables, so change a step together with its tables.
"""

from gradewell.store.migrations.format_0002 import (
    annotations,
    client_data,
    datasets,
    experiments,
    facets,
    spans,
)

STEPS = (
    datasets.migrate,
    experiments.migrate,
    spans.migrate,
    facets.migrate,
    client_data.migrate,
    annotations.migrate,
)

# A table comes after those that it refers to.
OLD_TABLES = (
    *("datasets", "dataset_versions", "dataset_tags", "examples"),
    *("experiments", "experiment_tags", "stamps", "trials", "verdicts", "keys", "sessions"),
    *("spans", "attachments", "traces", "ledger", "keepsakes"),
    *("graders", "scores", "labels", "feedback", "queues", "queue_items"),
)
