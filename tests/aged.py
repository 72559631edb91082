"""A small store with a history, crawled once for each process and copied for each test."""

import gzip
import shutil
from dataclasses import dataclass
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from warcio.archiveiterator import ArchiveIterator

from nightcrawl.cli import main
from nightcrawl.storage.store import Store
from nightcrawl.storage.verify.audit import verify
from tests.crawler import Crawler, article, prose
from tests.mockserver import Server

SECRETS = ("zanzibarite", "quixotrope")  # a word from each version of /secret
_made = []


@dataclass
class Aged:
    crawler: Crawler
    origin: str
    other: str  # the origin of a second site, on the host localhost
    capsys: pytest.CaptureFixture

    @property
    def folder(self) -> Path:
        return self.crawler.store

    @property
    def store(self) -> Store:
        return Store(self.folder)

    def run(self, *args):
        """The exit code of a command, and all that it printed."""
        self.capsys.readouterr()
        code = main([*map(str, args), "--store", str(self.folder)])
        return code, "".join(self.capsys.readouterr())

    def paths(self, query):
        return sorted(url.removeprefix(self.origin) for url in self.crawler.column(query))

    def holding(self, word):
        """The files, committed or not, that hold a word in any form."""
        return [path for path in self.folder.rglob("*") if word.encode() in _contents(path)]

    def assert_sound(self):
        assert verify(self.store).damage == []
        places = "SELECT warc_file, warc_offset, fetch_id FROM fetches WHERE warc_file NOTNULL"
        versions = "SELECT warc_file, warc_offset, version_id FROM versions"
        queue = "SELECT warc_file, warc_offset, fetch_id FROM stored.pending"
        for name, offset, record_id in self.crawler.sql(f"{places} UNION {versions} UNION {queue}"):
            with (self.folder / name).open("rb") as file:
                info = next(ArchiveIterator(file))
                assert info.rec_headers["WARC-Filename"] == Path(name).name
                file.seek(offset)
                record = next(ArchiveIterator(file))
                assert record.rec_headers["WARC-Record-ID"] == f"<urn:uuid:{record_id}>"


def _contents(path):
    if path.name.endswith(".warc.gz"):
        return gzip.decompress(path.read_bytes())
    if path.suffix == ".parquet":
        return repr(pq.ParquetFile(path).read(use_threads=False).to_pylist()).encode()
    return path.read_bytes() if path.is_file() else b""


def _crawl(folder):
    """Four visits: 300, 200 and 100 days ago, and one today whose captures await extraction."""
    crawler = Crawler(folder)
    with Server() as site, Server() as other:
        paths = "/secret?b=2&a=1", "/news", "/original", "/still", "/twin", "/twin2"
        site.routes["/"] = article("Home", *paths)
        site.routes["/still"] = article("Still")
        for path in "/original", "/twin", "/twin2":
            site.routes[path] = article("Original")
        other.routes["/"] = article("Elsewhere", text=f"Xylophant. {prose('elsewhere')}")
        second = other.url("/").replace("127.0.0.1", "localhost")
        for night, crawler.days in enumerate((-300, -200, -100, 0)):
            word = SECRETS[min(night, 1)]
            site.routes[paths[0]] = article("Secret", "/still", text=f"{word} {prose(word)}")
            # An edit. A wholly new text, if it came last, would wait for a crawl to confirm it.
            news = f"{prose('news')} Night {night}."
            site.routes["/news"] = article(f"News {night}", "/still", text=news)
            crawler(site.url("/"), second, refresh=True, extract=night < 3)
        return folder, site.url("/").removesuffix("/"), second.removesuffix("/")


@pytest.fixture
def aged(request, tmp_path_factory, tmp_path, capsys, monkeypatch):
    if not _made:
        request.getfixturevalue("prefect")
        _made.extend(_crawl(tmp_path_factory.mktemp("aged") / "store"))
    folder, origin, other = _made
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Aged(Crawler(shutil.copytree(folder, tmp_path / "store")), origin, other, capsys)
