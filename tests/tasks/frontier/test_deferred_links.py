"""Which links a commit to a large frontier merges at once, and which it leaves for later."""

import pytest

from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FOUND, FRONTIER
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.entry import VISITS, to_rows
from nightcrawl.tasks.frontier import deferred_links
from tests.large_store import as_if_large
from tests.tasks.frontier.in_memory import found

HOSTS = "abcdefghij"  # each fills one slice


@pytest.mark.parametrize(
    ("wanted", "skipped", "now"),
    [
        pytest.param("b", "c", "bc", id="few slices"),
        pytest.param("bc", "def", "bc", id="few slices with wanted URLs"),
        pytest.param("", "def", "", id="many slices and no wanted URL"),
        pytest.param("bcd", "", "", id="scattered"),
        pytest.param("bbbccd", "ddd", "bbb", id="scattered, with one dense slice"),
        pytest.param("abcd", "a", "aa", id="scattered, with the slice that was visited"),
    ],
)
def test_split(tmp_path, monkeypatch, wanted, skipped, now):
    as_if_large(monkeypatch, group_rows=2)
    monkeypatch.setattr(deferred_links, "_SLICES", 2)
    monkeypatch.setattr(deferred_links, "AT_ONCE", 3 * len(HOSTS))
    known = [{"key": f"http://{host}.test/{path}"} for host in HOSTS for path in ("", "z")]
    links = [found(f"http://{host}.test/w{n}") for n, host in enumerate(wanted)]
    links += [found(f"http://{h}.test/s{n}", reason="out_of_scope") for n, h in enumerate(skipped)]
    with Writer.open(Store(tmp_path)) as writer:
        writer.commit({FRONTIER: FRONTIER.rows(known)})
        first, later = deferred_links.split_off(
            writer, to_rows(FOUND, links), VISITS.rows(known[:1])
        )
    assert "".join(sorted(host[0] for host in first["host"].to_pylist())) == now
    assert sorted(first["key"].to_pylist() + later["key"].to_pylist()) == sorted(
        link.key for link in links
    )
