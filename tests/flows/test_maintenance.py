import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nightcrawl.flows.maintenance import maintain
from nightcrawl.flows.settings.model import Settings
from nightcrawl.storage.rewrite.revise import Revision, Update, revise
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.writer import Writer
from tests.aged import aged as aged

pytestmark = pytest.mark.slow


def test_it_waits_for_the_writer_then_compacts_scores_and_verifies(aged):
    settings = Settings(store=str(aged.folder), retention="150d")
    with ThreadPoolExecutor(1) as pool:
        with Writer.open(aged.store) as writer:
            running = pool.submit(maintain, settings, threading.Event())
            swap = revise(writer, [Revision(FRONTIER, updates=[Update("true", {"score": "50"})])])
            writer.commit(add=swap.add, drop=swap.drop)
            with pytest.raises(TimeoutError):
                running.result(0.3)
        report = running.result()

    assert (report.failed, report.compaction.versions) == (False, 2)
    assert "Damage: none" in report.markdown()
    score = "SELECT score FROM frontier WHERE url = ?"
    linked_thrice, linked_once = (
        aged.crawler.column(score, aged.origin + path)[0] for path in ("/still", "/news")
    )
    assert linked_once < linked_thrice < 50


def test_damage_fails_it_and_is_named(aged):
    path = aged.store.manifest().of("fetches")[0].path
    (aged.folder / path).unlink()

    report = maintain(Settings(store=str(aged.folder)), threading.Event())

    assert report.failed
    assert f"`{path} is missing` Restore" in report.markdown()


def test_it_can_be_stopped_while_it_waits_and_makes_no_store(aged, tmp_path):
    stop = threading.Event()
    assert not maintain(Settings(store=str(tmp_path / "none")), stop).failed
    assert not (tmp_path / "none").exists()

    stop.set()
    with Writer.open(aged.store):
        report = maintain(Settings(store=str(aged.folder)), stop)
    assert (report.interrupted, report.failed, report.compaction) == (True, False, None)
