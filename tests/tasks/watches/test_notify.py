import json
import uuid
from urllib.parse import parse_qs, urlsplit

import pytest
from apprise import NotifyBase

from nightcrawl.explore.when import parse_time
from nightcrawl.tasks.watches.alerts.notify import send
from nightcrawl.tasks.watches.settings import MonitorSettings
from tests.mockserver import Page, Server
from tests.tasks.frontier.in_memory import NOW


def alert(number, message="주전자: price 21000 → 19999 KRW", url="https://shop.test/" + "p" * 99):
    fields = {"rule": f"rule {number % 2}", "message": message, "url": url}
    return fields | {"alert_id": str(uuid.UUID(int=number)), "reached": [], "attempts": 0}


class Recipient:
    def __init__(self, site, scheme, takes):
        self.site, self.takes, self.taken = site, takes, []
        self.settings = MonitorSettings(notify=[f"{scheme}://{site.host}:{site.port}/token"])
        site.fallback = self

    def __call__(self, request):
        sent = json.loads(request.body)
        text = sent.get("message") or sent["text"]
        if accepted := self.takes(text):
            self.taken.append(text)
        Page("{}", status=200 if accepted else 400)(request)

    def pass_with(self, alerts):
        """Returns those that are still owed."""
        return [one for one in send(alerts, self.settings, NOW) if one["state"] != "delivered"]

    def times_named(self, alerts):
        return ["".join(self.taken).count(one["alert_id"]) for one in alerts]


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(NotifyBase, "request_rate_per_sec", 0)
    with Server() as server:
        yield server


def test_a_digest_comes_in_messages_within_the_limit_that_apprise_knows(site):
    mattermost = Recipient(site, "mmost", lambda text: len(text) <= 4000)
    alerts = [*map(alert, range(60)), alert(60, "long " * 2000)]
    assert mattermost.pass_with(alerts) == []
    assert mattermost.times_named(alerts) == [1] * 61
    assert len(site.log) == len(mattermost.taken) < 10


def test_a_lower_limit_is_found_by_trying(site):
    hook = Recipient(site, "json", lambda text: len(text.encode()) <= 2000)
    alerts = [*map(alert, range(60)), alert(60, "long " * 2000, "https://shop.test/" + "p" * 2000)]
    assert hook.pass_with(alerts) == []
    assert hook.times_named(alerts) == [1] * 61


def test_alerts_that_are_always_refused_hold_up_no_others(site):
    hook = Recipient(site, "json", lambda text: "spam" not in text)
    owed = hook.pass_with([alert(n, "spam") for n in range(30)])
    for number in range(30, 33):
        owed = hook.pass_with([*owed, alert(number)])
        assert [one["message"] for one in owed] == ["spam"] * 30
    assert hook.times_named(map(alert, range(30, 33))) == [1, 1, 1]


def test_a_recipient_that_is_down_is_asked_little_and_loses_nothing(site):
    hook, alerts = (
        Recipient(site, "mmost", lambda text: len(site.log) > 3),
        [*map(alert, range(150))],
    )
    owed = hook.pass_with(alerts)
    assert (len(owed), len(site.log)) == (150, 3)
    assert hook.pass_with(owed) == []
    assert sum(hook.times_named(alerts)) == 100
    assert "".join(hook.taken).count("and 25 more") == 2


def test_an_alert_links_to_its_diff_its_page_or_its_chart(site):
    hook = Recipient(site, "json", lambda _: True)
    hook.settings = MonitorSettings(notify=hook.settings.notify, browse_url="http://b.test:1/")
    page = alert(0, url="https://a.test/(x)?a&b") | {"watch": None, "seen_at": NOW}
    kinds = {"kind": "changed"}, {"kind": "new"}, {"kind": "price", "watch": "my shop"}
    assert hook.pass_with([page | one | {"alert_id": one["kind"]} for one in kinds]) == []

    diff, new, chart = (urlsplit(w) for w in hook.taken[0].split() if "//b.test:1/" in w)
    assert (diff.path, new.path, chart.path) == ("/diff", "/page", "/watch")
    assert parse_time(parse_qs(diff.query)["to"][0]) == NOW
    assert parse_qs(chart.query) == {"name": ["my shop"], "url": [page["url"]]}
