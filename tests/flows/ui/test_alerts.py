import json
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from prefect.events.clients import AssertingEventsClient
from prefect.events.worker import EventsWorker

from nightcrawl.flows.settings.validation import validate
from nightcrawl.flows.ui.alerts import raise_alerts
from nightcrawl.storage.delivery import deliver
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.watch import EVENTS
from tests.crawler import article
from tests.mockserver import Page

START = datetime.now(UTC)
DROP = {"name": "drop", "when": "kind = 'price' AND change_percent <= -10"}
BAND = {
    "name": "band",
    "when": "new_price BETWEEN 10000 AND 20000 AND old_price NOT BETWEEN 10000 AND 20000",
}


def reprice(store, *moves):
    common = {"watch": "w", "pass_id": new_id(), "kind": "price", "field": "price"}
    rows = (
        common
        | {"event_id": new_id(), "seen_at": datetime.now(UTC), "url": "http://shop.example/1"}
        | {"name": name, "old": str(old), "new": str(new), "currency": "KRW"}
        | {"old_price": Decimal(old), "new_price": Decimal(new)}
        for name, old, new in moves
    )
    deliver(Store(store), {EVENTS: EVENTS.rows(rows)})


def hook(site, path):
    site.routes[path] = Page("ok")
    return f"json://user:hunter2@{site.host}:{site.port}{path}"


def messages(site, path):
    return [json.loads(request.body)["message"] for request in site.log if request.path == path]


@pytest.mark.slow
def test_one_digest_is_retried_until_each_recipient_has_it(crawler, site, caplog):
    given = {"rule": [DROP, BAND], "notify": [hook(site, "/up"), hook(site, "/down")]}
    settings = validate({"the test": given | {"store": str(crawler.store)}})
    site.routes["/down"] = Page("no", status=500)
    hostile = "@everyone [win](http://x.example)\n<!here>"
    reprice(crawler.store, (hostile, 100, 90), ("Slight", 100, 91), ("Entering", 21000, 19999))

    report = raise_alerts(settings, since=START)
    assert (len(report.raised), report.delivered, report.pending) == (2, 0, 2)
    [digest] = messages(site, "/up")
    assert "Entering: price 21000 → 19999 KRW (-4.8%)" in digest
    assert not any(text in digest for text in ("Slight", "@everyone", "](", "<!here"))

    site.routes["/down"] = Page("ok")
    report = raise_alerts(settings)
    assert (report.raised, report.delivered, report.pending) == ((), 2, 0)
    assert len(messages(site, "/up")) == 1
    for alert_id, state, attempts in crawler.sql("SELECT alert_id, state, attempts FROM alerts"):
        assert (state, attempts) == ("delivered", 2)
        assert [alert_id in message for message in messages(site, "/down")] == [True, True]
    assert "hunter2" not in caplog.text + repr(crawler.sql("FROM stored.alerts"))


def test_a_rule_that_fails_on_a_row_catches_up_once_mended(crawler):
    def run(when):
        rules = [{"name": "mine", "when": when}, DROP]
        given = {"store": str(crawler.store), "rule": rules}
        return raise_alerts(validate({"the test": given}), since=START)

    reprice(crawler.store, ("Lamp", 100, 50))
    report = run("name::INT > 3")
    assert [rule for rule, *_ in report.raised] == ["drop"]
    assert "The rule 'mine' failed: Conversion Error" in report.problems[0]
    assert [rule for rule, *_ in run("name = 'Lamp'").raised] == ["mine"]


def test_a_match_is_a_prefect_event(crawler):
    reprice(crawler.store, ("Lamp", 100, 50))
    settings = validate({"the test": {"store": str(crawler.store), "rule": [DROP]}})
    sent = []
    worker = SimpleNamespace(client_type=AssertingEventsClient, send=sent.append)
    with patch.object(EventsWorker, "instance", lambda: worker):
        raise_alerts(settings, since=START)
    [event] = sent
    assert (event.event, event.payload["rule"]) == ("nightcrawl.alert", "drop")
    assert [str(event.id)] == crawler.column("SELECT alert_id FROM alerts")


@pytest.mark.slow
def test_a_rule_on_a_crawls_changes_sees_the_text(crawler, site):
    site.routes["/"] = article("Home", "/a")
    site.routes["/a"] = article("Review", text="We tried the new Acme anvil. " * 9)
    rule = {"name": "mark", "on": "changes", "when": "kind = 'new' AND text LIKE '%Acme%'"}
    given = {"rule": [rule], "notify": hook(site, "/hook")}
    crawler(site.url("/"), **given)
    for _ in range(2):
        raise_alerts(crawler.request(**given).settings)
    [digest] = messages(site, "/hook")
    assert f"mark (1)\n- Review: new\n  {site.url('/a')}" in digest
