"""Whatever the order of its imports, a page's history is that of its captures in order of time."""

import random
from datetime import timedelta

import pytest

from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.audit import verify
from tests.archives import Warc, day
from tests.crawler import Crawler, article, prose
from tests.mockserver import Page

pytestmark = pytest.mark.slow
CHANGES = """
    SELECT c.url, kind, seen_at, now.text, before.text, moved_to FROM changes c
    JOIN versions now USING (version_id)
    LEFT JOIN versions before ON before.version_id = previous_version_id ORDER BY ALL
"""
# A crawl that begins with a bot check stores it. An import puts none before a page's known text.
VERSIONS = "SELECT url, fetched_at, text FROM versions WHERE title NOT LIKE 'Just%' ORDER BY ALL"
PAGES = "SELECT url, text, fetched_at, last_changed_at, gone, excluded FROM pages ORDER BY ALL"
CHALLENGE = "<title>Just a moment...</title><p>Checking your browser before accessing the site."


def nights_of(folder, seed, count=4, pages=60):
    """Each page has a random life. Its same bodies are revisit records, half of the time."""
    chance, first = random.Random(seed), {}
    for night in range(count):
        warc = Warc(folder / f"{night}.warc.gz")
        for number in range(pages):
            url, at = f"http://site{number % 7}.test/{number}", day(night, number)
            answer = chance.choice([*"aaabbc", "absent", 410, 301, 500, 404, 404, "bot check"])
            if answer in (410, 301, 500, 404):
                warc.response(url, at, "", answer, {"Location": f"{url}/new"})
            elif answer == "bot check":
                warc.response(url, at, CHALLENGE)
            elif (url, answer) in first and chance.random() < 0.5:
                warc.revisit(url, at, first[url, answer])
            elif answer != "absent":
                first[url, answer] = warc.page(url, at, f"{number}{answer}")
        yield warc.path


@pytest.mark.parametrize("order", [(3, 0, 2, 1), (3, 2, 1, 0)])
def test_one_file_at_a_time_gives_what_all_at_once_gives(crawler, tmp_path, order):
    files = list(nights_of(tmp_path, seed=order[1]))
    crawler.import_warc(*(files[night] for night in order))
    assert {row[1] for row in crawler.sql(CHANGES)} == {"new", "changed", "gone", "back"}
    other = Crawler(tmp_path / "other")
    for night in order:
        summary = other.import_warc(files[night])
    assert summary.unresolved_revisits == 0
    for query in CHANGES, VERSIONS, PAGES:
        assert other.sql(query) == crawler.sql(query)
    assert verify(Store(other.store)).damage == verify(Store(crawler.store)).damage == []


def test_older_captures_become_earlier_versions_and_raise_no_alert(crawler, site, tmp_path):
    site.routes["/"] = article("home", "/same", "/edited")
    site.routes["/same"], site.routes["/edited"] = (
        article("same"),
        article("edited", text=prose("now")),
    )
    rule = {"name": "any", "on": "changes", "when": "kind <> 'new'"}
    crawler(site.url(), rule=rule)
    before = crawler.sql("SELECT url, text, version_id, fetched_at FROM documents ORDER BY ALL")
    warc = Warc(tmp_path / "old.warc")
    for number, text in enumerate(["first", "second"]):
        warc.page(site.url("/same"), day(number), "same")
        warc.page(site.url("/edited"), day(number), "edited", text=prose(text))
    warc.response(site.url("/edited"), day(2), CHALLENGE)
    crawler.import_warc(warc.path, rule=rule)

    after = crawler.sql("SELECT url, text, version_id, fetched_at FROM documents ORDER BY ALL")
    assert after == before
    history = """SELECT kind, text, seen_at < '2022-01-01' FROM changes c
        JOIN versions USING (version_id) WHERE c.url = ? ORDER BY seen_at"""
    assert crawler.sql(history, site.url("/edited")) == [
        ("new", prose("first"), True),
        ("changed", prose("second"), True),
        ("changed", prose("now"), False),
    ]
    assert crawler.sql(history, site.url("/same")) == [("new", prose("same"), True)]
    assert crawler.column("SELECT fetched_at FROM versions WHERE title = 'same'") == [day(0)]
    run = crawler(refresh=True, rule=rule)
    assert (run.outcomes, run.changed) == ({"not_modified": 3}, 0)
    assert crawler.sql("FROM alerts") == []


def test_a_capture_between_two_visits_leaves_the_later_text(crawler, site, tmp_path):
    site.routes["/"] = article("home")
    for crawler.days in (-9, -1):
        last = crawler(site.url(), refresh=True)
    warc = Warc(tmp_path / "between.warc")
    warc.page(site.url(), last.started_at - timedelta(days=3), "home", text=prose("briefly"))
    crawler.import_warc(warc.path)
    crawler(kind="reprocess", refresh=True)
    texts = "SELECT text FROM changes JOIN versions USING (version_id) ORDER BY seen_at"
    assert crawler.column(texts) == [prose("home"), prose("briefly"), prose("home")]
    assert crawler.column("SELECT text FROM documents") == [prose("home")]


def test_the_latest_text_stays_when_an_import_has_the_page_extracted_again(crawler, site, tmp_path):
    for crawler.days in (-2, -1):
        site.routes["/"] = article("home", text=f"{prose(1)} Seen {9 + crawler.days} times.")
        crawler(site.url(), refresh=True, ignore_text=r"Seen \d+ times")
    warc = Warc(tmp_path / "old.warc")
    warc.page(site.url(), day(0), "home")
    summary = crawler.import_warc(warc.path)
    assert (summary.captures_set_aside, summary.new, summary.changed) == (0, 1, 1)
    assert crawler.column("SELECT text FROM documents") == [f"{prose(1)} Seen 8 times."]
    assert crawler.sql("SELECT last_changed_at FROM pages") == crawler.sql(
        "SELECT max(seen_at) FROM stored.changes"
    )


def test_a_page_that_is_now_behind_a_bot_check_gets_its_older_text(crawler, site, tmp_path):
    site.routes["/"] = Page(CHALLENGE)
    crawler(site.url())
    warc = Warc(tmp_path / "old.warc")
    warc.page(site.url(), day(0), "home")
    assert crawler.import_warc(warc.path).new == 1
    crawler(refresh=True)
    assert crawler.sql("SELECT text, fetched_at FROM documents") == [(prose("home"), day(0))]
    assert verify(Store(crawler.store)).damage == []


def test_a_parking_page_replaces_no_text(crawler, tmp_path):
    warc = Warc(tmp_path / "a.warc.gz")
    for night in range(3):
        for number in range(8):
            url = f"http://a.test/{number}"
            parked = f"<title>For sale</title><h1>For sale</h1><p>Buy {url} today. Ask our broker."
            body = parked if night else article(f"Page {number}").body
            warc.response(url, day(night, number), body)
    summary = crawler.import_warc(warc.path)
    assert (summary.new, summary.changed) == (8, 0)
    assert set(crawler.column("SELECT text FROM documents")) == {
        prose(f"Page {number}") for number in range(8)
    }


def test_change_rates_start_from_the_history(crawler, tmp_path):
    warc = Warc(tmp_path / "a.warc.gz")
    for night in range(40):
        warc.page("http://a.test/news", day(night), "news", text=prose(night))
        warc.page("http://a.test/about", day(night, 1), "about")
    assert crawler.import_warc(warc.path).changed == 39
    rates = dict(crawler.sql("SELECT url, change_rate FROM frontier"))
    assert rates["http://a.test/news"] > 1 > 0.03 > rates["http://a.test/about"]
