"""A run that skips slices by their stored times finds what a pass over the whole frontier finds."""

import random
import threading
from dataclasses import replace

import pytest

from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.rewrite.revise import Revision, Update, revise
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.due_counts import DueCounts
from nightcrawl.tasks.frontier.ready_hosts import Capacity, HostSelector
from tests.large_store import as_if_large
from tests.tasks.frontier.in_memory import DAY, NOW, rules_for

SEEDS = [f"http://h{n}.test/" for n in range(3)]
KEYS = [f"{seed}{n}" for seed in SEEDS for n in range(6)]


def due_query(now, seeds=SEEDS[:2], days=60, refresh=False, **settings):
    rules = rules_for(*seeds, **settings)
    return DueQuery(rules, Budget(rules.settings, {}), now, refresh, days * DAY)


def row(key, now, wait, state="fetched", **fields):
    host = key.split("/")[2]
    usual = {"key": key, "host": host, "domain": host, "seed": f"http://{host}/", "role": "page"}
    visit = {"state": state, "visited_at": now, "next_visit_at": now + wait, "capture_id": "c"}
    return usual | visit | {"score": 1, "failures": 0, "discovered_at": NOW} | fields


def random_row(chance, key, now):
    refused = {"rules": due_query(now).rules.digest(key.split("/")[2]), "capture_id": None}
    kinds = [{}, {"state": "retry"}, {"state": "skipped"}, {"state": "skipped"} | refused]
    kind = chance.choices([*kinds, {"state": "queued"}], [12, 1, 1, 4, 1])[0]
    return row(key, now, chance.uniform(0, 30) * DAY, **kind)


@pytest.fixture
def writer(tmp_path, monkeypatch):
    as_if_large(monkeypatch, group_rows=2)
    with Writer.open(Store(tmp_path)) as writer:
        yield writer


def run(writer, due, now, *, killed=False):
    """The number of URLs that it finds due."""
    selector = HostSelector(writer)
    found = selector.select(due, now, Capacity(now, most_hosts=0))
    if not killed:
        selector.save(writer, due, now)
    return found.queued


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_due_url_is_missed(writer, seed):
    chance, now = random.Random(seed), NOW
    writer.commit({FRONTIER: FRONTIER.rows(random_row(chance, key, now) for key in KEYS)})
    others = [{"seeds": SEEDS}, {"days": 2}, {"max_pages": 9}, {"max_url_length": 500}]
    for _ in range(12):
        run(writer, due_query(now), now, killed=chance.random() < 0.2)
        now += chance.uniform(0, 2) * DAY
        rows = (random_row(chance, key, now) for key in chance.sample(KEYS, chance.randrange(4)))
        writer.commit({FRONTIER: FRONTIER.rows(rows)})
        merge_files(writer, threading.Event())
        if (event := chance.random()) < 0.15:  # as a purge does
            update = Update(f"key = '{chance.choice(KEYS)}'", {"state": "'queued'"})
            swap = revise(writer, [Revision(FRONTIER, updates=[update])])
            writer.commit(add=swap.add, drop=swap.drop)
        elif event < 0.3:  # a lost file brings back the rows that it had replaced
            writer.commit(drop=[part for part in writer.manifest.of("frontier") if part.delta][:1])
        due = due_query(now, **chance.choice([{}] * 5 + others + [{"refresh": True}]))
        whole = sum(due.ask(writer.con, "count_due", now)["urls"].to_pylist())
        assert run(writer, due, now) == whole


@pytest.mark.slow
def test_only_slices_whose_time_has_come_are_read(writer, monkeypatch):
    rows = [row(key, NOW, (2 if key == KEYS[7] else 30) * DAY) for key in KEYS]
    writer.commit({FRONTIER: FRONTIER.rows(rows)})
    due, read, rows_of = due_query(NOW + DAY), [], DueCounts._rows_of
    assert run(writer, due, NOW + DAY) == 0
    monkeypatch.setattr(DueCounts, "_rows_of", lambda it, s: read.extend(s) or rows_of(it, s))
    assert (run(writer, due, NOW + DAY), read) == (0, [])
    later = NOW + 3 * DAY
    assert (run(writer, replace(due, started_at=later), later), read) == (1, [3])


@pytest.mark.slow
def test_a_row_that_comes_back_is_found_though_no_commit_wrote_it(writer):
    writer.commit({FRONTIER: FRONTIER.rows(row(key, NOW, DAY, "queued") for key in KEYS)})
    writer.commit({FRONTIER: FRONTIER.rows(row(key, NOW, 30 * DAY) for key in KEYS)})
    assert run(writer, due := due_query(NOW + DAY), NOW + DAY) == 0
    writer.commit(drop=[part for part in writer.manifest.of("frontier") if part.delta])
    assert run(writer, due, NOW + DAY) == 12
