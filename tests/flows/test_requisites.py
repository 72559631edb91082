"""Which requisites a crawl archives, what it says of the rest, and which ones an export takes."""

import json
import shutil

import pytest

from nightcrawl.cli import main
from nightcrawl.explore.output.progress import describe
from nightcrawl.tasks.frontier.rules import SHORT_CLIP
from tests.archives import Warc, day
from tests.crawler import article
from tests.mockserver import Page, Redirect, Server
from tests.outside import need

pytestmark = pytest.mark.slow

ARCHIVED = "SELECT url FROM fetches WHERE role = 'requisite' AND outcome = 'ok' ORDER BY url"


def exported(crawler, site):
    index = crawler.store.parent / "index.cdxj"
    assert main(["export", "--store", str(crawler.store), "-o", str(index), "--site", site]) == 0
    return {json.loads(line.split(" ", 2)[2])["url"] for line in index.read_text().splitlines()}


def test_what_is_left_out_is_counted_and_archive_types_brings_in_long_media(crawler, site):
    long = bytes(SHORT_CLIP + 1)
    site.routes |= {
        "/robots.txt": Page("User-agent: *\nDisallow: /closed", content_type="text/plain"),
        "/clip": Page(bytes(SHORT_CLIP), content_type="video/mp4"),
        "/film": Page(long, content_type="video/mp4"),
        "/film.webm": Page(long, content_type="application/octet-stream"),
        "/talk": Page(long, content_type="audio/mpeg"),
        "/map": Page(long, content_type="image/png"),
        "/huge": Page(long * 2, content_type="image/png"),
    }
    paths = [*list(site.routes)[1:], "/closed", "/absent", "/advert"]
    site.routes["/"] = article("Home", head="".join(f"<source src={path}>" for path in paths))
    options = {"requisites": True, "exclude": ["advert"], "max_other_size": "6MiB"}

    summary = crawler(site.url("/"), **options)

    once = dict.fromkeys(("too_large", "robots", "not_found", "excluded"), 1)
    assert summary.requisites_left_out == {"binary": 3, **once}
    assert "3 requisites of long audio or video; name the type in `archive_" in describe(summary)
    assert crawler.column(ARCHIVED) == [site.url("/clip"), site.url("/map")]
    summary = crawler(site.url("/"), archive_types=["video/*"], **options)
    assert summary.requisites_left_out["binary"] == 1
    assert crawler.column(ARCHIVED) == list(map(site.url, ["/clip", "/film", "/film.webm", "/map"]))


@pytest.mark.parametrize("render", ["never", "always", "auto"])
def test_an_export_has_what_modules_and_stylesheets_on_another_host_name(crawler, site, render):
    need(render == "never" or shutil.which("chromium"), "chromium")
    with Server() as other:
        script = {
            "content_type": "text/javascript",
            "headers": {"Access-Control-Allow-Origin": "*"},
        }
        other.routes |= {
            "/old.css": Redirect("/s.css"),
            "/s.css": Page("@font-face { src: url(unused.woff2) }", content_type="text/css"),
            "/unused.woff2": Page(b"wOF2", content_type="font/woff2"),
            "/a.js": Page("import './b.js'; import(`./${'computed'}.js`)", **script),
            "/b.js": Page("onclick = () => import('./later.js')", **script),
            "/later.js": Page("1", **script),
            "/computed.js": Page("2", **script),
        }
        head = f"<link rel=stylesheet href={other.url('/old.css')}>"
        head += f"<script type=module src={other.url('/a.js')}></script>"
        site.routes["/"] = article("Home", head=head)
        crawler(site.url("/"), requisites=True, render=render, allow_private=True, sitemaps=False)

    expected = set(other.routes) - ({"/computed.js"} if render == "never" else set())
    found = exported(crawler, site.url("/")) - {site.url("/"), site.url("/robots.txt")}
    assert found == set(map(other.url, expected))


def test_an_export_has_imported_requisites_across_a_redirect(crawler, tmp_path):
    warc, css = Warc(tmp_path / "old.warc.gz"), {"Content-Type": "text/css"}
    head = "<link rel=stylesheet href=http://cdn.test/style>"
    warc.page("http://a.test/", day(0), "Home", "/out", head=head)
    warc.response("http://a.test/out", day(0), status=302, headers={"Location": "http://b.test/"})
    warc.page("http://b.test/", day(0), "Other")
    warc.response("http://cdn.test/style", day(0), status=302, headers={"Location": "/%7e.css"})
    warc.response("http://cdn.test/~.css", day(0), "p { background: url(a.png) }", headers=css)
    warc.response("http://cdn.test/a.png", day(0), "PNG", headers={"Content-Type": "image/png"})
    crawler.import_warc(warc.path)

    cdn = {f"http://cdn.test/{path}" for path in ("style", "~.css", "a.png")}
    assert exported(crawler, "a.test") == {"http://a.test/", "http://a.test/out", *cdn}
