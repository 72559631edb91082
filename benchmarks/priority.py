"""How much of a site's final PageRank a crawl holds when it stops at a fifth of the pages.

    python -m benchmarks.priority [FOLDER...]

By default the sites are those of Debian's python3.11-doc, postgresql-doc-15 and debian-handbook.
"""

import multiprocessing
import sys
import tempfile
from collections import defaultdict, deque
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np

import nightcrawl
from benchmarks.timing import crawl

SITES = ("python3.11/html", "postgresql-doc-15/html", "debian-handbook/html/en-US")
# In the order in which each page gives them, as a breadth-first crawler would meet them.
_EDGES = """
    SELECT source, target FROM (SELECT *, row_number() OVER () AS n FROM stored.links) l
    JOIN (SELECT url AS source, capture_id AS fetch_id FROM stored.frontier) USING (fetch_id)
    SEMI JOIN pages ON pages.url = target
    WHERE source <> target ORDER BY n
"""


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def pagerank(pages: list[str], edges: list[tuple[str, str]]) -> dict[str, float]:
    """The textbook's, with even jumps: not the crawler's own, which favours seeds."""
    number = {url: n for n, url in enumerate(pages)}
    source, target = np.array([(number[a], number[b]) for a, b in edges]).T
    rank, degree = np.full(len(pages), 1 / len(pages)), np.bincount(source)[source]
    for _ in range(100):
        rank = 0.85 * np.bincount(target, rank[source] / degree, len(pages))
        rank += (1 - rank.sum()) / len(pages)
    return dict(zip(pages, rank, strict=True))


def breadth_first(seed: str, edges: list[tuple[str, str]]) -> list[str]:
    targets = defaultdict(list)
    for source, target in edges:
        targets[source].append(target)
    seen, waiting = {seed: None}, deque([seed])
    while waiting:
        new = [url for url in targets[waiting.popleft()] if url not in seen]
        seen |= dict.fromkeys(new)
        waiting += new
    return list(seen)


def measure(folder: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=folder))
    serving = multiprocessing.get_context("fork").Process(target=server.serve_forever, daemon=True)
    serving.start()
    seed = f"http://127.0.0.1:{server.server_port}/index.html"
    flags = "--delay", 0, "--include", r"\.html$"
    with tempfile.TemporaryDirectory() as whole, tempfile.TemporaryDirectory() as part:
        crawl(Path(whole), [seed], *flags)
        con = nightcrawl.connect(whole)
        pages = [url for (url,) in con.sql("SELECT url FROM pages").fetchall()]
        edges, budget = con.sql(_EDGES).fetchall(), len(pages) // 5
        crawl(Path(part), [seed], *flags, "--max-pages", budget)
        ours = [url for (url,) in nightcrawl.connect(part).sql("SELECT url FROM pages").fetchall()]
    serving.kill()
    rank = pagerank(pages, edges)
    orders = ours, breadth_first(seed, edges), sorted(pages, key=rank.__getitem__, reverse=True)
    held = [sum(rank[url] for url in order[:budget]) for order in orders]
    print(
        f"{folder}: {budget} of {len(pages)} pages hold {held[0]:.1%} "
        f"(breadth-first {held[1]:.1%}, the best possible {held[2]:.1%})"
    )


if __name__ == "__main__":
    for site in sys.argv[1:] or (Path("/usr/share/doc", name) for name in SITES):
        measure(Path(site))
