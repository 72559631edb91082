"""Send each recipient a digest of its undelivered alerts, split to fit its size limit."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import Any

import apprise
from pydantic import SecretStr

from nightcrawl.tasks.watches.settings import BROKEN, MonitorSettings, service_for

Alert = dict[str, Any]

_LINES = 100  # a digest names this many alerts, and counts the rest
_BRIEF = 200  # characters of a message or URL that are kept if the full alert is refused
_SHORT = 1000  # bytes; every service but SMS accepts this much
_MOST_REFUSALS = 20  # from one recipient in one pass
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Chat services act on these even in plain text: mentions, and Markdown or Slack links.
_CHAT_SYNTAX = re.compile(r"@(?=[\w&!])|<(?=[!@#]|\w+:)|\](?=\()")


@dataclass(frozen=True, slots=True)
class _Item:
    """An entry of a digest: one alert, or a count of several."""

    alerts: list[Alert]
    text: str
    brief: str


def send(alerts: Sequence[Alert], settings: MonitorSettings, now: datetime) -> list[Alert]:
    """Send alerts and return their new rows. Each is pending until all its recipients have it."""
    own = {rule.name: rule.notify for rule in settings.rule if rule.notify is not None}
    pending: dict[SecretStr, list[Alert]] = defaultdict(list)
    for alert in alerts:
        for url in dict.fromkeys(own.get(alert["rule"], settings.notify)):
            if _recipient_id(url) not in alert["reached"]:
                pending[url].append(alert)
    outcomes: dict[str, dict[SecretStr, bool]] = defaultdict(dict)
    for url, its_alerts in pending.items():
        taken = {
            alert["alert_id"]
            for item in _deliver(its_alerts, url, settings)
            for alert in item.alerts
        }
        for alert in its_alerts:
            outcomes[alert["alert_id"]][url] = alert["alert_id"] in taken
    return [_after(alert, outcomes[alert["alert_id"]], now) for alert in alerts]


def _deliver(alerts: Sequence[Alert], url: SecretStr, settings: MonitorSettings) -> Iterator[_Item]:
    """Send the alerts to one recipient, and yield the entries that it accepted.

    Apprise does not say why a message was refused, and a service's limit may be lower than Apprise
    believes. So a refused message is sent again in halves, provided that the recipient accepts
    anything at all.
    """
    service, refusals = service_for(url), 0
    for server in service:
        if server.overflow_mode == apprise.OverflowMode.UPSTREAM:  # which sends any length
            server.overflow_mode = apprise.OverflowMode.SPLIT

    def offer(items: list[_Item]) -> bool:
        nonlocal refusals
        wordings = [_message(items, brief=brief) for brief in (False, len(items) == 1)]
        for title, body in dict.fromkeys(wordings):
            if service.notify(body, title, body_format=apprise.NotifyFormat.TEXT):
                return True
            refusals += 1
        return False

    messages = deque(
        _packed(_items(alerts, settings), min(server.body_maxlen for server in service))
    )
    is_up = False
    while messages and refusals < _MOST_REFUSALS:
        if offer(items := messages.popleft()):
            is_up = True
            yield from items
            continue
        tried = any(alert["attempts"] for alert in alerts)
        if not (is_up or tried or len(_message(items)[1].encode()) > _SHORT):
            return  # The service is probably down. Try again in the next pass.
        if len(items) > 1:
            messages.extendleft([items[len(items) // 2 :], items[: len(items) // 2]])
        if not is_up:
            rest = [item for message in messages for item in message]
            if not (taken := next((item for item in _probes(rest) if offer([item])), None)):
                return
            yield taken
            is_up, kept = True, ([i for i in message if i is not taken] for message in messages)
            messages = deque(filter(None, kept))


def _probes(items: list[_Item]) -> list[_Item]:
    """Entries to test a service with: the least tried, and one that differs in each pass."""
    turn = max((item.alerts[0]["attempts"] for item in items), default=0)
    return items if len(items) < 2 else [items[0], items[-1 - turn % (len(items) - 1)]]


def _items(alerts: Sequence[Alert], settings: MonitorSettings) -> list[_Item]:
    """Build the entries, least tried first, so that alerts that always fail block no others."""
    by_rule: dict[str, list[Alert]] = defaultdict(list)
    for alert in sorted(alerts, key=lambda alert: alert["attempts"]):
        by_rule[alert["rule"]].append(alert)
    share = _LINES if len(alerts) <= _LINES else max(1, _LINES // len(by_rule))
    items = []
    for own in by_rule.values():
        for alert in own[:share]:
            whole = _entry(alert, history=_history_link(alert, settings))
            items.append(_Item([alert], whole, _entry(alert, most=_BRIEF)))
        if rest := own[share:]:
            count = f"and {len(rest):,} more, in the alerts view"
            items.append(_Item(rest, count, count))
    return sorted(items, key=lambda item: item.alerts[0]["attempts"])


def _history_link(alert: Alert, settings: MonitorSettings) -> str | None:
    if not settings.browse_url:
        return None
    if alert["watch"]:
        item = {} if alert["rule"] == BROKEN else {"url": alert["url"]}
        return settings.browse_link("/watch", name=alert["watch"], **item)
    if alert["kind"] == "changed":
        seen_at = alert["seen_at"].isoformat(timespec="microseconds")
        return settings.browse_link("/diff", url=alert["url"], to=seen_at)
    return settings.browse_link("/page", url=alert["url"])


def _entry(alert: Alert, *, most: int | None = None, history: str | None = None) -> str:
    message, link = (
        f"{text[:most]}…" if most and len(text) > most else text
        for text in (_defused(alert["message"]), alert["url"].replace("](", "]%28"))
    )
    return "\n  ".join(filter(None, [f"- {message}", link, history, f"id {alert['alert_id']}"]))


def _packed(items: list[_Item], limit: int) -> list[list[_Item]]:
    """Pack entries into messages. Count bytes and include the title, as strict services do."""
    messages: list[list[_Item]] = []
    for item in items:
        if messages and len("\r\n".join(_message([*messages[-1], item])).encode()) <= limit:
            messages[-1].append(item)
        else:
            messages.append([item])
    return messages


def _message(items: list[_Item], *, brief: bool = False) -> tuple[str, str]:
    """Return a title and a body. The title contains no crawled text."""
    sections, total = [], sum(len(item.alerts) for item in items)
    for rule, group in groupby(items, key=lambda item: item.alerts[0]["rule"]):
        own = list(group)
        heading = f"{rule} ({sum(len(item.alerts) for item in own):,})"
        sections.append("\n".join([heading, *(i.brief if brief else i.text for i in own)]))
    return f"nightcrawl: {total:,} alert{'s' * (total > 1)}", "\n\n".join(sections)


def _defused(text: str) -> str:
    return _CHAT_SYNTAX.sub("\\g<0>\u200b", _UNPRINTABLE.sub(" ", text))


def _after(alert: Alert, outcomes: dict[SecretStr, bool], now: datetime) -> Alert:
    reached = [*alert["reached"], *(_recipient_id(url) for url, taken in outcomes.items() if taken)]
    failed = [url.get_secret_value().partition(":")[0] for url in outcomes if not outcomes[url]]
    return alert | {
        "reached": reached,
        "attempts": alert["attempts"] + bool(outcomes),
        "state": "pending" if failed else "delivered" if reached else "recorded",
        "delivered_at": now if reached and not failed else None,
        "error": f"the {failed[0]}:// recipient did not take it" if failed else None,
    }


def _recipient_id(url: SecretStr) -> str:
    """A hash long enough to tell recipients apart, and too short to confirm a guessed URL."""
    return hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:6]
