"""Monitors' states and their alerts. The alerts that are not posted yet are an outbox."""

import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from gradewell.records.alert import Alert, MonitorStatus
from gradewell.records.values import dumps, loads
from gradewell.store.schema import alerts, monitors

_A, _M = alerts.c, monitors.c


class SavedMonitor(NamedTuple):
    state: str
    checked_at: float


class StoredAlert(NamedTuple):
    pk: int
    alert: Alert
    post_after: float | None


def read_monitor(connection: Connection, project_pk: int, name: str) -> SavedMonitor | None:
    query = select(_M.state, _M.checked_at).filter_by(experiment_pk=project_pk, name=name)
    return next((SavedMonitor(*row) for row in connection.execute(query)), None)


def save_monitor(
    connection: Connection, project_pk: int, name: str, state: str, values: int
) -> None:
    connection.execute(monitors.delete().filter_by(experiment_pk=project_pk, name=name))
    row = {"checked_at": time.time(), "value_count": values, "state": state}
    connection.execute(monitors.insert().values(experiment_pk=project_pk, name=name, **row))


def monitors_of(connection: Connection, project_pk: int) -> list[MonitorStatus]:
    query = select(_M.name, _M.checked_at, _M.value_count).filter_by(experiment_pk=project_pk)
    return [MonitorStatus(*row) for row in connection.execute(query.order_by(_M.name))]


def add_alerts(
    connection: Connection, project_pk: int, new: Sequence[Alert], *, to_post: bool
) -> None:
    for each in new:
        row = {"monitor": each.monitor, "alert": dumps(each), "post_after": 0 if to_post else None}
        connection.execute(alerts.insert().values(experiment_pk=project_pk, **row))


def latest_alerts(connection: Connection, project_pk: int, most: int) -> list[StoredAlert]:
    query = select(_A.pk, _A.alert, _A.post_after).filter_by(experiment_pk=project_pk)
    rows = connection.execute(query.order_by(_A.pk.desc()).limit(most))
    return [StoredAlert(pk, Alert(**loads(alert)), after) for pk, alert, after in rows]


def next_to_post(
    connection: Connection, project_pk: int, names: Collection[str]
) -> StoredAlert | None:
    """The oldest alert of these monitors that is not posted yet."""
    query = select(_A.pk, _A.alert, _A.post_after).filter_by(experiment_pk=project_pk)
    query = query.where(_A.post_after.is_not(None), _A.monitor.in_(names))
    rows = connection.execute(query.order_by(_A.pk).limit(1))
    return next((StoredAlert(pk, Alert(**loads(alert)), after) for pk, alert, after in rows), None)


def postpone(connection: Connection, stored: StoredAlert, until: float | None) -> bool:
    """Set when to post it next, or None for never. False if another process has changed that."""
    unchanged = alerts.update().filter_by(pk=stored.pk, post_after=stored.post_after)
    return bool(connection.execute(unchanged.values(post_after=until)).rowcount)
