"""Posts a project's alerts to a webhook in order, each until it is accepted."""

import time
from collections.abc import Collection
from html import escape

import httpx2

from gradewell.records.alert import Alert
from gradewell.records.errors import BadInput
from gradewell.records.project import ProjectRecord
from gradewell.reports.alerts import alert_evidence, alert_title
from gradewell.reports.terminal import note
from gradewell.store import alerts
from gradewell.store.database import Store

_TIMEOUT, _LONGEST_PAUSE = 10.0, 60.0


def checked_url(url: str, what: str) -> str:
    """The error leaves out the address, since a webhook's address is its password."""
    try:
        parsed = httpx2.URL(url.strip())
    except httpx2.InvalidURL:
        parsed = httpx2.URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise BadInput(f"{what} must be an address that starts with https:// or http://.")
    return url.strip()


class Webhook:
    def __init__(self, url: str, pages_url: str, store: Store, project: ProjectRecord) -> None:
        self._url, self._pages_url = url, pages_url.rstrip("/")
        self._store, self._project = store, project
        self._failures = 0

    def post_waiting(self, monitors: Collection[str]) -> None:
        """Post these monitors' alerts, up to the first that is not due or not accepted."""
        while True:
            with self._store.read() as connection:
                stored = alerts.next_to_post(connection, self._project.pk, monitors)
            if stored is None or (stored.post_after or 0) > time.time():
                return
            # The lease keeps a second watch from posting it too, and ends if this one dies.
            lease = time.time() + 2 * _TIMEOUT
            if not self._postpone(stored, lease):
                return
            problem = self._post(self._message(stored.alert))
            if problem and not self._failures:
                note(
                    f"The webhook did not take an alert. {problem} It will be sent again.", "yellow"
                )
            pause = min(2.0 ** min(self._failures, 10), _LONGEST_PAUSE)
            self._failures = self._failures + 1 if problem else 0
            self._postpone(
                stored._replace(post_after=lease), time.time() + pause if problem else None
            )

    def tell(self, sentence: str) -> None:
        """Try once to post a message that is no alert."""
        self._post(self._about_project(sentence))

    def _post(self, text: str) -> str | None:
        """What went wrong, if anything."""
        try:
            reply = httpx2.post(self._url, json={"text": text}, timeout=_TIMEOUT)
        except httpx2.HTTPError as error:
            return f"The request ended in a {type(error).__name__}."
        return None if reply.is_success else f"It answered {reply.status_code}."

    def _postpone(self, stored: alerts.StoredAlert, until: float | None) -> bool:
        with self._store.write() as connection:
            return alerts.postpone(connection, stored, until)

    def _about_project(self, sentence: str) -> str:
        return escape(f"{self._project.name[:200]}: {sentence}", quote=False)

    def _message(self, alert: Alert) -> str:
        """In Slack's markup. It quotes no trace, since outsiders may read a channel."""
        period = "" if alert.kind == "silence" else f"?since={int(alert.since)}"
        links = {"The project": f"/projects/{self._project.id}{period}"}
        links |= {f"Trace {n}": f"/traces/{x}" for n, x in enumerate(alert.trace_ids, 1)}
        sign = ":white_check_mark:" if alert.is_recovery else ":rotating_light:"
        lines = (
            f"{sign} {self._about_project(alert_title(alert))}",
            escape(alert_evidence(alert), quote=False),
            " · ".join(f"<{self._pages_url}{path}|{name}>" for name, path in links.items()),
        )
        return "\n".join(lines)
