"""After many nights of a changing site, the store can show what it showed after each of them."""

from collections import Counter
from datetime import timedelta

import pytest

import nightcrawl
from nightcrawl.cli import main
from tests.archives import Warc, day
from tests.nights import crawl_nights, rows_of

pytestmark = pytest.mark.slow
VIEWS = ("pages", "documents", "changes", "versions", "fetches", "runs")
# The store keeps only the present value of these, so they may be null.
UNDATED = {
    "simhash", "quality", "canonical", "ai_opt_out", "fields", "duplicate_of", "similar_to",
    "fetched_at",
}  # fmt: skip
IN_CORPUS = (None, "duplicate", "view")


def assert_pages(found, expected, known, *, but=()):
    assert [page["url"] for page in found] == [page["url"] for page in expected]
    for page, then in zip(found, expected, strict=True):
        undated = UNDATED | ({"noindex"} if then["gone"] else set())
        unknown = {name for name in undated if page[name] is None} | set(but)
        assert page | dict.fromkeys(unknown) == then | dict.fromkeys(unknown)
        known["pages"] += 1
        known.update(name for name in UNDATED if page[name] is not None)


def expected_differences(earlier, later):
    old, new = ({page["url"]: page for page in one.views["pages"]} for one in (earlier, later))
    for url, page in sorted(new.items()):
        pair = old.get(url), page
        before, after = (
            p["version_id"] if p and p["excluded"] in IN_CORPUS else None for p in pair
        )
        if before != after and any(one and not one["excluded"] for one in pair):
            yield url, "changed" if before and after else "new" if after else "gone"


@pytest.mark.parametrize("seed", [1, 2])
def test_each_night_is_as_it_was(crawler, seed):
    nights = crawl_nights(crawler, seed, nights=7, size=24, views=VIEWS)
    store, known = crawler.store, Counter()
    reasons = {page["excluded"] for night in nights for page in night.views["pages"]}
    assert reasons >= {None, "gone", "noindex", "duplicate"}

    for night in nights:
        for at in night.run_id, night.day:
            with nightcrawl.connect(store, at=at) as con:
                for view in VIEWS[:2]:
                    assert_pages(rows_of(con, view), night.views[view], known)
                for view in VIEWS[2:]:
                    assert rows_of(con, view) == night.views[view], view
        documents = {page["url"]: page["text"] for page in night.views["documents"]}
        exported = nightcrawl.export(store, at=night.run_id)
        assert {row["url"]: row["text"] for row in exported} == documents
        hits = nightcrawl.search("ferry", store=store, at=night.run_id, limit=100)
        assert {hit.url for hit in hits} == {
            u for u, t in documents.items() if "ferry" in t.lower()
        }
        if night.day >= nights[1].day:
            differing = nightcrawl.diff(store=store, since=nights[1].run_id, until=night.run_id)
            found = [(page.url, page.kind) for page in differing]
            assert found == list(expected_differences(nights[1], night))
    assert known.keys() >= {"simhash", "quality", "canonical", "ai_opt_out", "duplicate_of"}
    assert known["fetched_at"] > 0.95 * known["pages"]
    with nightcrawl.connect(store, at=nights[-1].run_id) as con:
        assert rows_of(con, "pages") == nights[-1].views["pages"]  # with nothing left unknown

    assert main(["compact", "--retention", "84h", "--now", "--store", str(store)]) == 0

    for night in nights[4:]:
        with nightcrawl.connect(store, at=night.run_id) as con:
            dropped = "fetched_at", "last_changed_at"
            assert_pages(rows_of(con, "pages"), night.views["pages"], known, but=dropped)
    with pytest.raises(nightcrawl.InputError, match="retention"):
        nightcrawl.connect(store, at=nights[4].day - timedelta(days=2))


def test_imported_captures_count_from_their_own_dates(crawler, tmp_path):
    old, new = Warc(tmp_path / "old.warc.gz"), Warc(tmp_path / "new.warc.gz")
    old.page("http://site.test/a", day(0), "Old")
    old.page(
        "http://site.test/b", day(0, 1), "Draft", head='<meta name="robots" content="noindex">'
    )
    new.page("http://site.test/a", day(5), "New")
    new.page("http://site.test/b", day(5, 1), "Final")
    run_id = crawler.import_warc(new.path).run_id
    crawler.import_warc(old.path)

    def pages(at):
        with nightcrawl.connect(crawler.store, at=at) as con:
            return con.sql("SELECT title, excluded FROM pages ORDER BY url").fetchall()

    assert pages(day(0)) == [("Old", None)]
    assert pages(day(4)) == [("Old", None), ("Draft", "noindex")]
    assert pages(run_id) == [("New", None), ("Final", None)]
    index = tmp_path / "old.cdxj"
    assert (
        main(["export", "--at", "2021-03-02", "-o", str(index), "--store", str(crawler.store)]) == 0
    )
    assert [line.split()[1][:8] for line in index.read_text().splitlines()] == ["20210301"] * 2
