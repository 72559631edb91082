from datetime import UTC, datetime, timedelta

import lxml.html

from nightcrawl.report import charts
from storage.store import Store
from storage.writer import Writer
from tests.explored import HOSTILE, explored  # noqa: F401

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
