"""CDXJ and WACZ of a site crawled on two nights, and what outside tools make of them."""

import gzip
import hashlib
import io
import json
import re
import shutil
import socket
import subprocess
import zipfile
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, urljoin

import pytest
import requests
from warcio.archiveiterator import ArchiveIterator

from nightcrawl.cli import main
from nightcrawl.storage.archive import wacz
from tests.applications import scripted
from tests.crawler import Crawler, article, prose, wait_until
from tests.mockserver import Page, Sequence, Server
from tests.outside import need

pytestmark = pytest.mark.slow

TOOLS = Path(__file__).parents[3] / ".ci/tools/archive/bin"
CSS = 'body { color: teal; background: url("/dot.png") }'
PNG = b"\x89PNG\r\n\x1a\n dot"
REVISITED = {"/": "Home", "/same?b=1&a=2": "Same", "/recoded": "Recoded"}


@dataclass
class Crawled:
    store: Path
    site: Server
    other: Server
    second_night: datetime

    def export(self, output, *args, code=0):
        assert main(["export", "--store", str(self.store), "-o", str(output), *args]) == code
        return output

    @property
    def last_night(self):
        return "--site", self.site.url("/"), "--since", self.second_night.isoformat()


@pytest.fixture(scope="module")
def crawled(prefect, tmp_path_factory):
    crawler = Crawler(tmp_path_factory.mktemp("archive") / "store")
    with Server() as site, Server() as other:
        style = f'<link rel="stylesheet" href="{other.url("/style.css")}">'
        recoded = article("Recoded", head=style, etag=False)
        zipped = gzip.compress(recoded.body.encode())
        site.routes["/"] = article("Home", "/same?b=1&a=2", "/recoded", "/private", head=style)
        site.routes["/same?b=1&a=2"] = article("Same", head=style, etag=False)
        site.routes["/recoded"] = Sequence(
            recoded, Page(zipped, headers={"Content-Encoding": "gzip"}, etag=False)
        )
        site.routes["/private"] = article("Private", headers={"X-Robots-Tag": "noarchive"})
        other.routes["/"] = article("Other")
        other.routes["/style.css"] = Page(CSS, content_type="text/css")
        other.routes["/dot.png"] = Page(PNG, content_type="image/png")
        sites = [{"seeds": [site.url("/")], "tags": ["ours"]}, {"seeds": [other.url("/")]}]
        options = {"site": sites, "requisites": True, "allow_private": True, "workers": 1}
        crawler.days = -2  # pywb replays the capture that is nearest to now
        crawler(**options)
        crawler.days = 0
        crawler(site.url("/"), refresh=True, **options)
    (started,) = crawler.column("SELECT max(started_at) FROM runs")
    assert crawler.sql(
        "SELECT url, outcome FROM fetches WHERE refers_to NOTNULL AND role = 'page' ORDER BY 1"
    ) == [
        (site.url("/"), "not_modified"),
        (site.url("/private"), "not_modified"),
        (site.url("/recoded"), "unchanged"),
        (site.url("/same?b=1&a=2"), "unchanged"),
    ]
    return Crawled(crawler.store, site, other, started)


def entries(text):
    lines = text.splitlines()
    assert lines == sorted(lines)
    return [json.loads(line.split(" ", 2)[2]) for line in lines]


def record_at(data, entry):
    start = int(entry["offset"])
    return next(ArchiveIterator(io.BytesIO(data[start : start + int(entry["length"])])))


def test_cdxj_points_into_the_store(crawled, tmp_path):
    listed = entries(crawled.export(tmp_path / "index.cdxj", *crawled.last_night).read_text())

    kinds = {}
    for entry in listed:
        record = record_at((crawled.store / entry["filename"]).read_bytes(), entry)
        assert record.rec_headers["WARC-Target-URI"] == entry["url"]
        assert record.rec_headers["WARC-Payload-Digest"] == f"sha1:{entry['digest']}"
        assert (record.rec_type == "revisit") == (entry["mime"] == "warc/revisit")
        kinds.setdefault(entry["url"], []).append(record.rec_type)
    assert [kinds[crawled.site.url(path)] for path in REVISITED] == [
        ["response", "response"],
        ["response", "revisit"],
        ["response", "response"],
    ]
    assert {crawled.other.url("/style.css"), crawled.other.url("/dot.png")} <= kinds.keys()
    assert not {crawled.other.url("/"), crawled.site.url("/private")} & kinds.keys()


def test_tags_and_dates_select(crawled, tmp_path):
    def pages(*args):
        listed = entries(crawled.export(tmp_path / "index.cdxj", *args).read_text())
        homes = {crawled.site.url("/"): "ours", crawled.other.url("/"): "other"}
        return sorted(homes[entry["url"]] for entry in listed if entry["url"] in homes)

    assert pages() == ["other", "ours", "ours"]
    assert pages("--tag", "ours") == ["ours", "ours"]
    assert pages("--until", crawled.second_night.isoformat()) == ["other", "ours"]


def test_a_wacz_holds_the_targets_of_its_revisits(crawled, tmp_path, monkeypatch):
    monkeypatch.setattr(wacz, "_BLOCK_LINES", 2)
    with zipfile.ZipFile(crawled.export(tmp_path / "site.wacz", *crawled.last_night)) as package:
        files = {name: package.read(name) for name in package.namelist()}
        assert package.getinfo("archive/data.warc.gz").compress_type == zipfile.ZIP_STORED

    for resource in json.loads(files["datapackage.json"])["resources"]:
        assert resource["hash"] == f"sha256:{hashlib.sha256(files[resource['path']]).hexdigest()}"
    warc, index = files["archive/data.warc.gz"], files["indexes/index.cdx.gz"]
    records = [record.rec_headers for record in ArchiveIterator(io.BytesIO(warc))]
    by_id = {record["WARC-Record-ID"]: record for record in records}
    revisits = [record for record in records if record["WARC-Type"] == "revisit"]
    assert set(map(crawled.site.url, REVISITED)) <= {r["WARC-Target-URI"] for r in revisits}
    assert {by_id[record["WARC-Refers-To"]]["WARC-Type"] for record in revisits} == {"response"}
    assert {r["WARC-Concurrent-To"] for r in records if r["WARC-Type"] == "request"} == {
        id for id, record in by_id.items() if record["WARC-Type"] in ("response", "revisit")
    }
    blocks = entries(files["indexes/index.idx"].decode())[1:]
    lines = b"".join(gzip.decompress(index[b["offset"] :][: b["length"]]) for b in blocks)
    assert len(blocks) > 2 and lines == gzip.decompress(index)
    for entry in entries(lines.decode()):
        assert record_at(warc, entry).rec_headers["WARC-Target-URI"] == entry["url"]
    pages = map(json.loads, files["pages/pages.jsonl"].splitlines()[1:])
    assert {page["url"]: page["title"] for page in pages} == {
        crawled.site.url(path): title for path, title in REVISITED.items()
    }


def test_a_damaged_warc_is_named_and_nothing_is_written(crawled, tmp_path, capsys):
    store = shutil.copytree(crawled.store, tmp_path / "store")
    largest = max(store.glob("warc/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:600])

    assert main(["export", "--store", str(store), "-o", str(tmp_path / "all.wacz")]) == 1

    assert f"{largest.name} is missing or damaged" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [store]


def tool(name):
    need((TOOLS / name).exists(), f"{name}; .ci/archive-tools.txt says how to install it")
    return TOOLS / name


def test_wacz_validate_passes(crawled, tmp_path):
    package = crawled.export(tmp_path / "site.wacz", *crawled.last_night)
    command = [tool("wacz"), "validate", "-f", package]

    verdict = subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert verdict.returncode == 0 and "the passed WACZ is valid" in verdict.stdout, verdict


@contextmanager
def wayback(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    origin = f"http://127.0.0.1:{port}"

    def answers():
        assert server.poll() is None
        with suppress(requests.ConnectionError):
            return requests.get(origin, timeout=60).ok

    with subprocess.Popen(
        [tool("wayback"), "-b", "127.0.0.1", "-p", str(port)], cwd=folder
    ) as server:
        try:
            wait_until(answers)
            yield origin
        finally:
            server.kill()


@pytest.mark.parametrize("build", [scripted.docsify, scripted.vue])
def test_pywb_replays_a_rendered_site(crawler, tmp_path, build):
    from playwright.sync_api import sync_playwright

    need(shutil.which("chromium") and scripted.BUILT.exists(), "chromium and .ci/tools/scripted")
    with Server() as site:
        build(site)
        crawler(site.url("/"), render="auto", max_depth=1)
    package = tmp_path / "site.wacz"
    assert main(["export", "-o", str(package), "--store", str(crawler.store)]) == 0
    for step in (["init", "site"], ["add", "--unpack-wacz", "site", package]):
        subprocess.run([tool("wb-manager"), *step], cwd=tmp_path, check=True, timeout=120)
    with wayback(tmp_path) as origin, sync_playwright() as playwright:
        sealed = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        chromium = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[sealed]
        )
        page = chromium.new_page()
        page.goto(f"{origin}/site/{site.url('/')}")
        shown = page.frame_locator("iframe")
        shown.get_by_text(prose("home")).wait_for()
        shown.get_by_role("link", name="harbour").first.click()
        shown.get_by_text(prose("harbour")).wait_for()


@pytest.mark.parametrize("format", ["wacz", "cdxj"])
def test_pywb_replays_revisits_with_their_styling(crawled, tmp_path, format):
    """The sites are shut by now, so all that comes back is from the archive."""
    exported = crawled.export(tmp_path / f"site.{format}", *crawled.last_night)
    if format == "wacz":
        for step in (["init", "site"], ["add", "--unpack-wacz", "site", exported]):
            subprocess.run([tool("wb-manager"), *step], cwd=tmp_path, check=True, timeout=120)
    else:
        collection = {"index_paths": str(exported), "archive_paths": f"{crawled.store}/"}
        (tmp_path / "config.yaml").write_text(json.dumps({"collections": {"site": collection}}))

    with wayback(tmp_path) as origin:

        def get(address):
            response = requests.get(urljoin(origin, address), timeout=60)
            assert response.status_code == 200, address
            return response

        for path, title in REVISITED.items():
            address = crawled.site.url(path)
            listed = get(f"/site/cdx?output=json&url={quote(address)}").text.splitlines()
            latest = json.loads(listed[-1])["timestamp"]
            assert latest >= f"{crawled.second_night:%Y%m%d%H%M%S}"
            page = get(f"/site/{latest}mp_/{address}")
            assert prose(title) in page.text
            style = get(re.search(r'href="([^"]*cs_/[^"]*style.css)"', page.text)[1])
            assert "color: teal" in style.text
            assert get(re.search(r'url\("([^"]*/site/[^"]*)"', style.text)[1]).content == PNG
