"""CDXJ and WACZ of a site crawled on two nights, and what outside tools make of them."""

import gzip
import hashlib
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, urljoin

import pytest
import requests
from warcio.archiveiterator import ArchiveIterator

from nightcrawl.cli import main
from nightcrawl.storage.archive import wacz
from nightcrawl.storage.archive.records import records
from nightcrawl.storage.verify.archive import own_fault
from tests.applications import scripted
from tests.crawler import Crawler, article, prose
from tests.mockserver import Page, Sequence, Server
from tests.outside import need
from tests.replay import ReplayWebPage, export_warc, sealed_chromium, tool, wayback

pytestmark = pytest.mark.slow

CSS = 'body { color: teal; background: url("/dot.png") }'
PNG = b"\x89PNG\r\n\x1a\n dot"
REVISITED = {"/": "Home", "/same?b=1&a=2": "Same", "/recoded": "Recoded"}


@dataclass
class Crawled:
    store: Path
    site: Server
    other: Server
    second_night: datetime

    def last_night_as(self, output):
        if output.name.endswith(".warc.gz"):
            return export_warc(self.store, output, self.site.url("/"), since=self.second_night)
        return self.export(output, *self.last_night)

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
    heads = [record.rec_headers for record in ArchiveIterator(io.BytesIO(warc))]
    by_id = {record["WARC-Record-ID"]: record for record in heads}
    revisits = [record for record in heads if record["WARC-Type"] == "revisit"]
    assert set(map(crawled.site.url, REVISITED)) <= {r["WARC-Target-URI"] for r in revisits}
    assert {by_id[record["WARC-Refers-To"]]["WARC-Type"] for record in revisits} == {"response"}
    assert {r["WARC-Concurrent-To"] for r in heads if r["WARC-Type"] == "request"} == {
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


def test_a_warc_is_valid_and_keeps_the_head_of_each_revisit(crawled, tmp_path):
    exported = crawled.last_night_as(tmp_path / "site.warc.gz")

    subprocess.run([Path(sys.executable).with_name("warcio"), "check", exported], check=True)
    found = list(records([exported.read_bytes()]))
    assert [fault for record in found if (fault := own_fault(record))] == []
    shapes = {
        path: [
            (record.headers["WARC-Type"], record.block[:12], record.headers.get("WARC-Truncated"))
            for record in found
            if record.headers.get("WARC-Target-URI", "").removeprefix("urn:head:")
            == crawled.site.url(path)
            if record.headers["WARC-Type"] != "request"
        ]
        for path in REVISITED
    }
    original, bare = ("response", b"HTTP/1.1 200", None), ("revisit", b"", None)
    assert list(shapes.values()) == [
        [original, bare, ("metadata", b"HTTP/1.1 304", None)],
        [original, ("revisit", b"HTTP/1.1 200", "length")],
        [original, bare, ("metadata", b"HTTP/1.1 200", None)],
    ]


@pytest.mark.parametrize("format", ["wacz", "warc.gz"])
def test_replaywebpage_replays_revisits_with_their_styling(crawled, tmp_path, format):
    exported = crawled.last_night_as(tmp_path / f"site.{format}")

    with sealed_chromium() as chromium, ReplayWebPage(chromium, exported) as replay:
        for path, title in REVISITED.items():
            shown = replay.show(crawled.site.url(path), at=datetime.now(UTC))
            assert prose(title) in shown.inner_text("body")
            assert shown.evaluate("getComputedStyle(document.body).color") == "rgb(0, 128, 128)"
        assert replay.missing == set()


def test_replaywebpage_opens_a_wacz_with_the_fields_of_a_huge_one(crawled, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 1000)
    exported = crawled.last_night_as(tmp_path / "site.wacz")

    with sealed_chromium() as chromium, ReplayWebPage(chromium, exported) as replay:
        assert prose("Home") in replay.show(crawled.site.url("/")).inner_text("body")


def test_a_damaged_warc_is_named_and_nothing_is_written(crawled, tmp_path, capsys):
    store = shutil.copytree(crawled.store, tmp_path / "store")
    largest = max(store.glob("warc/*/*"), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:600])

    assert main(["export", "--store", str(store), "-o", str(tmp_path / "all.wacz")]) == 1

    assert f"{largest.name} is missing or damaged" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [store]


def test_wacz_validate_passes(crawled, tmp_path):
    package = crawled.export(tmp_path / "site.wacz", *crawled.last_night)
    command = [tool("wacz"), "validate", "-f", package]

    verdict = subprocess.run(command, capture_output=True, text=True, timeout=120)

    assert verdict.returncode == 0 and "the passed WACZ is valid" in verdict.stdout, verdict


@pytest.mark.parametrize("build", [scripted.docsify, scripted.vue])
def test_pywb_replays_a_rendered_site(crawler, tmp_path, build):
    need(shutil.which("chromium") and scripted.BUILT.exists(), "chromium and .ci/tools/scripted")
    with Server() as site:
        build(site)
        crawler(site.url("/"), render="auto", max_depth=1)
    package = tmp_path / "site.wacz"
    assert main(["export", "-o", str(package), "--store", str(crawler.store)]) == 0
    for step in (["init", "site"], ["add", "--unpack-wacz", "site", package]):
        subprocess.run([tool("wb-manager"), *step], cwd=tmp_path, check=True, timeout=120)
    with wayback(tmp_path) as origin, sealed_chromium() as chromium:
        page = chromium.new_page()
        page.goto(f"{origin}/site/{site.url('/')}")
        shown = page.frame_locator("iframe")
        shown.get_by_text(prose("home")).wait_for()
        shown.get_by_role("link", name="harbour").first.click()
        shown.get_by_text(prose("harbour")).wait_for()


@pytest.mark.parametrize("format", ["wacz", "warc.gz", "cdxj"])
def test_pywb_replays_revisits_with_their_styling(crawled, tmp_path, format):
    """The sites are shut by now, so all that comes back is from the archive."""
    exported = crawled.last_night_as(tmp_path / f"site.{format}")
    if format != "cdxj":
        unpack = ["--unpack-wacz"] if format == "wacz" else []
        for step in (["init", "site"], ["add", *unpack, "site", exported]):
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


def test_the_command_writes_a_warc_for_that_ending(crawled, tmp_path):
    def captures(path):
        heads = (record.headers for record in records([path.read_bytes()]))
        return [head["WARC-Record-ID"] for head in heads if head["WARC-Type"] != "metadata"]

    exported = crawled.export(tmp_path / "site.warc.gz", *crawled.last_night)

    assert captures(exported) == captures(crawled.last_night_as(tmp_path / "direct.warc.gz")) != []
