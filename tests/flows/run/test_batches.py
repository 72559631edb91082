from nightcrawl.flows.run.batches import Batches
from nightcrawl.flows.run.state import Run
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.storage.writer import Writer
from tests.crawler import Crawler


def test_a_run_waits_for_the_owner_only_while_its_own_captures_are_queued(tmp_path):
    with Writer.open(Store(tmp_path)) as writer:
        runs = [Run(writer, Crawler(tmp_path).request(f"http://{name}.test/")) for name in "abc"]
        batches = Batches(writer)
        for run in runs:
            batches.join(run)
        writer.commit({PENDING: PENDING.rows([{"run_id": runs[1].id, "key": "http://b.test/"}])})
        assert list(map(batches.awaits_owner, runs)) == [False, True, False]
        writer.commit({}, drop=batches.of(runs[0]))
        assert not batches.awaits_owner(runs[1])
