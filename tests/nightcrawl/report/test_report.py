from datetime import UTC, datetime, timedelta
from decimal import Decimal

import lxml.html
import pytest

from nightcrawl.report import charts
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.writer import Writer
from tests.explored import HOSTILE, Explored, explored  # noqa: F401

pytestmark = pytest.mark.slow
# ruff: noqa: F811


def report(explored):
    code, out, err = explored.run("report", "--output", "-")
    assert code == 0, err
    return lxml.html.fromstring(out.decode())


def test_the_report_shows_what_happened(explored):
    page = report(explored)

    assert page.xpath("//header//dd/text()")[0] == "8"
    story = page.xpath("//article[.//a = 'Story']")[0]
    assert (story.xpath(".//del/text()"), story.xpath(".//ins/text()")) == (["12"], ["15"])
    assert [bar.partition(": ")[2] for bar in page.xpath("//rect/title/text()")] == [
        "2 changed",
        "1 gone",
        "1 changed",
    ]
    text = " ".join(page.text_content().split())
    for said in ("the path repeats", "Disallow: /private/", "answered 410", "Twin1 duplicate"):
        assert said in text


def test_crawled_text_stays_text_and_nothing_is_loaded(explored):
    page = report(explored)

    assert HOSTILE.replace("\u202e", "\\u202e") in page.xpath("//a/text()")
    assert not page.xpath("//script | //img | //link | //*[@src or @onerror]")
    assert all(href.startswith(explored.origin) for href in page.xpath("//@href"))
    assert "url(" not in page.xpath("//style")[0].text


def test_an_empty_store_has_a_report(explored, tmp_path):
    explored.store = tmp_path / "store"
    Writer.open(Store(explored.store)).close()
    assert "Nothing has been crawled yet" in report(explored).text_content()


def test_charts_are_to_scale():
    assert charts.growth([{"pages": 0}, {"pages": 20}, {"pages": 37}]) == charts.Line(
        40, "0.00,100.00 50.00,50.00 100.00,7.50"
    )
    now = datetime.now(UTC)
    prices = [{"seen_at": now - timedelta(days), "price": p} for days, p in ((2, 30), (1, 20))]
    assert charts.steps(prices, now) == "M0,12.0H0.0V12.0H45.0V88.0H100"


def test_a_watch_shows_its_predictions_events_and_prices(tmp_path, capsysbinary):
    explored, now = (
        Explored(tmp_path / "store", "http://shop.test", capsysbinary),
        datetime.now(UTC),
    )
    item = {"watch": "shop", "item_id": "1", "name": "Lamp", "currency": "GBP", "seen_at": now}
    item["url"] = "javascript:alert(1)"
    was, costs = Decimal("34.50"), Decimal("27.90")
    watch = {"watch": "shop", "state": "ok", "found": 11, "advertised": 12, "last_pass_at": now}
    watch |= {"next_update_at": now + timedelta(hours=5), "expected_events": 2}
    rows = {
        "watches": [watch | {"expected_pass_seconds": 30, "listing": "http://shop.test/"}],
        "events": [item | {"kind": "price", "old_price": was, "new_price": costs}],
        "prices": [item | {"price": was, "seen_at": now - timedelta(1)}, item | {"price": costs}],
    }
    with Writer.open(Store(explored.store)) as writer:
        writer.commit({TABLES[name]: TABLES[name].rows(data) for name, data in rows.items()})

    page = report(explored)

    watches = page.xpath("//section[h2 = 'Watches']")[0]
    assert watches.xpath(".//dd/text()") == ["11 of 12", "in 5 h", "2.0", "30 s"]
    assert "price fell 19%, from 34.50 to 27.90 GBP" in watches.text_content()
    assert watches.xpath(".//svg/@aria-label") == ["2 prices"]
    assert page.xpath("//@href") == ["http://shop.test/"]
    assert "11 of 12 items" in explored.text("status")
