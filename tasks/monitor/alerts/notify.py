"""Send each recipient one digest of the alerts that it has not had."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import apprise
from pydantic import SecretStr

from nightcrawl.tasks.monitor.settings import MonitorSettings, service_for

Alert = dict[str, Any]

_LINES = 100  # a digest names this many alerts, and counts the rest
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# Chat services act on these even in plain text: mentions, and Markdown or Slack links.
_LIVE = re.compile(r"@(?=[\w&!])|<(?=[!@#]|\w+:)|\](?=\()")


def send(alerts: Sequence[Alert], settings: MonitorSettings, now: datetime) -> list[Alert]:
    """The alerts as they stand afterwards. One stays pending until all its recipients have it."""
    own = {rule.name: rule.notify for rule in settings.rule if rule.notify is not None}
    owed: dict[SecretStr, list[Alert]] = defaultdict(list)
    for alert in alerts:
        for url in dict.fromkeys(own.get(alert["rule"], settings.notify)):
            if _mark(url) not in alert["reached"]:
                owed[url].append(alert)
    outcomes: dict[str, dict[SecretStr, bool]] = defaultdict(dict)
    for url, news in owed.items():
        title, body = digest(news)
        taken = service_for(url).notify(body, title, body_format=apprise.NotifyFormat.TEXT)
        for alert in news:
            outcomes[alert["alert_id"]][url] = bool(taken)
    return [_after(alert, outcomes[alert["alert_id"]], now) for alert in alerts]


def digest(alerts: Sequence[Alert]) -> tuple[str, str]:
    """A title, which holds nothing that was crawled, and a body."""
    by_rule: dict[str, list[Alert]] = defaultdict(list)
    for alert in alerts:
        by_rule[alert["rule"]].append(alert)
    share, sections = max(1, _LINES // len(by_rule)), []
    for rule, own in by_rule.items():
        lines = [f"{rule} ({len(own):,})"]
        for alert in own[: len(own) if len(alerts) <= _LINES else share]:
            link = alert["url"].replace("](", "]%28")
            lines.append(f"- {_inert(alert['message'])}\n  {link}\n  id {alert['alert_id']}")
        if left := len(own) + 1 - len(lines):
            lines.append(f"and {left:,} more, in the alerts view")
        sections.append("\n".join(lines))
    return f"nightcrawl: {len(alerts):,} alert{'s' * (len(alerts) > 1)}", "\n\n".join(sections)


def _inert(text: str) -> str:
    return _LIVE.sub("\\g<0>\u200b", _UNPRINTABLE.sub(" ", text))


def _after(alert: Alert, outcomes: dict[SecretStr, bool], now: datetime) -> Alert:
    reached = [*alert["reached"], *(_mark(url) for url, taken in outcomes.items() if taken)]
    failed = [url.get_secret_value().partition(":")[0] for url in outcomes if not outcomes[url]]
    return alert | {
        "reached": reached,
        "attempts": alert["attempts"] + bool(outcomes),
        "state": "pending" if failed else "delivered" if reached else "recorded",
        "delivered_at": now if reached and not failed else None,
        "error": f"the {failed[0]}:// recipient did not take it" if failed else None,
    }


def _mark(url: SecretStr) -> str:
    """Long enough to tell a few recipients apart, and too short to confirm a guessed URL."""
    return hashlib.sha256(url.get_secret_value().encode()).hexdigest()[:6]
