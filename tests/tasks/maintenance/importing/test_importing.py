import gzip
import hashlib
import json
import signal
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

import nightcrawl
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.audit import verify
from tests.archives import Warc, day
from tests.crawler import COMMAND, Crawler, article, prose, run_command, wait_until
from tests.outside import shared_data

TOTALS = """SELECT (SELECT count(*) FROM fetches), (SELECT count(*) FROM versions),
    (SELECT count(*) FROM changes), (SELECT count(*) FROM documents)"""


def test_other_tools_archives_come_in_once(crawler):
    files = sorted(shared_data("archives").iterdir(), reverse=True)
    digests = [hashlib.sha256(path.read_bytes()).digest() for path in files]
    summary = crawler.import_warc(*files)
    assert (summary.unread_records, summary.unresolved_revisits) == ([], 0)
    titles = dict(crawler.sql("SELECT url, title FROM pages"))
    assert "BRITISH LIBRARY" in titles["http://www.bl.uk/"]
    assert "Escopete" in titles["https://an.wikipedia.org/wiki/Escopete"]
    assert titles["http://example.com/"] == "Example Domain"
    assert "Root Zone Database" in titles["http://www.iana.org/domains/root/db"]
    assert crawler.sql(
        "SELECT year(fetched_at), outcome FROM fetches WHERE url = 'http://www.bl.uk/' ORDER BY ALL"
    ) == [(2013, "ok"), (2013, "unchanged"), (2014, "not_modified")]
    assert crawler.sql("FROM seeds") == crawler.sql("FROM changes WHERE kind <> 'new'") == []
    assert verify(Store(crawler.store)).damage == []

    totals, again = crawler.sql(TOTALS), crawler.import_warc(*files)
    assert (crawler.sql(TOTALS), list(again.imported.keys() - {"other"})) == (totals, ["known"])
    assert [hashlib.sha256(path.read_bytes()).digest() for path in files] == digests


@pytest.mark.slow
def test_the_next_crawl_goes_on_from_the_archive(crawler, site, tmp_path):
    site.routes["/"] = article("home", "/same", "/edited", "/unseen")
    for name in "same", "edited", "unseen":
        site.routes[f"/{name}"] = article(name)
    warc = Warc(tmp_path / "a.warc.gz")
    for path in "/", "/same", "/edited":
        body = site.routes[path].body.encode()
        etag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        warc.response(site.url(path), day(0), body, headers={"ETag": etag})
    warc.page("http://elsewhere.test/", day(0), "elsewhere")
    crawler.import_warc(warc.path)
    assert site.paths() == []
    with pytest.raises(nightcrawl.InputError, match="no active seeds"):
        crawler()

    site.routes["/edited"] = article("edited", text=prose("anew"))
    run = crawler(site.url())
    assert (run.outcomes, run.hosts) == ({"not_modified": 2, "ok": 2}, 1)
    assert (run.new, run.changed) == (1, 1)
    assert verify(Store(crawler.store)).damage == []


@pytest.mark.slow
def test_revisits_and_redirects_are_resolved_across_imports(crawler, tmp_path):
    first, second = Warc(tmp_path / "1.warc.gz"), Warc(tmp_path / "2.warc", version="1.1")
    original = first.page("http://a.test/page", day(0), "page")
    second.revisit("http://a.test/page", day(1), original, {"ETag": '"newer"'})
    second.revisit("http://b.test/mirror", day(1), original)
    second.response("http://a.test/old", day(1), "", 301, {"Location": "/page"})
    assert crawler.import_warc(second.path).unresolved_revisits == 2
    assert crawler.import_warc(first.path).unresolved_revisits == 0
    assert crawler.sql("SELECT url, text, fetched_at FROM pages ORDER BY url") == [
        ("http://a.test/page", prose("page"), day(1)),
        ("http://b.test/mirror", prose("page"), day(1)),
    ]
    assert crawler.column("SELECT etag FROM stored.frontier WHERE url LIKE '%page'") == ['"newer"']
    assert (
        prose("page") in run_command("show", "http://a.test/old", "--store", crawler.store).stdout
    )
    run_command("purge", "http://a.test/page", "--yes", "--store", crawler.store, check=True)
    assert crawler.column("SELECT url FROM documents") == ["http://b.test/mirror"]
    assert verify(Store(crawler.store)).damage == []


def test_bodies_are_read_as_each_tool_left_them(crawler, tmp_path):
    warc, at = Warc(tmp_path / "a.warc.gz"), day(0)
    encoded = {"Content-Encoding": "gzip", "Transfer-Encoding": "chunked"}

    def add(name, change=lambda body: body, head="", **options):
        body = article(name, head=head).body.encode()
        warc.response(f"http://a.test/{name}", at, change(body), **options)

    def on_the_wire(body):
        return b"%x\r\n%b\r\n0\r\n\r\n" % (len(packed := gzip.compress(body)), packed)

    add("wire", on_the_wire, headers=encoded)
    add("decoded", headers=encoded | {"Content-Length": "9999"})
    add("marked", lambda body: body[:-200], truncated="length")
    add("unmarked", lambda body: body[:-200], headers={"Content-Length": "9999"})
    add("posted", request=b"POST /posted HTTP/1.1\r\n\r\nuser=ann&password=hunter22")
    add("private", request=b"GET / HTTP/1.1\r\nCookie: id=hunter22\r\nX-Api-Key: hunter22\r\n\r\n")
    add("withheld", head='<meta name="robots" content="noarchive">')
    add("unlisted", head='<meta name="robots" content="noindex">')
    rules = "User-agent: GPTBot\nDisallow: /wire"
    warc.response("http://a.test/robots.txt", at, rules, headers={"Content-Type": "text/plain"})
    warc.page("http://blocked.test/", at, "blocked")
    warc.page("http://a.test/future", datetime.now(UTC) + timedelta(days=400), "future")
    summary = crawler.import_warc(warc.path, blocklist=["blocked.test"])

    assert crawler.sql("SELECT text, ai_opt_out FROM documents ORDER BY url") == [
        (prose(name), name == "wire") for name in ("decoded", "private", "wire")
    ]
    counts = {name: summary.imported[name] for name in ("incomplete", "withheld", "blocked")}
    assert counts == {"incomplete": 2, "withheld": 1, "blocked": 1}
    [problem] = summary.unread_records
    assert problem.startswith(f"{warc.path}, at offset {warc.offsets[-1]}: the record's date")
    stored = b"".join(gzip.decompress(one.read_bytes()) for one in crawler.store.rglob("*.warc.gz"))
    assert b"hunter22" not in stored and prose("withheld").encode() not in stored


@pytest.mark.slow
def test_an_imported_store_can_be_explained_compacted_and_queried_by_day(crawler, tmp_path):
    warc, style = Warc(tmp_path / "a.warc"), '<link rel="stylesheet" href="/a.css">'
    for night in range(2):
        warc.page("http://a.test/", day(night), "home", text=prose(night), head=style)
    css = "@font-face { src: url(http://fonts.test/a.woff2) }"
    warc.response("http://a.test/a.css", day(0), css, headers={"Content-Type": "text/css"})
    crawler.import_warc(warc.path)
    why = run_command("why", "http://a.test/", "--store", crawler.store, check=True)
    assert "Requested 2 times" in why.stdout
    run_command("compact", "--store", crawler.store, check=True)
    assert "http://fonts.test/a.woff2" in crawler.column("SELECT target FROM stored.links")
    for night in range(2):
        past = nightcrawl.connect(crawler.store, at=day(night).date())
        assert past.sql("SELECT text FROM documents").fetchall() == [(prose(night),)]


@pytest.mark.slow
def test_a_sites_selector_applies_and_its_seed_is_not_remembered(crawler, tmp_path):
    warc = Warc(tmp_path / "a.warc")
    warc.response("http://a.test/1", day(0), f"<main>{prose(1)}</main><aside>{prose(2)}</aside>")
    crawler.import_warc(warc.path, site={"seeds": "http://a.test/", "selector": "aside"})
    assert crawler.column("SELECT text FROM documents") == [prose(2)]
    assert crawler.sql("FROM seeds") == []


@pytest.mark.slow
def test_the_command_names_damage_and_reads_on(tmp_path):
    warc = Warc(tmp_path / "a.warc.gz")
    for number in range(4):
        warc.page(f"http://a.test/{number}", day(0), str(number))
    data = bytearray(warc.path.read_bytes()[:-40])
    data[warc.offsets[1] + 200] ^= 1
    warc.path.write_bytes(data)
    done = run_command("import", "a.warc.gz", cwd=tmp_path)
    assert (done.returncode, "2 new" in done.stdout) == (0, True)
    assert done.stderr.splitlines() == [
        f"nightcrawl: a.warc.gz, at offset {warc.offsets[1]}: the compressed data is damaged.",
        f"nightcrawl: a.warc.gz, at offset {warc.offsets[3]}: the record is cut off.",
    ]
    refused = run_command("import", "b.warc", "--store", "new", cwd=tmp_path)
    assert (refused.returncode, (tmp_path / "new").exists()) == (2, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("table", "ending"),
    [("imports", signal.SIGKILL), ("pending", signal.SIGINT), ("changes", signal.SIGKILL)],
)
def test_a_killed_import_resumes(crawler, tmp_path, table, ending):
    files = []
    for night in range(3):
        for host in range(8):
            files.append((warc := Warc(tmp_path / f"{night}-{host}.warc.gz")).path)
            for number in range(50):
                name = f"{host} {number} {night * (number % 5 == 0)}"
                warc.page(f"http://{host}.test/{number}", day(night, number), name)
    command = [*COMMAND, "import", *files, "--store", crawler.store, "--json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as first:
        wait_until(lambda: any(crawler.store.glob(f"tables/{table}/*.parquet")) or first.poll())
        first.send_signal(ending)
    assert first.returncode != 0
    assert json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["resumed"]
    assert crawler.sql(TOTALS) == [(1200, 400 + 160, 400 + 160, 400)]
    assert verify(Store(crawler.store)).damage == []


@pytest.mark.slow
def test_an_export_can_be_imported_elsewhere_and_adds_nothing_here(crawler, site, tmp_path):
    for crawler.days, text in ((-3, "one"), (-2, "one"), (-1, "two")):
        site.routes["/"] = article("home", text=prose(text))
        crawler(site.url(), refresh=True)
    run_command("export", "-o", path := tmp_path / "a.wacz", "--store", crawler.store, check=True)
    assert "captures" not in crawler.import_warc(path).imported
    (other := Crawler(tmp_path / "other")).import_warc(path)
    query = "SELECT kind, seen_at, text FROM changes JOIN versions USING (version_id) ORDER BY 2"
    assert other.sql(query) == crawler.sql(query)
