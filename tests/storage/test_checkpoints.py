"""Totals and exclusions that are updated from a checkpoint equal those of a whole pass."""

import random
import threading
from datetime import UTC, datetime, timedelta

import pytest

from nightcrawl.storage import checkpoints, totals
from nightcrawl.storage.rewrite.merge import merge_files
from nightcrawl.storage.rewrite.revise import Revision, revise
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER, SEEDS
from nightcrawl.storage.tables.text import EXCLUSIONS, FINGERPRINTS, PAGES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.dedup.gate import update_exclusions
from nightcrawl.tasks.dedup.views import VIEWS
from tests.large_store import as_if_large

NOW = datetime(2026, 3, 1, tzinfo=UTC)
SEED = "http://h0.test/"
KEYS = [f"http://h{host}.test/{n}" for host in range(3) for n in range(8)]


def edit(writer, chance, most, now):
    def row(key):
        return {
            "key": key,
            "url": key,
            "host": key.split("/")[2],
            "seed": SEED,
            "state": chance.choice(["queued", "fetched"]),
            "next_visit_at": now + timedelta(minutes=chance.randrange(3)),
            "quality": chance.choice(["ok", "ok", "empty"]),
            "gone": chance.random() < 0.2,
            "noindex": False,
            "duplicate_of": chance.choice([None, None, SEED]),
            "fetched_at": now - timedelta(days=chance.randrange(2)),
            "first_seen_at": NOW,
        }

    tables = FRONTIER, PAGES, FINGERPRINTS
    writer.commit(
        {t: t.rows(map(row, chance.sample(KEYS, chance.randrange(most)))) for t in tables}
    )
    merge_files(writer, threading.Event())


def stored_totals(writer):
    names = "url_totals", "page_totals"
    return [writer.con.sql(f"FROM stored.{name} ORDER BY ALL").fetchall() for name in names]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_updates_equal_a_whole_pass(tmp_path, monkeypatch, seed):
    as_if_large(monkeypatch)
    chance = random.Random(seed)
    with Writer.open(Store(tmp_path)) as writer:
        for _ in range(3):
            edit(writer, chance, len(KEYS), NOW)
        for night in range(10):
            now, event = NOW + timedelta(days=2 * night + 2), night % 5
            if event == 2:  # by a run that was killed
                edit(writer, chance, 5, now - timedelta(days=1))
            earlier = writer.manifest
            edit(writer, chance, 5, now)
            if event == 3:
                purged = f"key LIKE '%/{night % 8}'"
                swap = revise(writer, [Revision(table, purged) for table in (FRONTIER, EXCLUSIONS)])
                writer.commit(add=swap.add, drop=swap.drop)
            elif event == 4:
                state = "active" if night % 2 == 0 else "paused"
                writer.commit({SEEDS: SEEDS.rows([{"url": SEED, "state": state}])})
            number = checkpoints.find(writer, EXCLUSIONS.name)
            assert (number is None) == (night == 0 or event == 3)
            whole, updated = (
                update_exclusions(writer, [], now, now, VIEWS.rows([]), n) for n in (None, number)
            )
            assert sorted(map(str, updated.to_pylist())) == sorted(map(str, whole.to_pylist()))
            writer.commit({EXCLUSIONS: updated})
            checkpoints.save(writer, EXCLUSIONS.name)
            totals.recount(writer, now, earlier)
            counted = stored_totals(writer)
            totals.recount(writer, now)
            assert counted == stored_totals(writer)
