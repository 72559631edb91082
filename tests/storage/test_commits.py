"""Whatever is done to its files, a table reads like a dictionary or a list."""

import os
import random
import threading
import time
from datetime import timedelta

import pytest

from nightcrawl.storage import manifest
from nightcrawl.storage.errors import StoreError
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.rewrite.revise import Revision, revise
from nightcrawl.storage.store import Store
from nightcrawl.storage.sweep import sweep
from nightcrawl.storage.tables.crawl import HOSTS, LINKS
from nightcrawl.storage.writer import Writer


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 6))]
)
def test_random_histories_equal_a_model(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(merge, "_FAN_IN", 3)
    chance, store = random.Random(seed), Store(tmp_path)
    hosts, links = {}, []
    writer = Writer.open(store)
    actions = ["commit"] * 4 + [
        "fresh",
        "merge_files",
        "rewrite",
        "revise",
        "crash",
        "sweep",
        "reopen",
    ]
    for step in range(40):
        some = [f"h{n}" for n in chance.sample(range(12), chance.randint(1, 4))]
        match chance.choice(actions):
            case "commit":
                rows = HOSTS.rows({"host": host, "failures": step} for host in some)
                writer.commit({HOSTS: rows, LINKS: LINKS.rows({"target": host} for host in some)})
                hosts |= dict.fromkeys(some, step)
                links += some
            case "fresh":
                new = [host for host in some if host not in hosts]
                writer.commit(fresh={HOSTS: HOSTS.rows({"host": h, "failures": step} for h in new)})
                hosts |= dict.fromkeys(new, step)
            case "merge_files":
                merge.merge_files(writer, threading.Event())
            case "rewrite":
                for table in HOSTS, LINKS:
                    if parts := [
                        p for p in writer.manifest.of(table.name) if chance.random() < 0.6
                    ]:
                        writer.commit(add=merge.rewrite(writer, table, parts), drop=parts)
            case "revise":
                swap = revise(writer, [Revision(HOSTS, drop=f"host = '{some[0]}'")])
                writer.commit(add=swap.add, drop=swap.drop)
                hosts.pop(some[0], None)
            case "crash":  # a file that is written and never committed
                writer.write(HOSTS, HOSTS.rows([{"host": some[0]}]), may_replace=True)
            case "sweep":
                sweep(writer, timedelta(0), archive=True)
                assert store.files.list("tables").keys() == {p.path for p in writer.manifest.parts}
            case "reopen":
                writer.close()
                writer = Writer.open(store)
        found = writer.con.sql("SELECT host, failures FROM stored.hosts ORDER BY 1").fetchall()
        assert found == sorted(hosts.items()), step
        found = writer.con.sql("SELECT target FROM stored.links ORDER BY 1").fetchall()
        assert [target for (target,) in found] == sorted(links), step
    writer.close()


def test_a_superseded_file_outlives_the_grace_period_only_until_the_next_sweep(tmp_path):
    store = Store(tmp_path)
    with Writer.open(store) as writer:
        writer.commit({LINKS: LINKS.rows([{"target": "a"}])})
        (old,) = writer.manifest.parts
        writer.commit(drop=[old])

        assert sweep(writer, timedelta(hours=1)).files == 0
        assert store.files.exists(old.path)
        for path in (tmp_path / "manifests").iterdir():
            os.utime(path, (time.time() - 3700,) * 2)
        sweep(writer, timedelta(hours=1))
        assert not store.files.exists(old.path)


def test_a_writer_that_has_been_overtaken_commits_nothing(tmp_path):
    store = Store(tmp_path)
    with Writer.open(store) as writer:
        theirs = manifest.Manifest(writer.manifest.number + 1)
        store.files.put_if_absent(manifest.path_of(theirs.number), theirs.encode())
        with pytest.raises(StoreError, match="taken over"):
            writer.commit({LINKS: LINKS.rows([{"target": "a"}])})
    assert store.manifest() == theirs


def test_a_file_can_take_anothers_place_while_new_rows_stay_the_newest(tmp_path):
    with Writer.open(Store(tmp_path)) as writer:
        a, b, c = (writer.store.write_part(LINKS, LINKS.rows([{"url": url}])) for url in "abc")
        writer.commit(add=[a, b])
        writer.commit({HOSTS: HOSTS.rows([{"host": "h", "failures": 1}])})
        [older] = writer.manifest.of(HOSTS.name)
        newer = HOSTS.rows([{"host": "h", "failures": 2}])
        writer.commit({HOSTS: newer}, add=[c], drop=[a], in_place=True)
        assert writer.manifest.of(LINKS.name) == [c, b]
        assert writer.manifest.of(HOSTS.name)[0] == older
