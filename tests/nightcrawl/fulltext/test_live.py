import threading

import pytest

from nightcrawl.fulltext import find
from nightcrawl.fulltext.index import current_searcher
from nightcrawl.fulltext.live import LiveIndex, StillIndexing
from nightcrawl.storage.search import index_folder
from tests.corpus import Corpus
from tests.storage.export.test_documents import erase


@pytest.fixture
def corpus(tmp_path):
    with Corpus(tmp_path / "store") as corpus:
        corpus.publish({"a": "otter", "b": "otter"})
        yield corpus


def otters(live, patience):
    live._patience = patience
    return find.search(live.searcher(), "otter", 10).total


def test_while_an_update_waits_the_last_index_is_searched(corpus):
    with LiveIndex(corpus.store, 0) as live:
        assert otters(live, 60) == 2
        corpus.publish({"c": "otter"})
        with index_folder(corpus.store):
            assert otters(live, 0) == 2
        assert otters(live, 60) == 3


def test_an_index_from_before_a_purge_is_never_searched(corpus):
    with LiveIndex(corpus.store, 0) as live:
        assert otters(live, 60) == 2
        erase(corpus, "a")
        with index_folder(corpus.store), pytest.raises(StillIndexing):
            otters(live, 0)
        assert otters(live, 60) == 1


def test_an_update_that_is_stopped_is_made_by_the_next_search(corpus):
    (stop := threading.Event()).set()
    with pytest.raises(InterruptedError):
        current_searcher(corpus.store, stop=stop)
    assert find.search(current_searcher(corpus.store), "otter", 10).total == 2
