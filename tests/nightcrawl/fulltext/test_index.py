import json
import subprocess
import threading

import pytest

from nightcrawl.cli import main
from nightcrawl.fulltext import find, index
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.search import NAME, discard_index
from nightcrawl.storage.tables.text import TEXTS
from tests.corpus import SEED, Corpus, url
from tests.crawler import COMMAND, prose
from tests.storage.export.test_documents import erase


@pytest.fixture
def corpus(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with Corpus(tmp_path / "store") as corpus:
        yield corpus


def found(corpus, words, announce=lambda _: None):
    hits = find.search(index.current_searcher(corpus.store, announce), words, 100).hits
    return sorted(page.url.removeprefix(SEED) for _, page, _ in hits)


def test_only_what_changed_is_indexed(corpus):
    indexed = []
    assert found(corpus, "otter") == []
    corpus.publish(dict.fromkeys("abcdef", "otter"))
    assert found(corpus, "otter", indexed.append) == list("abcdef")

    corpus.publish({"a": "heron"})
    corpus.reprocess("b", "heron")
    corpus.copies("c", "f")
    corpus.mark("d", gone=True)
    corpus.mark("e", noindex=True)
    assert found(corpus, "otter", indexed.append) == ["f"]
    assert found(corpus, "heron", indexed.append) == ["a", "b"]

    corpus.copies("c", None)
    parts = corpus.writer.manifest.of(TEXTS.name)
    corpus.writer.commit(add=merge.rewrite(corpus.writer, TEXTS, parts), drop=parts)
    assert found(corpus, "otter", indexed.append) == ["c", "f"]
    assert indexed == [6, 3, 1]  # A copy is indexed too, for selections that lack its original.


def test_an_update_that_is_cut_short_is_done_again(corpus, monkeypatch):
    corpus.publish({"a": "otter", "b": "otter"})
    found(corpus, "otter")
    corpus.publish({"a": "heron"})

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(index, "_document", interrupt)
        found(corpus, "otter")

    indexed = []
    assert (found(corpus, "heron", indexed.append), found(corpus, "otter")) == (["a"], ["b"])
    assert indexed == [1]


@pytest.mark.parametrize("pattern", ["meta.json", "*.parquet", "*.store", "*.term"])
@pytest.mark.slow
def test_a_damaged_index_is_rebuilt(corpus, pattern):
    corpus.publish({"a": "otter"})
    found(corpus, "otter")
    (path,) = (corpus.store.files.folder / NAME).glob(pattern)
    path.write_bytes(b"rubbish")
    corpus.publish({"b": "otter"})

    assert found(corpus, "otter") == ["a", "b"]


def test_discarding_leaves_an_open_search_alone(corpus, capsys):
    corpus.publish({"a": "otter"})
    searcher = index.current_searcher(corpus.store)

    discard_index(corpus.store)

    assert not (corpus.store.files.folder / NAME).exists()
    assert find.search(searcher, "otter", 1).total == 1
    assert main(["search", "--rebuild", "--store", corpus.store.location]) == 0
    assert capsys.readouterr().err == "Indexed 1 page.\n"


def test_a_store_with_no_folder_is_indexed_in_the_cache(corpus, tmp_path, monkeypatch):
    corpus.publish({"a": "otter"})
    monkeypatch.setattr(corpus.store.files, "folder", None)

    assert found(corpus, "otter") == ["a"]

    (meta,) = tmp_path.rglob("meta.json")
    assert meta.is_relative_to(tmp_path / "cache")
    discard_index(corpus.store)
    assert not meta.parent.exists()


def test_another_users_cache_loses_a_purged_pages_bytes(corpus, tmp_path, monkeypatch):
    def holds_the_word():
        with monkeypatch.context() as theirs:
            theirs.setenv("XDG_CACHE_HOME", str(tmp_path / "theirs"))
            theirs.setattr(corpus.store.files, "folder", None)
            assert found(corpus, "otter") == list("bcdefghi")
        return any(b"zanzibar" in path.read_bytes() for path in tmp_path.glob("theirs/*/*/*/*"))

    corpus.publish({"a": "zanzibar"} | dict.fromkeys("bcdefghi", "otter"))
    assert holds_the_word()
    erase(corpus, "a")
    assert not holds_the_word()


@pytest.mark.slow
def test_searches_at_once_and_during_commits(corpus):
    corpus.publish({f"p{n}": prose(n) for n in range(200)} | {"a": "otter"})
    command = [*COMMAND, "search", "otter", "--json", "--store", corpus.store.location]
    done = threading.Event()

    def crawl():
        while not done.wait(0.3):
            corpus.publish({"a": "otter again"})

    crawling = threading.Thread(target=crawl)
    crawling.start()
    try:
        searches = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
        answers = [json.loads(search.communicate(timeout=120)[0]) for search in searches]
    finally:
        done.set()
        crawling.join()

    assert [[hit["url"] for hit in hits] for hits in answers] == [[url("a")]] * 3
