"""Migrates the data that only LangSmith's clients read."""

from gradewell.store.migrations.kit import Migration


def migrate(migration: Migration) -> None:
    migration.copy("keepsakes")
