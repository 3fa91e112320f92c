"""Migrates datasets and their examples."""

from gradewell.store.migrations.kit import Migration


def migrate(migration: Migration) -> None:
    migration.copy("datasets")
    migration.copy("dataset_versions")
    migration.copy("dataset_tags")
    migration.copy("examples")
