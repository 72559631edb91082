import random

import pyarrow.parquet as pq
import pytest

from nightcrawl.flows.run.state import Run
from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage import memory, row_groups
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.memory import DEFAULT, MemoryPlan, least
from nightcrawl.storage.rewrite import merge
from nightcrawl.storage.rewrite.revise import Revision, Update, revise
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import TEXTS
from nightcrawl.storage.writer import Writer
from tests.crawler import Crawler


@pytest.mark.parametrize("total", [least(), DEFAULT, 8 * 10**9, 64 * 10**9])
def test_more_cores_never_mean_more_than_there_is_room_for(total, tmp_path):
    plan = MemoryPlan(total, cores=32)
    assert least(plan.workers) <= total
    assert plan.workers == 8 or least(plan.workers + 1) > total
    with Writer.open(Store(tmp_path), plan) as writer:
        [(threads,)] = writer.con.sql("SELECT current_setting('threads')").fetchall()
    assert 1 <= threads <= plan.database / 10**8


def test_too_little_is_refused_with_the_least_that_works():
    def plan(**given):
        return validate({"the test": given}).memory

    enough = f"{least() / 1e9:g}GB"
    with pytest.raises(InputError, match=f"500MB is too little; write {enough} or more"):
        plan(max_memory="500MB")
    with pytest.raises(InputError, match="write it like 2GB"):
        plan(max_memory="lots")
    with pytest.raises(
        InputError, match=f"no room for 8 workers. Raise it to {least(8) / 1e9:g}GB"
    ):
        plan(max_memory="3GB", workers=8)
    assert (plan(max_memory=enough).workers, plan(workers=8).workers) == (1, 8)


def test_rewrites_keep_the_current_rows_in_row_groups_bounded_by_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(row_groups, "ROW_GROUP", 20_000)
    monkeypatch.setattr(merge, "FULL_SIZE", 50_000)
    rng, expected = random.Random(0), {}

    def check():
        stored = writer.con.sql("SELECT version_id, text, title FROM stored.texts").fetchall()
        assert sorted(stored) == sorted((key, *values) for key, values in expected.items())
        for part in writer.manifest.of(TEXTS.name):
            parquet = pq.ParquetFile(tmp_path / part.path)
            groups = map(parquet.read_row_group, range(parquet.num_row_groups))
            assert all(g.num_rows == 1 or g["text"].nbytes <= 20_000 for g in groups)

    with Writer.open(Store(tmp_path)) as writer:
        for _ in range(4):
            keys = map(str, rng.sample(range(100), 40))
            texts = {key: rng.randbytes(rng.choice([1, 500, 3000, 15_000])).hex() for key in keys}
            writer.commit({TEXTS: TEXTS.rows({"version_id": k, "text": texts[k]} for k in texts)})
            expected |= {key: (text, None) for key, text in texts.items()}
        check()

        mend = Update("version_id LIKE '1%'", {"title": "version_id"})
        swap = revise(writer, [Revision(TEXTS, "version_id::INT % 3 = 0", [mend])])
        writer.commit(add=swap.add, drop=swap.drop)
        expected = {
            key: (text, key if key.startswith("1") else None)
            for key, (text, _) in expected.items()
            if int(key) % 3
        }
        check()

        parts = writer.manifest.of(TEXTS.name)
        writer.commit(add=(merged := merge.rewrite(writer, TEXTS, parts)), drop=parts)
        check()
    # A file that is not full would be merged again, for ever.
    assert len(merged) > 1
    assert all(part.size >= 50_000 for part in merged[:-1])


@pytest.mark.slow
def test_given_or_remembered_seeds_that_cannot_fit_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_SEED", 500 * 10**6)
    crawler, seeds = Crawler(tmp_path), [f"https://{name}.example/" for name in "abc"]

    def start(*urls, **given):
        request = crawler.request(*urls, **given)
        with Writer.open(Store(tmp_path), request.settings.memory) as writer:
            Run(writer, request).finish()

    with pytest.raises(InputError, match=r"This crawl has 3 seeds.*Raise it to 3GB"):
        start(*seeds)
    start(*seeds, max_memory="3GB")
    with pytest.raises(InputError, match=r"has 3 seeds.*Raise it to 3GB"):
        start()
    start(seeds[0])
