"""The words of an alert, for a terminal, a webhook and the project's page."""

from gradewell.analysis.gates.thresholds import ERRORS, MEASURES
from gradewell.records.alert import Alert
from gradewell.records.time_zone import zone_name
from gradewell.records.translation import _
from gradewell.reports.wording import dollars, figure, percent, seconds, when


def alert_title(alert: Alert) -> str:
    key, limit = alert.key, _amount(alert.key, alert.limit)
    if alert.kind == "silence":
        return (
            _("Recovered: traces arrive again.") if alert.is_recovery else _("Traffic has stopped.")
        )
    if alert.kind == "unknown":
        if alert.is_recovery:
            return _("Recovered: %(key)s can be checked again.", key=key)
        return _("%(key)s can't be checked, because most of its values are unknown.", key=key)
    if alert.is_recovery:
        return _("Recovered: %(key)s is within its limit of %(limit)s.", key=key, limit=limit)
    if alert.is_minimum:
        return _("%(key)s has fallen below its minimum of %(limit)s.", key=key, limit=limit)
    return _("%(key)s has risen above its maximum of %(limit)s.", key=key, limit=limit)


def alert_evidence(alert: Alert) -> str:
    since = f"{when(alert.since)} {zone_name(alert.since)}"
    if alert.kind == "silence":
        if alert.is_recovery:
            return _("The silence began at %(since)s.", since=since)
        return _("The last trace arrived at %(since)s.", since=since)
    seen = {
        "count": f"{alert.count:,}",
        "bad": f"{round(alert.mean * alert.count):,}",
        "since": since,
    }
    if alert.kind == "unknown":
        return _(
            "%(bad)s of %(count)s traces since %(since)s were ungraded, unsure, unpriced or out of "
            "range.",
            **seen,
        )
    if alert.key == ERRORS:
        return _("%(bad)s of %(count)s traces since %(since)s had an error.", **seen)
    if alert.key in MEASURES and "_" in alert.key:
        return _("%(bad)s of %(count)s traces since %(since)s were above it.", **seen)
    mean = _amount(alert.key, alert.mean)
    return _("The mean is %(mean)s over %(count)s traces since %(since)s.", mean=mean, **seen)


def _amount(key: str, value: float) -> str:
    measure = key.partition("_")[0] if key in MEASURES else ""
    return {ERRORS: percent, "latency": seconds, "cost": dollars}.get(measure, figure)(value)
