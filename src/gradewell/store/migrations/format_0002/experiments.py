"""Migrates experiments, trials, traces, the judge cache and API keys."""

import zlib
from array import array
from collections.abc import Mapping
from typing import Any

import orjson
from sqlalchemy import select

from gradewell.store.bulk import insert_rows, pages
from gradewell.store.experiments.catalog import plan_rows
from gradewell.store.migrations.kit import Migration


def migrate(migration: Migration) -> None:
    old, plans = migration.old["experiments"], migration.new["plans"]
    for batch in migration.batches(select(old)):
        migration.insert("experiments", [_experiment(row._asdict()) for row in batch])
        for row in batch:
            plan = array("q", zlib.decompress(row.plan) if row.plan else b"")
            for rows in pages(plan_rows(row.pk, plan)):
                insert_rows(migration.connection, plans, tuple(plans.c.keys()), rows)
    for name in ("experiment_tags", "trials", "traces", "keys", "sessions"):
        migration.copy(name)
    migration.copy("stamps", "change_tokens", token=migration.old["stamps"].c.stamp)
    migration.copy("ledger", "rollups")
    migration.copy("verdicts", "judge_cache")


def _experiment(old: Mapping[str, Any]) -> dict[str, Any]:
    kept = {name: value for name, value in old.items() if name != "plan"}
    if old["dataset_pk"] is None:
        return kept | {"kind": "project", "origin": "tracing"}
    settings = orjson.loads(old["settings"])
    if client := settings.pop("client", None):
        kept |= {"origin": f"sdk_{client}", "settings": orjson.dumps(settings).decode()}
    elif "search" in settings:
        kept["origin"] = "improve"
    elif old["plan"] is not None:
        kept["origin"] = "run"
    else:
        kept["origin"] = "pytest" if old["target"] == "pytest" else "file"
    return kept | {"kind": "unplanned" if old["plan"] is None else "planned"}
