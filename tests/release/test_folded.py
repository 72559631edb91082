"""Versions that release 0.2 gave a later capture's content are mended. See write_folded.py."""

import tarfile

import pytest

from nightcrawl.cli import main
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from tests.release.harness import HERE

VERSIONS = """
    SELECT parse_filename(url), title, regexp_extract(markdown, '#+') FROM versions
    ORDER BY url, fetched_at
"""
# What the release left in the queue if its `reprocess` was cut short.
UNFINISHED = """
    SELECT c.* REPLACE (p.version_id AS fetch_id), p.seed, 'again' AS sight
    FROM stored.pages p JOIN stored.fetches c USING (key, fetched_at) WHERE key LIKE '%/folded'
"""
FOLDED = [("folded", "Old", "##"), ("folded", "New", "###")]


@pytest.fixture
def released(crawler):
    with tarfile.open(HERE / "0.2/folded.tar.xz") as archive:
        archive.extractall(crawler.store, filter="data")
    assert ("folded", "Old", "##") not in crawler.sql(VERSIONS)
    return crawler


@pytest.mark.slow
def test_reprocess_gives_each_version_its_own_capture_and_the_page_its_latest(released, capsys):
    changes = released.sql("FROM changes ORDER BY seen_at, url")
    for _ in range(2):
        released(kind="reprocess", refresh=True)
        assert released.sql(VERSIONS) == [
            *[("edited", "Old", "##"), ("edited", "Last", "####")],
            *FOLDED,
            ("same", "Old", "##"),
        ]
    assert released.sql("FROM changes ORDER BY seen_at, url") == changes
    assert released.column("SELECT title FROM pages ORDER BY url") == ["Last", "New", "Old"]
    [(url, first)] = released.sql("SELECT url, seen_at FROM changes WHERE url LIKE '%/folded'")
    capsys.readouterr()
    assert main(["show", url, "--at", first.isoformat(), "--store", str(released.store)]) == 0
    assert capsys.readouterr().out.startswith("Old")
    assert main(["verify", "--store", str(released.store)]) == 0


@pytest.mark.slow
def test_what_the_release_left_queued_is_read_from_the_right_capture(released):
    with Writer.open(Store(released.store)) as writer:
        rows = PENDING.rows(writer.con.sql(UNFINISHED).to_arrow_table().to_pylist())
        writer.commit(add=[writer.store.write_part(PENDING, rows)])
    released(kind="reprocess")
    assert [row for row in released.sql(VERSIONS) if row[0] == "folded"] == FOLDED
