"""Whatever deletes, deletes only what this store has written. `verify` names the rest."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from nightcrawl.cli import main
from nightcrawl.storage.store import Store
from tests.aged import aged as aged
from tests.release.harness import ORIGINS

USERS = (
    "warc/mine.warc.gz", "warc/2020-01-01/notes.txt", "tables/pages/mine.parquet", "tables/README",
    "manifests/notes.json", "leases/flat.pdf", "deliveries/parcels.parquet", "inbox/letter.eml",
    "queue/guests/list.txt", "damaged/photo.jpg",
)  # fmt: skip
# Dies with one Parquet file written, and a WARC file begun.
KILLED_WRITER = """
import os, sys
from datetime import UTC, datetime
from nightcrawl.storage.archive.warc import Archive, Message
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import SEEDS
store = Store(sys.argv[1])
store.write_part(SEEDS, SEEDS.rows([{"url": "uncommitted"}]))
archive = Archive(store.files, {})
archive.write(Message("id", "http://a.test/", datetime.now(UTC), None, b"", b""))
if not store.files.folder:
    archive.close()
os.kill(os.getpid(), 9)
"""


def data_files(store):
    return set(store.files.list("tables") | store.files.list("warc"))


def leftovers_of_a_kill(store):
    before = data_files(store)
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, store.location]).returncode == -9
    left = data_files(store) - before
    assert len(left) == 2
    return left


def plant(store, other):
    """A user's files, and those that `other` has just written, under their own names."""
    planted = dict.fromkeys(USERS, b"the user's")
    planted |= {path: other.files.read(path) for path in leftovers_of_a_kill(other)}
    for path, data in planted.items():
        store.files.put(path, data)
        if store.files.folder:
            os.utime(store.files.folder / path, (0, 0))
    return planted


def assert_named_and_whole(store, planted, capsys):
    capsys.readouterr()
    assert main(["verify", "--json", "--store", store.location]) == 0
    assert json.loads(capsys.readouterr().out)["foreign"] == sorted(planted)
    assert {path: store.files.read(path) for path in planted} == planted


@pytest.mark.slow
def test_compact_purge_and_repair_leave_foreign_files(aged, tmp_path, capsys):
    store, left = aged.store, leftovers_of_a_kill(aged.store)
    planted = plant(store, Store(shutil.copytree(aged.folder, tmp_path / "clone")))
    own = Path(min(aged.crawler.column("SELECT path FROM stored.warcs")))
    planted[f"warc/1999-01-01/{own.name}"] = store.files.read(str(own))
    store.files.put(f"warc/1999-01-01/{own.name}", store.files.read(str(own)))
    store.files.put(".thesis.draft.md", b"the user's")
    os.utime(aged.folder / ".thesis.draft.md", (0, 0))
    assert_named_and_whole(store, planted, capsys)

    assert aged.run("compact", "--now")[0] == 0
    assert not left & data_files(store)
    code, said = aged.run("purge", "localhost", "--yes")
    assert (code, "  damaged/photo.jpg\n" in said) == (0, True)
    for path in [*aged.folder.glob("manifests/0*"), aged.folder / "manifest.copy"]:
        path.unlink()
    assert aged.run("repair", "--yes")[0] == 0

    assert_named_and_whole(store, planted, capsys)
    assert "FOREIGN  warc/mine.warc.gz" in aged.run("verify")[1]
    assert store.files.exists(".thesis.draft.md")


@pytest.mark.slow
def test_a_repair_finds_the_archive_of_a_store_that_has_lost_its_keys_too(aged):
    captures = "SELECT fetch_id FROM fetches WHERE warc_file NOTNULL ORDER BY 1"
    before = aged.crawler.column(captures)
    for name in "marks", "manifests", "tables/warcs", "tables/fetches":
        shutil.rmtree(aged.folder / name)
    (aged.folder / "manifest.copy").unlink()

    assert aged.run("repair", "--yes")[0] == 0

    assert aged.crawler.column(captures) == before


def unpacked(name, folder):
    with tarfile.open(Path(__file__).parents[2] / f"release/{name}.tar.xz") as archive:
        for entry in filter(tarfile.TarInfo.isfile, archive):
            (folder / entry.name).parent.mkdir(parents=True, exist_ok=True)
            (folder / entry.name).write_bytes(archive.extractfile(entry).read())
    return Store(next(folder.rglob("manifests")).parent)


# Dies as it is about to delete its first Parquet file, when the old manifests have gone.
KILLED_SWEEP = """
import os, sys
from nightcrawl.cli import main
from nightcrawl.storage.backends.local import LocalFiles
delete = LocalFiles.delete
LocalFiles.delete = lambda f, p: os.kill(os.getpid(), 9) if p[:6] == "tables" else delete(f, p)
main(sys.argv[1:])
"""


@pytest.mark.slow
def test_files_without_tags_are_told_apart_too(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store, other = unpacked("0.1/store", tmp_path / "one"), unpacked("0.2/folded", tmp_path / "two")
    planted = {min(other.files.list(folder)): b"" for folder in ("warc", "tables/texts")}
    for path in planted:
        planted[path] = other.files.read(path)
        store.files.put(path, planted[path])
    purge = ["purge", f"{ORIGINS['0.1']}/news", "--yes", "--store", store.location]
    archive = {path: store.files.read(path) for path in store.files.list("warc")}
    assert subprocess.run([sys.executable, "-c", KILLED_SWEEP, *purge]).returncode == -9

    assert main(["compact", "--now", "--store", store.location]) == 0
    assert_named_and_whole(store, planted, capsys)

    # What an earlier release superseded, and no manifest lists any more.
    superseded = min(archive.keys() - data_files(store))
    store.files.put(superseded, archive[superseded])
    assert main(["compact", "--now", "--store", store.location]) == 0
    assert not store.files.exists(superseded)
