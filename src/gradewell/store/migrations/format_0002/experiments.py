"""Migrates experiments, trials, traces, the judge cache and API keys."""

from gradewell.store.migrations.kit import Migration


def migrate(migration: Migration) -> None:
    migration.copy("experiments")
    migration.copy("experiment_tags")
    migration.copy("stamps")
    migration.copy("trials")
    migration.copy("traces")
    migration.copy("ledger")
    migration.copy("verdicts")
    migration.copy("keys")
    migration.copy("sessions")
