"""PageRank over the stored links, with jumps weighted by seeds and by the user's own traffic.

During a crawl, each page passes its score along its links once, as in OPIC. That is only an
estimate, which this module corrects when the graph has grown.
"""

import threading
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pyarrow as pa

from nightcrawl.storage.row_groups import gather
from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.table import REAL, TEXT, Table
from nightcrawl.storage.writer import ROWS_A_FILE, Writer
from nightcrawl.tasks.entry import BASE_SCORE, DAMPING
from nightcrawl.tasks.frontier.importance.link_graph import LinkGraph
from nightcrawl.tasks.frontier.importance.traffic import read_traffic

_ROUNDS = 20
_LEAST_CHANGE = 0.05  # of a score, to be worth a write
_VISITS = Table("visits", {"key": TEXT, "traffic": REAL})
# All traffic together weighs as much as the uniform random jumps.
_JUMPS = f"""
    SELECT {BASE_SCORE} * (1 + coalesce(traffic / (SELECT nullif(avg(traffic), 0) FROM nodes), 0))
        + weight
    FROM nodes ORDER BY id
"""


def rescore(writer: Writer, seeds: pa.Table, traffic: Path | None, stop: threading.Event) -> None:
    """`seeds` has the `weight` of each seed's `key`. Gives up, changing nothing, on `stop`."""
    read = read_traffic(traffic) if traffic else {}
    visits = _VISITS.rows({"key": key, "traffic": count} for key, count in read.items())
    con = writer.con
    with writer.interruptible(stop), TemporaryFile() as edges:
        with registered(con, seeds=seeds, visits=visits):
            con.execute(load(__file__, "nodes"))
        if size := len(con.table("nodes")):
            graph = LinkGraph(writer, size, edges)
            files = gather(_rescored(writer, graph, _ranks(graph)), ROWS_A_FILE)
            writer.commit(add=[writer.write(FRONTIER, rows, may_replace=True) for rows in files])
    con.execute("DROP TABLE IF EXISTS nodes")


def _ranks(graph: LinkGraph) -> np.ndarray:
    """By the power method. Pages without links pass their rank to all, as the jumps do."""
    jumps = graph.column(_JUMPS, np.float64)
    jumps /= jumps.sum()
    ranks, shares = graph.vector(np.float64), graph.vector(np.float64)
    ranks[:] = 1
    has_links = graph.out_degrees > 0
    for _ in range(_ROUNDS):
        passed = DAMPING * ranks.sum(where=has_links)
        np.divide(ranks, graph.out_degrees, out=shares, where=has_links)
        shares *= DAMPING
        np.multiply(jumps, graph.size - passed, out=ranks)
        for sources, targets in graph.edges():
            np.add.at(ranks, targets, shares[sources])
    return ranks


def _rescored(writer: Writer, graph: LinkGraph, ranks: np.ndarray) -> Iterator[pa.Table]:
    """The frontier's rows whose score has moved enough to be worth a write."""
    frontier = writer.con.sql("SELECT *, hash(key) AS node FROM stored.frontier")
    for batch in frontier.to_arrow_reader(ROWS_A_FILE):
        ids = graph.ids_of(batch["node"])
        old, new = np.asarray(batch["score"]), ranks[ids]
        rows = pa.table(batch).drop(["node", "score"]).append_column("score", [new])
        yield rows.filter((ids >= 0) & (abs(new - old) > _LEAST_CHANGE * old))
