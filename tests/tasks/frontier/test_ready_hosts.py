"""Popping from a frontier that is too large to read whole."""

import random
import threading
from collections import Counter

import pytest

from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.ready_hosts import Capacity, HostSelector
from tests.large_store import as_if_large
from tests.tasks.frontier.in_memory import DAY, NOW, SITE, rules_for


class Large:
    def __init__(self, writer):
        self.writer, self.selector = writer, HostSelector(writer)
        rules = rules_for(SITE)
        self.due = DueQuery(rules, Budget(rules.settings, {}), NOW, False, 90 * DAY)

    def put(self, scores, **fields):
        usual = {"role": "page", "state": "queued", "seed": SITE, "failures": 0}
        usual |= {"discovered_at": NOW, "next_visit_at": NOW} | fields
        rows = (
            usual | {"key": key, "score": score} | dict.fromkeys(("host", "domain"), host(key))
            for key, score in scores.items()
        )
        self.writer.commit({FRONTIER: FRONTIER.rows(rows)})
        merge_files(self.writer, threading.Event())

    def look(self, now=NOW, most_hosts=9, **capacity):
        """The survey, and the keys in its window."""
        found = self.selector.select(self.due, now, Capacity(now, most_hosts, **capacity))
        if not found.ready:
            return found, []
        sql = f"SELECT key FROM {found.due.source} WHERE state <> 'fetched'"
        return found, [key for (key,) in self.writer.con.sql(sql).fetchall()]

    def fetch(self, keys):
        self.put(dict.fromkeys(keys, 1), state="fetched", visited_at=NOW, capture_id="c")


def host(key):
    return key.split("/")[2]


def urls(hosts, each):
    return {f"http://h{h:02}.test/{n:03}": 1 for h in range(hosts) for n in range(each)}


@pytest.fixture
def large(tmp_path, monkeypatch):
    as_if_large(monkeypatch)
    with Writer.open(Store(tmp_path)) as writer:
        yield Large(writer)


@pytest.mark.parametrize(("hosts", "each"), [(24, 2), (2, 20)])
@pytest.mark.slow
def test_windows_are_small_and_miss_no_url_even_if_it_comes_later(large, hosts, each):
    everything, taken = urls(hosts, each), Counter()
    later = random.Random(0).sample(sorted(everything), 6)
    large.put({key: 1 for key in everything if key not in later})
    while (seen := large.look())[0].ready or seen[0].wake_at:
        assert len(seen[1]) <= 24
        taken.update(seen[1])
        large.fetch(seen[1])
        if later:
            large.put({later.pop(): 1 for _ in range(2)})
    assert taken == everything and (seen[0].queued, seen[0].blocked) == (0, False)


def test_each_large_host_offers_its_best_url_at_once(large):
    best = {"http://h00.test/031": 9, "http://h01.test/002": 9, "http://h02.test/017": 9}
    large.put(urls(3, 40) | best)
    found, keys = large.look()
    assert best.keys() < set(keys) and len(keys) <= 16 and found.queued == 120
    assert [work.partial for work in found.ready] == [True] * 3
    found, _ = large.look(busy={"h00.test", "h01.test", "h02.test"})
    assert found.blocked and not found.ready


def test_a_run_does_not_run_out_while_time_alone_has_made_a_url_due(large):
    first, retried, *rest = urls(2, 20)
    large.put({first: 1})
    large.fetch(rest)
    large.put({retried: 1}, state="retry", visited_at=NOW, next_visit_at=NOW + DAY / 2)
    assert first in large.look()[1]
    large.fetch([first])
    assert large.look(NOW + DAY)[0].wake_at == NOW + DAY  # the stale tally is read, and dropped
    assert large.look(NOW + DAY)[1] == [retried]
