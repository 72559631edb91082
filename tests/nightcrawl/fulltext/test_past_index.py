"""Search at an earlier time."""

import pytest

import nightcrawl
from nightcrawl.fulltext import index
from nightcrawl.storage.search import NAME, PAST, is_index_damaged
from tests.corpus import SEED, url
from tests.dated import Dated, day, night
from tests.storage.export.test_documents import erase
from tests.storage.views.test_past import retain


@pytest.fixture
def dated(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with Dated(tmp_path / "store") as dated:
        dated.see(0, dict.fromkeys("abcdef", "an otter") | {"a": "otter otter, quillwort"})
        dated.see(1, {"a": "a heron", "g": "an otter"})
        dated.lose(1, "b")
        yield dated


def search(dated, words, at=None, **options):
    return nightcrawl.search(words, store=dated.store.location, at=at, **options)


def names(hits):
    return "".join(hit.url.removeprefix(SEED) for hit in hits)


@pytest.mark.parametrize(
    ("small", "indexed"), [(0, 2), pytest.param(100, 6, marks=pytest.mark.slow)]
)
def test_it_finds_the_text_of_then_and_leaves_the_present_alone(dated, monkeypatch, small, indexed):
    monkeypatch.setattr(index, "_SMALL", small)
    counts = []
    for _ in range(2):
        hits = search(dated, "otter", day(0), on_indexing=counts.append)
        assert (names(hits), hits[0].snippet) == ("abcdef", "otter otter, quillwort")
    assert counts == [6, indexed]
    assert names(search(dated, "otter")) == "cdefg"
    assert not is_index_damaged(dated.store)


@pytest.mark.slow
def test_another_time_a_site_and_an_example(dated):
    assert names(search(dated, "heron", day(0))) == ""
    assert names(search(dated, "heron", day(1))) == "a"
    assert names(search(dated, "otter", day(0), site=url("b"))) == "b"
    assert names(search(dated, "", day(0), like=url("a"))) == "bcdef"
    with pytest.raises(nightcrawl.InputError, match="then had no page"):
        search(dated, "", day(0), like=url("g"))


@pytest.mark.slow
def test_a_damaged_index_of_the_past_is_built_again(dated):
    search(dated, "otter", day(0))
    (dated.store.files.folder / NAME / PAST / "meta.json").write_text("{")
    assert is_index_damaged(dated.store)
    assert names(search(dated, "otter", day(0))) == "abcdef"


@pytest.mark.slow
@pytest.mark.parametrize("remove", [lambda it: erase(it, "a"), lambda it: retain(it, night(2))])
def test_no_index_keeps_what_a_purge_or_retention_removes(dated, remove):
    def holders():
        files = (path for path in (dated.store.files.folder / NAME).rglob("*") if path.is_file())
        return [path for path in files if b"quillwort" in path.read_bytes()]

    search(dated, "otter", day(0))
    assert holders()
    remove(dated)
    assert holders() == []
