"""The table of what each dataset's file said when it was last read."""

from sqlalchemy import Integer, Table, Text

from gradewell.store.schema.columns import owner, required, schema

dataset_sources = Table(
    "dataset_sources",
    schema,
    owner("dataset_pk", "datasets", primary_key=True),
    required("version", Integer),
    required("differences", Text),  # where that version is not the file, because edits were kept
)
