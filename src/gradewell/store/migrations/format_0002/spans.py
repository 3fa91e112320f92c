"""Migrates spans and attachments."""

from gradewell.store.migrations.kit import Migration


def migrate(migration: Migration) -> None:
    migration.copy("spans")
    migration.copy("attachments")
