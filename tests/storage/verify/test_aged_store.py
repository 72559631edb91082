import json

import pytest

from nightcrawl.storage import manifest
from nightcrawl.storage.rewrite.revise import Revision, Update, revise
from nightcrawl.storage.tables.crawl import FETCHES
from nightcrawl.storage.tables.text import PAGES, TEXTS
from nightcrawl.storage.verify import audit
from nightcrawl.storage.writer import Writer
from tests.aged import aged as aged

pytestmark = pytest.mark.slow


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def findings(aged):
    code, said = aged.run("verify", "--json")
    damage = json.loads(said)["damage"]
    assert code == bool(damage)
    return {found["place"]: found["problem"] for found in damage}


def test_a_sound_store_passes_while_a_writer_is_at_work(aged):
    (captures,) = aged.crawler.column("SELECT count(warc_file) FROM fetches")
    with Writer.open(aged.store):
        aged.store.files.put("warc/2020-01-01/being-written.warc.gz", b"\x1f\x8b")
        code, said = aged.run("verify")
    assert (code, f"{captures} captures" in said, "No damage." in said) == (0, True, True)


def test_each_damaged_file_is_named_though_no_view_can_be_made(aged):
    commit = aged.store.manifest()
    missing, cut, flipped = (commit.of(name)[0].path for name in ("frontier", "pages", "texts"))
    (aged.folder / missing).unlink()
    (aged.folder / cut).write_bytes((aged.folder / cut).read_bytes()[:-9])
    flip(aged.folder / flipped, 60)
    old = manifest.path_of(manifest.numbers(aged.store.files)[0])
    (aged.folder / old).write_text("{")
    where = "SELECT warc_file, warc_offset FROM stored.fetches WHERE url = ? ORDER BY fetched_at"
    with aged.store.connect(manifest.Manifest(1, tuple(commit.of("fetches")))) as con:
        (rotten, offset), (lost, _), *_ = con.execute(where, [f"{aged.origin}/news"]).fetchall()
    flip(aged.folder / rotten, offset + 100)
    (aged.folder / lost).unlink()

    found = findings(aged)

    assert found.keys() == {missing, cut, flipped, old, rotten, lost}
    assert found[missing] == "is missing"
    assert "checksum" in found[flipped]
    assert found[rotten].endswith(f"lost are captures of {aged.origin}/news")


def test_purging_what_a_broken_record_held_repairs_the_store(aged):
    where = "SELECT warc_file, warc_offset FROM fetches WHERE url LIKE '%/news' LIMIT 1"
    ((name, offset),) = aged.crawler.sql(where)
    flip(aged.folder / name, offset + 100)
    assert aged.run("verify")[0] == 1

    aged.run("purge", f"{aged.origin}/news", "--yes")

    aged.assert_sound()


@pytest.mark.parametrize(
    ("revision", "problems"),
    [
        (
            Revision(FETCHES, drop="url LIKE '%/still' AND outcome = 'ok'"),
            ["revisit records without", "last capture", "no request made", "has no row"],
        ),
        (
            Revision(FETCHES, updates=[Update("status = 404", {"warc_offset": "warc_offset + 1"})]),
            ["no such record where"],
        ),
        (
            Revision(FETCHES, updates=[Update("status = 404", {"payload_digest": "'sha1:A'"})]),
            ["in WARC-Payload-Digest"],
        ),
        (Revision(TEXTS, drop="title = 'Still'"), ["latest version", "changes without"]),
        (
            Revision(PAGES, updates=[Update("true", {"key": "'k'", "_commit": "1"})]),
            ["more than once", "copies of"],
        ),
    ],
)
def test_sound_files_that_disagree_are_found_out(aged, revision, problems):
    with Writer.open(aged.store) as writer:
        swap = revise(writer, [revision])
        writer.commit(add=swap.add, drop=swap.drop)

    code, said = aged.run("verify")

    assert (code, [problem for problem in problems if problem not in said]) == (1, [])


def test_files_swept_meanwhile_are_not_taken_for_lost(aged, monkeypatch):
    def sweep_first(files, part, check=audit.fault_of):
        monkeypatch.setattr(audit, "fault_of", check)
        aged.run("compact", "--now")
        return check(files, part)

    monkeypatch.setattr(audit, "fault_of", sweep_first)

    found = audit.verify(aged.store)

    assert (found.damage, found.commit) == ([], aged.store.manifest().number)
