import io
import re
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from nightcrawl.storage.backends.local import LocalFiles
from nightcrawl.storage.search import index_folder
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.tables.watch import EVENTS, ITEMS, WATCHES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.maintenance.target import Reach, Target
from tests.aged import SECRETS, Aged
from tests.aged import aged as aged
from tests.crawler import article
from tests.mockserver import Redirect


def test_no_byte_of_a_purged_page_remains_and_the_rest_is_untouched(aged):
    others = "FROM pages WHERE url NOT LIKE '%/secret%' ORDER BY url"
    queue = "SELECT fetch_id FROM stored.pending WHERE url NOT LIKE '%/secret%' ORDER BY 1"
    before = aged.crawler.sql(others), aged.crawler.sql(queue)
    page_ids = aged.crawler.column("SELECT page_id FROM pages WHERE title = 'Secret'")
    with index_folder(aged.store) as index:
        (index / "segment").write_text(SECRETS[1])
    aged.store.files.put("leases/dead.0-extracted", SECRETS[1].encode())
    assert all({".gz", ".parquet"} <= {p.suffix for p in aged.holding(word)} for word in SECRETS)

    code, said = aged.run("purge", f"{aged.origin}/secret?a=1&b=2&utm_source=mail", "--yes")

    assert code == 0
    assert "1 page, 2 versions, 4 requests, 1 known URL" in said
    assert f'blocklist = ["{aged.origin}/secret?a=1&b=2"]' in said
    assert [aged.holding(word) for word in SECRETS] == [[], []]
    # Its address remains only within the archived page that links to it.
    assert {path.suffix for path in aged.holding("/secret")} == {".gz"}
    assert aged.holding("GET /secret") == []
    assert (aged.crawler.sql(others), aged.crawler.sql(queue)) == before
    assert aged.crawler.column("FROM stored.erased") == page_ids
    aged.assert_sound()


@pytest.mark.slow
def test_text_can_be_extracted_from_a_rewritten_archive(aged, prefect):
    aged.run("purge", f"{aged.origin}/secret", "--prefix", "--yes")

    aged.crawler(kind="reprocess", refresh=True)

    assert aged.crawler.column("SELECT title FROM pages WHERE url LIKE '%/news'") == ["News 3"]


def test_a_site_goes_whole_and_others_stay(aged):
    code, said = aged.run("purge", "localhost", "--yes")

    assert (code, "1 seed" in said) == (0, True)
    assert aged.holding("Xylophant") == aged.holding("localhost") == []
    assert aged.paths("SELECT url FROM seeds") == ["/"]
    assert len(aged.paths("SELECT url FROM pages")) == 7
    aged.assert_sound()


@pytest.mark.slow
def test_copies_of_a_purged_page_are_judged_again(aged):
    verdicts = "SELECT url, duplicate_of FROM pages WHERE title = 'Original' ORDER BY first_seen_at"
    original, twin, twin2 = (url for url, _ in aged.crawler.sql(verdicts))
    assert aged.crawler.sql(verdicts) == [(original, None), (twin, original), (twin2, original)]

    _, said = aged.run("purge", original, "--yes")

    assert aged.crawler.sql(verdicts) == [(twin, None), (twin2, twin)]
    assert "".join(f"  {url}\n" for url in sorted([twin, twin2])) in said


@pytest.mark.slow
def test_a_home_page_goes_without_its_seed_and_so_do_the_rows_of_watches(aged):
    home, kept, now = f"{aged.origin}/", "http://shop.test/", datetime.now(UTC)
    with Writer.open(aged.store) as writer:
        watches = [{"watch": "gone", "listing": home}, {"watch": "kept", "listing": kept}]
        items = [("gone", "1", f"{kept}1"), ("kept", "2", f"{kept}2"), ("kept", "3", f"{kept}3")]
        rows = [dict(zip(("watch", "item_id", "url"), item, strict=True)) for item in items]
        events = [{"event_id": row["item_id"], "seen_at": now} | row for row in rows]
        writer.commit(
            {WATCHES: WATCHES.rows(watches), ITEMS: ITEMS.rows(rows), EVENTS: EVENTS.rows(events)}
        )
        writer.commit({ITEMS: ITEMS.rows([rows[2] | {"url": f"{home}?utm_source=shop"}])})

    assert aged.run("purge", home, "--yes")[0] == 0

    assert aged.crawler.column("SELECT watch FROM stored.watches") == ["kept"]
    assert aged.crawler.column("SELECT item_id FROM stored.items") == ["2"]
    assert aged.crawler.column("SELECT event_id FROM stored.events ORDER BY 1") == ["2", "3"]
    assert home in aged.crawler.column("SELECT url FROM seeds")
    assert home not in aged.crawler.column("SELECT discovered_from FROM frontier")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_nothing_is_erased_without_consent_or_the_lock(aged, monkeypatch):
    url, before = f"{aged.origin}/still", aged.store.manifest()
    for stdin, code in (io.StringIO("y\n"), 2), (Terminal("\n"), 1), (Terminal(""), 1):
        monkeypatch.setattr("sys.stdin", stdin)
        assert aged.run("purge", url)[0] == code
    assert aged.run("purge", f"{aged.origin}/stil", "--yes")[0] == 1
    with Writer.open(aged.store):
        assert "Another nightcrawl is writing" in aged.run("purge", url, "--yes")[1]
    assert aged.store.manifest() == before

    monkeypatch.setattr("sys.stdin", Terminal("y\n"))
    assert aged.run("purge", url)[0] == 0


@pytest.mark.slow
def test_a_purge_that_dies_after_its_commit_is_finished_by_the_next(aged, monkeypatch):
    def die(files, path, delete=LocalFiles.delete):
        if path.startswith("tables/"):
            raise KeyboardInterrupt
        delete(files, path)

    command = "purge", f"{aged.origin}/secret", "--prefix", "--yes"
    with monkeypatch.context() as patch:
        patch.setattr(LocalFiles, "delete", die)
        assert aged.run(*command)[0] == 1
    assert aged.holding(SECRETS[0])

    assert aged.run(*command)[0] == 0
    assert aged.holding(SECRETS[0]) == []


KILLED = """
import os, sys
from nightcrawl.cli import main
from nightcrawl.storage.backends.local import LocalFiles
name, real = sys.argv[1], getattr(LocalFiles, sys.argv[1])
dying = lambda f, path: os.kill(os.getpid(), 9) if path.startswith("tables/") else real(f, path)
setattr(LocalFiles, name, dying)
main(sys.argv[2:])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dies_at", "writer"),
    [
        ("create", "crawl"),
        ("delete", "compact"),
        ("create", "repair --yes"),
        ("delete", "seeds pause localhost"),
    ],
)
def test_the_next_writer_finishes_a_purge_that_was_killed(aged, site, prefect, dies_at, writer):
    command = "purge", f"{aged.origin}/secret", "--prefix", "--yes", "--store", aged.folder
    assert subprocess.run([sys.executable, "-c", KILLED, dies_at, *command]).returncode == -9
    code, said = aged.run("verify")
    assert (code, "a purge has not ended" in said, "No damage" in said) == (1, True, False)

    if writer == "crawl":
        site.routes["/"] = article("Another")
        assert aged.crawler(site.url("/"), once=True).outcome == "finished"
    else:
        assert aged.run(*writer.split())[0] == 0

    assert [aged.holding(word) for word in SECRETS] == [[], []]
    aged.assert_sound()


@pytest.mark.slow
def test_no_row_that_stays_points_at_a_purged_page(crawler, site, capsys):
    site.routes = {
        "/": article("Home", "/moved", "/alias", "/hushed"),
        "/moved": article("Moved"),
        "/alias": article("Hushed", head='<link rel=canonical href="/hushed">'),
        "/hushed": article("Hushed"),
    }
    crawler(site.url("/"))
    site.routes["/moved"] = Redirect("/hushed", 301)
    crawler(refresh=True)
    store = Aged(crawler, site.url(""), "", capsys)

    assert store.run("purge", site.url("/hushed"), "--yes")[0] == 0

    assert {path.suffix for path in store.holding("/hushed")} == {".gz"}
    assert crawler.column("SELECT url FROM documents WHERE title = 'Hushed'") == [
        site.url("/alias")
    ]
    assert [store.run(name, site.url("/moved"))[0] for name in ("why", "show")] == [0, 0]
    store.assert_sound()


def test_a_table_that_names_no_owner_stops_the_purge(aged, monkeypatch):
    monkeypatch.setitem(TABLES, "notes", Table("notes", {"note": TEXT}))

    code, said = aged.run("purge", "localhost", "--yes")

    assert (code, "the table notes" in said) == (1, True)


@pytest.mark.parametrize(
    ("text", "reach", "hit", "missed"),
    [
        ("example.com", None, "http://a.b.example.com:81/x", "https://notexample.com/"),
        ("example.com", None, "https://example.com./", "https://example.com.evil.test/"),
        ("example.com", None, "https://example.com/", "https://x.test/a.example.com/"),
        ("example.com/", None, "http://example.com/", "https://example.com/a"),
        ("example.com/a.b?x=(1)", None, "https://example.com/a.b?x=(1)", "https://example.com/a.b"),
        ("example.com/a/", Reach.PREFIX, "https://example.com/a/b", "https://example.com/ab"),
        ("localhost:81/a", Reach.SITE, "http://localhost:81/b", "http://localhost:810/b"),
        ("http://[::1]/a", Reach.SITE, "http://[::1]:81/b", "http://[::11]/a"),
    ],
)
def test_how_far_a_target_reaches(text, reach, hit, missed):
    pattern = Target.parse(text, reach).key_pattern
    assert re.search(pattern, hit)
    assert not re.search(pattern, missed)
