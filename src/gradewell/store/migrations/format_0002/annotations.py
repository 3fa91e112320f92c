"""Migrates scores, labels, feedback and review queues."""

from gradewell.store.migrations.kit import Migration


def migrate(migration: Migration) -> None:
    migration.copy("graders")
    migration.copy("scores")
    migration.copy("labels")
    migration.copy("feedback")
    migration.copy("queues")
    migration.copy("queue_items")
