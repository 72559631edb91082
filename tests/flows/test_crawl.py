"""A page's life, through the real flow and store."""

import gzip
import subprocess
import sys

import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.crawler import article, prose
from tests.mockserver import Chunked, Page, Raw, Sequence

CHALLENGE = Page("<title>Just a moment...</title><p>Checking your browser before accessing.</p>")


def records(store, *, parse=True):
    for path in sorted(store.glob("warc/*/*.warc.gz")):
        with path.open("rb") as file:
            for record in ArchiveIterator(file, no_record_parse=not parse):
                yield record.rec_headers, record.raw_stream.read()


def test_a_crawl_ends_in_sql_and_a_second_requests_nothing(crawler, site):
    site.routes["/"] = article("Home", "/a", "/b?y=2&x=1", "/b?x=1&y=2&utm_source=z#top", "/copy")
    site.routes["/a"] = site.routes["/copy"] = article("A", "/missing")
    site.routes["/b?y=2&x=1"] = article("B")

    summary = crawler(site.url("/"))

    asked = ["/", "/a", "/b?y=2&x=1", "/copy", "/missing", "/robots.txt", "/sitemap.xml"]
    assert sorted(site.paths()) == asked
    assert (summary.outcome, summary.stop_reason) == ("finished", "done")
    assert (summary.requests, summary.new, summary.failures) == (5, 3, {"not_found": 1})
    assert crawler.sql("SELECT title, text FROM documents ORDER BY 1") == [
        (name, prose(name)) for name in ("A", "B", "Home")
    ]
    assert crawler.sql("SELECT url, duplicate_of FROM pages WHERE duplicate_of NOTNULL") == [
        (site.url("/copy"), site.url("/a"))
    ]
    assert crawler.sql("SELECT count(*) FROM links WHERE target LIKE '%/missing'") == [(2,)]
    assert crawler.sql("SELECT requests, new, outcome FROM runs") == [(5, 3, "finished")]

    assert crawler(site.url("/")).requests == crawler().requests == 0
    assert sorted(site.paths()) == asked


def test_unchanged_pages_become_revisit_records(crawler, site):
    body = article("Chunks").body.encode()
    modified = {"Last-Modified": "Tue, 01 Dec 2026 10:00:00 GMT"}
    site.routes["/"] = article("Home", "/chunks", headers=modified)
    site.routes["/chunks"] = Sequence(Chunked(body), Chunked(body[:9], body[9:]))
    crawler(site.url("/"))

    summary = crawler(refresh=True)

    again = [request for request in site.log if request.path == "/"][1]
    assert again.headers["If-Modified-Since"] == modified["Last-Modified"]
    assert again.headers["If-None-Match"] and again.status == 304
    assert summary.outcomes == {"not_modified": 1, "unchanged": 1}
    by_id = {headers["WARC-Record-ID"]: headers for headers, _ in records(crawler.store)}
    profiles = {}
    for headers in by_id.values():
        if headers["WARC-Type"] == "revisit":
            original = by_id[headers["WARC-Refers-To"]]
            assert original["WARC-Type"] == "response"
            assert headers["WARC-Refers-To-Date"] == original["WARC-Date"]
            assert headers["WARC-Payload-Digest"] == original["WARC-Payload-Digest"]
            profiles[original["WARC-Target-URI"]] = headers["WARC-Profile"].rpartition("/")[2]
    assert profiles == {
        site.url("/"): "server-not-modified",
        site.url("/chunks"): "identical-payload-digest",
    }
    whole = records(crawler.store, parse=False)
    heads = sorted(block for headers, block in whole if headers["WARC-Type"] == "revisit")
    assert [(head[:12], head[-4:]) for head in heads] == [
        (b"HTTP/1.1 200", b"\r\n\r\n"),
        (b"HTTP/1.1 304", b"\r\n\r\n"),
    ]
    assert crawler.sql("SELECT count(*) FROM versions") == [(2,)]
    files = map(str, crawler.store.glob("warc/*/*.warc.gz"))
    check = [sys.executable, "-c", "from warcio.cli import main; main()", "check", "-v", *files]
    verdict = subprocess.run(check, capture_output=True, text=True)
    assert verdict.returncode == 0 and "digest pass" in verdict.stdout, verdict.stdout


def test_the_archive_holds_the_bytes_as_sent(crawler, site):
    body = gzip.compress(article("Zipped").body.encode())
    sent = (
        b"HTTP/1.1 200 Tr\xe8s bien\r\nContent-Type: text/html\r\nX-Odd:  caf\xe9\r\n"
        b"Content-Encoding: gzip\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    )
    site.routes["/"] = Raw(sent)

    crawler(site.url("/"))

    [(file, offset, length)] = crawler.sql(
        "SELECT warc_file, warc_offset, warc_length FROM fetches WHERE role = 'page'"
    )
    member = gzip.decompress((crawler.store / file).read_bytes()[offset : offset + length])
    assert member.startswith(b"WARC/1.1\r\n") and member.endswith(b"\r\n\r\n" + sent + b"\r\n\r\n")
    archived = list(records(crawler.store, parse=False))
    assert archived[0][0]["WARC-Type"] == "warcinfo"
    requests = [block for headers, block in archived if headers["WARC-Type"] == "request"]
    assert sorted(requests) == sorted(request.raw for request in site.log)
    assert crawler.column("SELECT text FROM pages") == [prose("Zipped")]


@pytest.mark.slow
def test_changes_and_errors_over_several_visits(crawler, site):
    first, second, missing = article("One"), article("One", text=prose("Two")), Page(status=404)
    lives = {
        "/edited": [first, second, first, first],
        "/deleted": [article("D"), Page(status=410), Page(status=410), article("D")],
        "/lost": [article("L"), missing, missing, missing],
        "/blip": [article("B"), missing, article("B"), missing],
        "/refused": [article("R"), Page(status=403), CHALLENGE, article("R")],
        "/advert": [article("V", head=f"<script>t={n}</script>") for n in range(4)],
    }
    site.routes |= {path: Sequence(*answers) for path, answers in lives.items()}
    seeds = [site.url(path) for path in lives]

    nights = []
    for _ in range(4):
        run = crawler(*seeds, refresh=True).run_id
        changes = crawler.sql("SELECT url, kind FROM changes WHERE run_id = ?", run)
        nights.append({url.removeprefix(site.url("")): kind for url, kind in changes})
        assert crawler.column("SELECT text FROM documents WHERE title = 'R'") == [prose("R")]

    assert nights == [
        dict.fromkeys(lives, "new"),
        {"/edited": "changed", "/deleted": "gone"},
        {"/edited": "changed", "/lost": "gone"},
        {"/deleted": "back"},
    ]
    assert crawler.column("SELECT text FROM pages WHERE gone") == [prose("L")]
    assert crawler.sql("SELECT count(*) FROM versions WHERE url LIKE '%/edited'") == [(2,)]


def test_a_304_with_no_stored_copy_is_a_failure(crawler, site):
    site.routes["/"] = Page(status=304)
    assert crawler(site.url("/"), attempts=1).failures == {"bad_response": 1}


@pytest.mark.slow
def test_a_page_fetched_late_is_due_for_the_next_night(crawler, site):
    site.routes["/"] = article("Home")
    crawler(site.url("/"))
    crawler.days = 0.4
    assert crawler().requests == 0
    crawler.days = 0.97
    assert crawler().outcomes == {"not_modified": 1}


@pytest.mark.slow
def test_extraction_can_be_put_off_and_done_again_offline(crawler, site):
    page = '<main><p>{}</p></main><div id="price">Costs {} pounds</div>'
    site.routes["/"] = Sequence(*(Page(page.format(prose(n), n)) for n in (1, 2)))
    crawler(site.url("/"), extract=False)
    assert crawler(refresh=True, extract=False).awaiting_text == 2
    assert crawler.sql("FROM pages") == []
    asked = len(site.log)

    assert crawler(kind="reprocess").awaiting_text == 0
    assert crawler.column("SELECT kind FROM changes ORDER BY seen_at") == ["new", "changed"]
    assert crawler.column("SELECT changed FROM runs ORDER BY started_at") == [0, 1, 0]

    crawler(kind="reprocess", refresh=True, site={"seeds": site.url("/"), "selector": "#price"})
    texts = ["Costs 1 pounds", "Costs 2 pounds"]
    assert crawler.column("SELECT text FROM versions ORDER BY fetched_at") == texts
    assert crawler.column("SELECT text FROM pages") == texts[1:]
    assert crawler.sql("SELECT count(*) FROM changes") == [(2,)]
    assert len(site.log) == asked


def test_a_pattern_to_ignore_applies_to_stored_text(crawler, site):
    site.routes["/"] = Sequence(*(article("P", text=f"{prose(1)} Views: {n}") for n in (7, 8)))
    crawler(site.url("/"))
    assert crawler(refresh=True, ignore_text=[r"Views: \d+"]).changed == 0


def test_when_the_kept_page_goes_its_copy_is_kept(crawler, site):
    site.routes["/a"] = Sequence(article("Same", "/b"), Page(status=410))
    site.routes["/b"] = article("Same")
    crawler(site.url("/a"))
    assert crawler.column("SELECT url FROM documents") == [site.url("/a")]
    crawler(refresh=True)
    assert crawler.column("SELECT url FROM documents") == [site.url("/b")]
