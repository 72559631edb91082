from datetime import UTC, datetime

from nightcrawl.flows.run.state import Run
from nightcrawl.storage.store import Store
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.survey import survey
from tests.crawler import Crawler


def test_slices_of_a_large_frontier_take_turns_and_miss_no_host(tmp_path):
    hosts = {f"127.0.1.{n}" for n in range(1, 61)}
    request = Crawler(tmp_path).request(*(f"http://{host}/" for host in hosts))
    with Writer.open(Store(tmp_path)) as writer:
        due = Run(writer, request).due
        now = datetime.now(UTC)

        def look(**options):
            return survey(writer.con, due, now, ready_by=now, busy=(), size=3_500_000, **options)

        whole = look(most_hosts=100, start=3)
        first = look(most_hosts=2)
        second = look(most_hosts=2, start=first.next_slice)
    assert sorted(work.host for work in whole.ready) == sorted(hosts)
    assert (whole.queued, whole.blocked, first.blocked) == (60, False, True)
    assert len({work.host for work in first.ready + second.ready}) == 4
