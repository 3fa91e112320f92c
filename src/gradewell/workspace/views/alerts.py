"""A project's incidents, each an alert with its notice of recovery."""

from dataclasses import dataclass

from gradewell.records.alert import Alert, MonitorStatus
from gradewell.store import alerts
from gradewell.store.database import Store

_ALERTS_READ = 200


@dataclass(frozen=True, slots=True)
class Incident:
    alert: Alert
    recovery: Alert | None
    is_watched: bool
    """If not, nobody knows whether it goes on."""
    is_waiting: bool
    """Whether the webhook has not taken its alert yet."""

    @property
    def is_open(self) -> bool:
        return self.recovery is None and self.is_watched


def incidents_of(store: Store, project_pk: int) -> tuple[list[Incident], list[MonitorStatus]]:
    """The latest incidents, newest first, and what is or was watched."""
    with store.read() as connection:
        monitors = alerts.monitors_of(connection, project_pk)
        latest = alerts.latest_alerts(connection, project_pk, _ALERTS_READ)
    running = {each.name for each in monitors if each.is_running}
    incidents, recoveries = [], dict[tuple[str, str], Alert]()
    for _, alert, post_after in latest:
        if alert.is_recovery:
            recoveries[alert.monitor, alert.kind] = alert
        else:
            recovery = recoveries.pop((alert.monitor, alert.kind), None)
            is_waiting = post_after is not None
            incidents.append(Incident(alert, recovery, alert.monitor in running, is_waiting))
    return incidents, monitors
