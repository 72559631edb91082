"""The stores that earlier releases wrote, of formats 1 and 2, still work. See write_store.py."""

import json
import signal
import subprocess
import sys
import tarfile

import pytest

import nightcrawl
from nightcrawl.storage.store import Store
from tests.release.harness import (
    ADDRESSES,
    HERE,
    ORIGINS,
    RELEASES,
    TEXT_COLUMNS,
    columns_of,
    export,
    rows_of,
    run,
    serving,
    snapshot,
)


@pytest.fixture(params=RELEASES)
def release(request):
    return request.param


@pytest.fixture
def released(release):
    return snapshot(release, "store.json")


@pytest.fixture
def folder(release, tmp_path):
    with tarfile.open(HERE / release / "store.tar.xz") as archive:
        for entry in archive:
            path = tmp_path / entry.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(entry).read())
    return tmp_path


def rows(folder, released):
    return rows_of(folder / "crawl", released["columns"])


def test_it_has_the_format_of_its_release(folder, release):
    latest = max((folder / "crawl/manifests").iterdir())
    assert json.loads(latest.read_text())["format"] == {"0.1": 1, "0.2": 2}[release]


def test_every_view_has_its_columns(folder, released):
    with nightcrawl.connect(folder / "crawl") as con:
        for view, columns in released["columns"].items():
            found = columns_of(con, view)
            assert {name: found.get(name) for name in columns} == columns, view


def test_every_view_has_its_rows(folder, released):
    assert rows(folder, released) == released["rows"]


def test_cursors_give_their_increments(folder, release, released):
    increment = export(folder, *TEXT_COLUMNS, "--since", "night-1.cursor")
    assert f"{ORIGINS[release]}/news" in [row["url"] for row in increment]
    assert increment == released["increment"]
    whole_rows = ",".join(released["columns"]["documents"])
    assert export(folder, "--columns", whole_rows, "--since", "night-2.cursor") == []


@pytest.mark.slow
def test_it_compacts_and_verifies(folder, released):
    before = len(list(folder.rglob("*.parquet")))
    run(folder, "verify")
    run(folder, "compact", "--now")
    run(folder, "verify")
    assert len(list(folder.rglob("*.parquet"))) < before
    assert rows(folder, released) == released["rows"]


@pytest.mark.slow
def test_it_crawls_and_watches_on(folder, release, released):
    """The only test that binds the stored address, so it can run beside any other."""
    export(folder, *TEXT_COLUMNS, "--save-cursor", "before.cursor")
    with serving(3, ADDRESSES[release]) as server:
        summary = json.loads(run(folder, "crawl", "--refresh", "--json").stdout)
        answers = dict(server.answers)
        increment = export(folder, *TEXT_COLUMNS, "--since", "before.cursor")
        run(folder, "monitor")
    expected = {"/": 304, "/tides": 304, "/tides-copy": 304, "/news": 200, "/private": None}
    assert {path: answers.get(path) for path in expected} == expected
    assert (summary["new"], summary["changed"], summary["failed"]) == (0, 2, 0)
    upserts = {(row["op"], row["url"].removeprefix(ORIGINS[release])) for row in increment}
    assert upserts == {("upsert", "/news"), ("upsert", "/shop")}

    run(folder, "compact", "--now")
    run(folder, "verify")
    found = rows(folder, released)
    for view in ("versions", "changes", "fetches", "runs", "events", "alerts"):
        assert [row for row in released["rows"][view] if row not in found[view]] == [], view
    copies = {row["url"]: row["duplicate_of"] for row in found["pages"] if row["duplicate_of"]}
    assert copies == {f"{ORIGINS[release]}/tides-copy": f"{ORIGINS[release]}/tides"}
    # A watch that took a new baseline would miss the second drop.
    drops = sorted((row["sku"], float(row["new_price"])) for row in found["events"])
    assert drops == [("rope", 20), ("rope", 30)]
    assert len(found["alerts"]) == 2


_KILLED_WHILE_SORTING = """
import itertools, os, signal, sys, threading, pytest
from nightcrawl.storage import manifest
from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from tests.large_store import as_if_large

def publish(files, commit, commits=itertools.count(1), real=manifest.publish):
    if next(commits) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(files, commit)

as_if_large(pytest.MonkeyPatch())
manifest.publish = publish
with Writer.open(Store(sys.argv[1])) as writer:
    merge_files(writer, threading.Event())
"""


@pytest.mark.slow
def test_a_kill_while_its_tables_are_sorted_loses_nothing(folder, released):
    for fatal_commit, code in ((1, -signal.SIGKILL), (2, -signal.SIGKILL), (0, 0)):
        command = [sys.executable, "-c", _KILLED_WHILE_SORTING, folder / "crawl", str(fatal_commit)]
        assert subprocess.run(command, cwd=HERE.parents[1]).returncode == code
        assert rows(folder, released) == released["rows"]
    manifest = Store(folder / "crawl").manifest()
    assert all(part.ranged for table in ("frontier", "pages") for part in manifest.of(table))
    run(folder, "verify")
