"""A store with a history loses files. A repair brings back what it can, and crawling goes on."""

import json
import random
import shutil
import tarfile
from pathlib import Path

import pytest

from nightcrawl.cli import main
from nightcrawl.storage import manifest
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.verify.audit import verify
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.maintenance import purge
from nightcrawl.tasks.maintenance.repair.repair import repair
from tests.aged import SECRETS
from tests.aged import aged as aged
from tests.crawler import WORKERS, Crawler, article
from tests.mockserver import Page, Server

pytestmark = pytest.mark.slow

EXACT = (
    "FROM pages",
    "FROM changes",
    "SELECT * EXCLUDE (warc_file, warc_offset, warc_length) FROM versions",
    "FROM links",
    "SELECT url, role, depth, seed FROM frontier WHERE url NOT LIKE '%no-such-page'",
    "SELECT fetch_id, run_id, url, role, fetched_at, status, outcome, bytes, location, refers_to "
    "FROM fetches WHERE status NOTNULL",
    "SELECT url, state FROM seeds",
)
REBUILT = "warcs fetches links frontier texts pages changes fingerprints seeds runs".split()  # noqa: SIM905
RULE = {"name": "any", "on": "changes", "when": "true"}


@pytest.fixture(scope="module")
def crawled(prefect, tmp_path_factory):
    """Three nights: a change, a copy, a move, a deletion, and a page that says noindex."""
    crawler = Crawler(tmp_path_factory.mktemp("crawled") / "store")
    with Server() as site:
        paths = ["/news", "/a", "/twin", "/moving", "/going", "/hidden"]
        site.routes |= {path: article(path, "/a/deep") for path in paths}
        site.routes["/"] = article("Home", *paths, "http://elsewhere.test/")
        site.routes["/twin"] = site.routes["/a"]
        site.routes["/a/deep"] = article("Deep", headers={"ETag": '"1"'})
        site.routes["/hidden"] = article("Hidden", head='<meta name="robots" content="noindex">')
        for night, crawler.days in enumerate((-30, -20, -10)):
            site.routes["/news"] = article(f"News {night}")
            crawler(site.url("/"), refresh=True, rule=[RULE])
            site.routes.pop("/going", None)
            site.routes["/moving"] = Page("", status=301, headers={"Location": "/a/deep"})
        yield crawler.store, site


@pytest.fixture
def crawler(crawled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Crawler(shutil.copytree(crawled[0], tmp_path / "store"))


def mend(crawler):
    store = Store(crawler.store)
    done = repair(store, crawler.request().settings, WORKERS.parsers, Clock().now())
    assert done.remaining == []
    return done


def contents(crawler, queries=EXACT):
    with Store(crawler.store).connect() as con:
        return {query: sorted(con.sql(query).fetchall(), key=repr) for query in queries}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def harm(path, chance):
    data = bytearray(path.read_bytes())
    path.unlink()
    if (kind := chance.choice(["delete", "cut", "flip"])) == "cut":
        path.write_bytes(data[: chance.randrange(len(data))])
    elif kind == "flip":
        place = chance.randrange(len(data) // 2) if path.suffix != ".parquet" else 0
        data[place : place + 200] = bytes(byte ^ 0x55 for byte in data[place : place + 200])
        path.write_bytes(data)
    return path.read_bytes() if path.exists() else None


def assert_crawling_goes_on(crawler, site, monkeypatch):
    """Only what has really changed is a change, and raises an alert."""
    history = ("SELECT url, kind, seen_at FROM changes", "SELECT url, kind, seen_at FROM alerts")
    texts = ["SELECT url, text, duplicate_of, gone FROM pages WHERE url NOT LIKE '%/news'"]
    before, same = contents(crawler, history), contents(crawler, texts)
    monkeypatch.setitem(site.routes, "/news", article("Fresh news"))
    crawler(refresh=True, rule=[RULE])
    for query, rows in contents(crawler, history).items():
        added = [row[:2] for row in rows if row not in before[query]]
        assert added == [(site.url("/news"), "changed")], query
    assert contents(crawler, texts) == same
    assert verify(Store(crawler.store)).damage == []


@pytest.mark.parametrize("subjects", [*REBUILT, "warc", "manifests", "the other tables"])
def test_any_one_file_is_made_good(crawler, subjects):
    chance, store = random.Random(subjects), Store(crawler.store)
    subjects = sorted(TABLES.keys() - REBUILT) if " " in subjects else [subjects]
    with Writer.open(store) as writer:
        empty = [
            TABLES[name] for name in subjects if name in TABLES and not writer.manifest.of(name)
        ]
        writer.commit({table: table.rows([{}]) for table in empty})
    commit, before = store.manifest(), contents(crawler)
    choices = {name: [part.path for part in commit.of(name)] for name in TABLES}
    choices["warc"] = sorted(store.files.list("warc"))
    choices["manifests"] = [manifest.path_of(commit.number)]
    paths = {name: chance.choice(choices[name]) for name in subjects}
    left = {path: harm(crawler.store / path, chance) for path in paths.values()}

    mend(crawler)

    for query, rows in contents(crawler).items():
        assert rows == before[query]
    ((counts,),) = crawler.sql("SELECT counts FROM runs WHERE kind = 'repair'")
    for name, path in paths.items():
        assert json.loads(counts)[f"damaged:{name}"] == 1
        assert left[path] is None or (crawler.store / "damaged" / path).read_bytes() == left[path]


@pytest.mark.parametrize(
    "lost",
    [
        "tables/frontier tables/links tables/hosts tables/seeds",
        "tables/texts tables/pages tables/fingerprints tables/runs",
        "tables/changes tables/fetches tables/warcs tables/judged",
        "manifests manifest.copy crawl.duckdb.stamp writer.lock",
    ],
)
def test_whole_folders_are_made_good_without_a_request(crawler, crawled, lost, monkeypatch):
    site, before = crawled[1], contents(crawler)
    requests = len(site.log)
    for path in (crawler.store / name for name in lost.split()):
        shutil.rmtree(path) if path.is_dir() else path.unlink()

    mend(crawler)

    for query, rows in contents(crawler).items():
        assert rows == before[query]
    assert len(site.log) == requests
    assert_crawling_goes_on(crawler, site, monkeypatch)


def test_pages_whose_captures_are_lost_are_fetched_whole_and_at_once(crawler, crawled, monkeypatch):
    site = crawled[1]
    first = "SELECT warc_file FROM versions WHERE url LIKE '%/deep'"
    (crawler.store / crawler.column(first)[0]).unlink()
    mend(crawler)
    crawler.days = -10

    crawler(rule=[RULE])

    latest = "SELECT arg_max(outcome, fetched_at) FROM fetches WHERE url LIKE '%/deep'"
    assert crawler.column(latest) == ["ok"]
    crawler.days = 0
    assert_crawling_goes_on(crawler, site, monkeypatch)


@pytest.mark.parametrize("loss", ["all", "newest", "altered"])
def test_a_store_without_its_manifest_is_refused_and_left_alone(crawler, loss, capsys):
    newest = crawler.store / manifest.path_of(Store(crawler.store).manifest().number)
    if loss == "altered":
        newest.write_text(newest.read_text().replace('"delta": true', '"delta": false', 1))
    else:
        shutil.rmtree(newest.parent) if loss == "all" else newest.unlink()
    before = files(crawler.store)
    for command in "status", "compact --now", "purge a.test -y", "seeds", "search x", "verify":
        assert main([*command.split(), "--store", "store"]) == 1, command
        assert "`nightcrawl repair`" in "".join(capsys.readouterr()), command
    with pytest.raises(Exception, match="nightcrawl repair"):
        crawler("http://a.test/")

    assert main(["repair", "--store", "store"]) == 0

    assert "Nothing was changed" in capsys.readouterr().out
    assert files(crawler.store) == before


def test_a_repair_that_dies_at_any_write_can_be_run_again(crawler, monkeypatch):
    before, store = contents(crawler), Store(crawler.store)
    for path in store.manifest().of("pages")[0].path, min(store.files.list("warc")):
        (crawler.store / path).write_bytes((crawler.store / path).read_bytes()[:-50])
    for last_write in "put_if_absent", "put", "delete":
        with monkeypatch.context() as patch, pytest.raises(SystemExit):
            patch.setattr(
                type(store.files), last_write, lambda *_: (_ for _ in ()).throw(SystemExit)
            )
            mend(crawler)
        if not verify(store).damage:
            break
    mend(crawler)
    assert (contents(crawler), len(store.files.list("damaged"))) == (before, 2)


def test_the_index_and_the_catalog_are_built_again(crawler, capsys):
    assert main(["search", "harbour", "--store", "store"]) == 0
    found, before = capsys.readouterr().out, files(crawler.store)
    assert (mend(crawler).steps, files(crawler.store)) == ([], before)
    for path in crawler.store / "crawl.duckdb", *crawler.store.glob("search-index/*.store"):
        path.write_bytes(b"?" * 20 + path.read_bytes()[20:])

    assert [step.place for step in mend(crawler).steps] == ["crawl.duckdb", "search-index"]

    assert mend(crawler).steps == []
    assert (main(["search", "harbour", "--store", "store"]), capsys.readouterr().out) == (0, found)


def test_captures_that_awaited_text_are_queued_again(aged):
    queue = "SELECT fetch_id FROM stored.pending WHERE sight = 'body' ORDER BY 1"
    before = aged.crawler.column(queue)
    shutil.rmtree(aged.folder / "tables/pending")
    mend(aged.crawler)
    assert aged.crawler.column(queue) == before != []


@pytest.mark.parametrize("finished", [True, False])
def test_what_was_purged_stays_out(aged, finished, monkeypatch):
    with monkeypatch.context() as patch:
        if not finished:
            patch.setattr(purge, "finish_purge", lambda _: None)
        aged.run("purge", f"{aged.origin}/secret?b=2&a=1", "--yes")
    for name in "manifests", "tables/links", "tables/frontier":
        shutil.rmtree(aged.folder / name)
    (aged.folder / manifest.COPY).unlink()

    assert aged.run("repair", "--yes")[0] == 0

    for view in "pages", "fetches", "frontier", "versions", "changes":
        assert aged.crawler.sql(f"FROM {view} WHERE url LIKE '%secret%'") == []
    aged.run("compact")
    assert [aged.holding(word) for word in SECRETS] == [[], []]


@pytest.mark.parametrize("lost", ["manifest", "items", "texts", "pages", "fetches"])
def test_a_store_of_the_first_format_is_repaired(tmp_path, lost):
    with tarfile.open(Path(__file__).parents[3] / "release/0.1/store.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    crawler = Crawler(next(tmp_path.rglob("manifests")).parent)
    kept = ["SELECT url, version_id, gone, noindex, canonical FROM pages", "FROM events"]
    commit, before = Store(crawler.store).manifest(), contents(crawler, kept)
    path = commit.of(lost)[0].path if lost in TABLES else manifest.path_of(commit.number)
    (crawler.store / path).unlink()
    assert mend(crawler).run_id
    assert contents(crawler, kept) == before
