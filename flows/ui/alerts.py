"""Raise alerts for what the user's rules match, and deliver all that are pending."""

import time
import uuid
from dataclasses import dataclass
from datetime import datetime, timedelta

from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.ui.events import emit
from nightcrawl.storage.delivery import deliver
from nightcrawl.storage.locks import lock
from nightcrawl.storage.sql import query
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.watch import ALERTS
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.watches.alerts import rules

_IN_AN_EVENT = ("alert_id", "rule", "watch", "url", "kind", "message")
_PENDING = "FROM stored.alerts WHERE state = 'pending' ORDER BY raised_at, rule, seen_at, url"


@dataclass(frozen=True, slots=True)
class AlertReport:
    raised: tuple[tuple[str, str, str], ...] = ()  # the rule, message and URL of each
    delivered: int = 0
    pending: int = 0  # kept, to be tried again after the next pass or crawl
    problems: tuple[str, ...] = ()  # rules whose SQL failed on some row


def raise_alerts(
    settings: Settings, *, since: datetime | None = None, clock_offset: timedelta = timedelta(0)
) -> AlertReport:
    """Call after a crawl, once the writer's lock is released. A new rule looks back to `since`."""
    if not (settings.rule or settings.watch):
        return AlertReport()
    store = Store(settings.store)
    while True:
        with lock(store.files, "alerts") as held:
            if held:
                return _raise(store, settings, Clock(clock_offset).now(), since)
        time.sleep(0.25)


def _raise(store: Store, settings: Settings, now: datetime, since: datetime | None) -> AlertReport:
    with store.connect() as con:
        rows, problems = rules.judge(con, settings.rule, now, since)
        pending = query(con, _PENDING, {}).to_pylist()
    raised = rows[ALERTS].to_pylist()
    # Committed before it is sent: a crash may repeat an alert, under the same id, but loses none.
    if any(table.num_rows for table in rows.values()):
        deliver(store, rows)
    if not (raised or pending):
        return AlertReport(problems=tuple(problems))
    from nightcrawl.tasks.watches.alerts.notify import send  # Apprise is slow to import

    for alert in (*pending, *raised):
        if not alert["attempts"]:
            payload = {name: alert[name] for name in _IN_AN_EVENT}
            emit("alert", "rule", alert["rule"], payload, uuid.UUID(alert["alert_id"]))
    after = send([*pending, *raised], settings, now)
    deliver(store, {ALERTS: ALERTS.rows(after)})
    states = [alert["state"] for alert in after]
    return AlertReport(
        raised=tuple((alert["rule"], alert["message"], alert["url"]) for alert in raised),
        delivered=states.count("delivered"),
        pending=states.count("pending"),
        problems=tuple(problems),
    )
