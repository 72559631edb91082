import threading
from random import Random

import numpy as np
import pyarrow as pa
import pytest

from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER, LINKS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.entry import BASE_SCORE, DAMPING
from nightcrawl.tasks.frontier.importance import link_graph
from nightcrawl.tasks.frontier.importance.pagerank import rescore

UNRANKED = 1000.0  # far from any rank, so that each is written
SEEDS = pa.table({"key": ["https://a.example/0"], "weight": [20.0]})


def key(n):
    return f"https://a.example/{n}"


def url(n, **fields):
    usual = {"url": key(n), "role": "page", "state": "fetched", "score": UNRANKED}
    return {"key": key(n)} | usual | fields


def link(capture, target, nofollow=False):
    return {"fetch_id": capture, "target_key": key(target), "nofollow": nofollow}


def scores(writer):
    return dict(writer.con.sql("SELECT key, score FROM stored.frontier").fetchall())


@pytest.fixture
def writer(tmp_path):
    with Writer.open(Store(tmp_path / "store")) as writer:
        yield writer


@pytest.mark.parametrize("seed", range(8))
def test_ranks_are_those_of_the_matrix(seed, writer, tmp_path, monkeypatch):
    monkeypatch.setattr(link_graph, "_AT_ONCE", 16)
    chance, size = Random(seed), 60
    skipped, sitemap, unknown = size, size + 1, size + 2
    urls = [url(skipped, state="skipped"), url(sitemap, role="sitemap", capture_id="map")]
    links, counts = [link("map", 1)], np.zeros((size, size))
    for n in range(size):
        kind = chance.choice(["page", "page", "page", "queued", "redirect"])
        if kind == "queued":
            urls.append(url(n, state="queued"))
        elif kind == "redirect":
            urls.append(url(n, capture_id=f"c{n}", redirects_to=key(to := chance.randrange(size))))
            links.append(link(f"c{n}", 2))  # from when it was a page
            counts[to, n] = 1
        else:
            urls.append(url(n, capture_id=f"c{n}"))
            targets = chance.sample(range(size), chance.randrange(8))
            links += [link(f"c{n}", to) for to in (*targets, n, skipped, sitemap, unknown)]
            links += [link(f"earlier{n}", 3), link(f"c{n}", 4, nofollow=True)]
            counts[targets, n] = 1
    writer.commit({FRONTIER: FRONTIER.rows(urls), LINKS: LINKS.rows(links)})
    (traffic := tmp_path / "traffic.csv").write_text(f"url,visits\n{key(5)},30\n{key(6)},10\n")

    rescore(writer, SEEDS, traffic, threading.Event())

    jumps = np.full(size, BASE_SCORE)
    jumps[[0, 5, 6]] += 20, BASE_SCORE * size * 0.75, BASE_SCORE * size * 0.25
    np.fill_diagonal(counts, 0)
    ranks = np.ones(size)
    for _ in range(20):
        ranks = DAMPING * counts / counts.sum(axis=0).clip(min=1) @ ranks
        ranks += (size - ranks.sum()) * jumps / jumps.sum()
    expected = {key(n): rank for n, rank in enumerate([*ranks, UNRANKED, UNRANKED])}
    assert scores(writer) == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_store_with_no_captures_is_ranked_evenly(count, writer):
    urls = [url(n + 1, state="queued") for n in range(count)]
    writer.commit({FRONTIER: FRONTIER.rows(urls), LINKS: LINKS.rows([link("purged", 1)])})
    rescore(writer, SEEDS, None, threading.Event())
    assert list(scores(writer).values()) == pytest.approx([1] * count)


def test_a_stop_changes_nothing_and_the_next_try_works(writer):
    urls = [url(1, capture_id="c"), url(2)]
    writer.commit({FRONTIER: FRONTIER.rows(urls), LINKS: LINKS.rows([link("c", 2)])})
    (stop := threading.Event()).set()
    rescore(writer, SEEDS, None, stop)
    assert set(scores(writer).values()) == {UNRANKED}
    rescore(writer, SEEDS, None, threading.Event())
    assert scores(writer)[key(1)] < 1 < scores(writer)[key(2)] < 2


def test_scores_that_have_not_moved_are_not_written_again(writer):
    urls = [url(1, capture_id="c"), url(2)]
    writer.commit({FRONTIER: FRONTIER.rows(urls), LINKS: LINKS.rows([link("c", 2)])})
    rescore(writer, SEEDS, None, threading.Event())
    before = writer.manifest.of(FRONTIER.name)
    rescore(writer, SEEDS, None, threading.Event())
    assert writer.manifest.of(FRONTIER.name) == before
