"""Damage to a store that is written directly, with no crawl."""

import random
from datetime import UTC, datetime

import pytest

from nightcrawl.storage import manifest
from nightcrawl.storage.archive.warc import Archive, Message
from nightcrawl.storage.ids import new_id
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FETCHES, FRONTIER, WARCS
from nightcrawl.storage.tables.text import CHANGES, FINGERPRINTS, PAGES, PENDING
from nightcrawl.storage.verify.archive import check_file
from nightcrawl.storage.verify.audit import verify
from nightcrawl.storage.writer import Writer

URLS = [f"http://a.test/{n}" for n in range(3)]


@pytest.fixture
def store(tmp_path):
    store, fetches = Store(tmp_path), []
    with Writer.open(store) as writer:
        archive = Archive(store.files, {})
        for url in URLS:
            head, body = b"HTTP/1.1 200 OK\r\n\r\n", random.Random(url).randbytes(300)
            message = Message(new_id(), url, datetime.now(UTC), None, b"GET /", head, body)
            place, digest = archive.write(message)
            fetches.append(
                {"fetch_id": message.record_id, "url": url, "payload_digest": digest}
                | {"warc_file": place.file, "warc_offset": place.offset}
                | {"warc_length": place.length}
            )
        writer.commit({FETCHES: FETCHES.rows(fetches), WARCS: WARCS.rows(archive.close())})
    return store


def rows(store, table):
    return store.read_part(*store.manifest().of(table.name)).to_pylist()


def flipped(data, offset):
    return data[:offset] + bytes([data[offset] ^ 0x10]) + data[offset + 1 :]


def test_a_sound_store_passes(store):
    found = verify(store)
    assert (found.damage, found.parquet_files, found.warc_files, found.captures) == ([], 2, 1, 3)


@pytest.mark.parametrize("folder", ["warc", "tables/fetches", "tables/warcs"])
@pytest.mark.parametrize("harm", [None, lambda data: data[:-9], lambda data: flipped(data, 60)])
@pytest.mark.slow
def test_a_missing_cut_or_altered_file_is_named(store, tmp_path, folder, harm):
    (path,) = store.files.list(folder)
    data = store.files.read(path)
    (tmp_path / path).unlink()
    if harm:
        (tmp_path / path).write_bytes(harm(data))
    assert [damage.place for damage in verify(store).damage] == [path]


def test_a_broken_manifest_is_named(store, tmp_path):
    path = manifest.path_of(store.manifest().number)
    (tmp_path / path).write_text("{")
    assert [damage.place for damage in verify(store).damage] == [path]


def test_any_altered_byte_is_found_and_loses_only_its_own_capture(store, tmp_path):
    (listed,), captures = rows(store, WARCS), rows(store, FETCHES)
    data, lost = store.files.read(listed["path"]), set()
    for offset in range(0, len(data), 7):
        (tmp_path / listed["path"]).write_bytes(flipped(data, offset))
        problem = check_file(store.files, listed, captures).problem
        own = {c["url"] for c in captures if 0 <= offset - c["warc_offset"] < c["warc_length"]}
        named = {url for url in URLS if url in problem}
        assert named <= own, offset  # a gzip header has bytes that nothing depends on
        lost |= named
    assert lost == set(URLS)


@pytest.mark.parametrize(
    ("table", "row", "problem"),
    [
        (FETCHES, {"warc_file": "x"}, "points into WARC files that the store does not list"),
        (FETCHES, {"refers_to": "y"}, "has revisit records without the capture that they repeat"),
        (CHANGES, {"version_id": "y"}, "has changes without the text of their version"),
        (PAGES, {"version_id": "y"}, "has pages without the text of their latest version"),
        (FINGERPRINTS, {"kept_key": "y"}, "has copies of a page that is not in the store"),
        (FRONTIER, {"capture_id": "y"}, "has URLs whose last capture is not in the archive"),
    ],
)
@pytest.mark.slow
def test_a_row_that_refers_to_nothing_is_named(store, table, row, problem):
    with Writer.open(store) as writer:
        writer.commit({table: table.rows([{"key": "x", "url": "x", **row}])})
    found = [(damage.place, damage.problem) for damage in verify(store).damage]
    assert found == [(f"table {table.name}", f"{problem}: 1, such as x")]


def test_repeated_rows_and_stray_pointers_are_named(store):
    again = rows(store, FETCHES)[0] | {"warc_file": None}
    with Writer.open(store) as writer:
        writer.commit(
            {
                FETCHES: FETCHES.rows([again]),
                FRONTIER: FRONTIER.rows([{"key": "k"}] * 2),
                PENDING: PENDING.rows([{"warc_file": "x", "warc_offset": 5}]),
            }
        )
    assert {damage.problem for damage in verify(store).damage} == {
        f"has requests that occur more than once: 1, such as {URLS[0]}",
        "has keys that occur more than once: 1, such as k",
        "points at WARC records that no request made: 1, such as x at 5",
    }
