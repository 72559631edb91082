import threading
from concurrent.futures import wait
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from nightcrawl.fulltext import find, live
from nightcrawl.fulltext.index import current_searcher
from nightcrawl.fulltext.live import LiveIndex, StillIndexing
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.search import index_folder
from tests.corpus import Corpus
from tests.storage.export.test_documents import erase


@pytest.fixture
def corpus(tmp_path):
    with Corpus(tmp_path / "store") as corpus:
        corpus.publish({"a": "otter", "b": "otter"})
        yield corpus


def otters(index):
    searcher, is_behind = index.searcher()
    return find.search(searcher, "otter", 10).total, is_behind


@contextmanager
def slow_update(store):
    with index_folder(store), patch.object(live, "_PATIENCE", 0):
        yield


def test_while_an_update_waits_the_last_index_is_searched(corpus):
    with LiveIndex(corpus.store) as index:
        assert otters(index) == (2, False)
        corpus.publish({"c": "otter"})
        with slow_update(corpus.store):
            assert otters(index) == (2, True)
            corpus.publish({"d": "otter"})
        assert otters(index) == (4, False)


def test_an_index_from_before_a_purge_is_never_searched(corpus):
    with LiveIndex(corpus.store) as index:
        assert otters(index) == (2, False)
        erase(corpus, "a")
        with slow_update(corpus.store), pytest.raises(StillIndexing):
            otters(index)
        assert otters(index) == (1, False)


def test_an_update_that_is_stopped_is_made_by_the_next_search(corpus):
    (stop := threading.Event()).set()
    with pytest.raises(InterruptedError):
        current_searcher(corpus.store, stop=stop)
    assert find.search(current_searcher(corpus.store), "otter", 10).total == 2


def test_a_failure_in_the_background_is_reported_once(corpus):
    with patch.object(live.index, "current_searcher", side_effect=StoreError("the disk is full")):
        index = LiveIndex(corpus.store)
        wait([index._update])
    with index:
        with pytest.raises(StoreError, match="full"):
            otters(index)
        assert otters(index) == (2, False)
