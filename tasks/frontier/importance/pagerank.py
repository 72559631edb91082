"""PageRank over the stored links, with jumps weighted by seeds and by the user's own traffic.

During a crawl, each page passes its score along its links once, as in OPIC. That is only an
estimate, which this module corrects when the graph has grown.
"""

import threading
from pathlib import Path

import pyarrow as pa

from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.table import REAL, TEXT, Table
from nightcrawl.storage.writer import ROWS_A_FILE, Writer
from nightcrawl.tasks.entry import BASE_SCORE, DAMPING
from nightcrawl.tasks.frontier.importance.traffic import read_traffic

_ROUNDS = 20
_VISITS = Table("visits", {"key": TEXT, "traffic": REAL})


def rescore(writer: Writer, seeds: pa.Table, traffic: Path | None, stop: threading.Event) -> None:
    """`seeds` has the `weight` of each seed's `key`. Gives up, changing nothing, on `stop`."""
    read = read_traffic(traffic) if traffic else {}
    visits = _VISITS.rows({"key": key, "traffic": count} for key, count in read.items())
    con = writer.con
    with writer.interruptible(stop), registered(con, seeds=seeds, visits=visits):
        con.execute(load(__file__, "graph"))
        for _ in range(_ROUNDS):
            if stop.is_set():
                return
            con.execute(load(__file__, "rank_round"), {"base": BASE_SCORE, "damping": DAMPING})
        batches = con.sql(load(__file__, "rescored")).to_arrow_reader(ROWS_A_FILE)
        parts = [writer.write(FRONTIER, pa.table(batch), may_replace=True) for batch in batches]
        writer.commit(add=parts)
    con.execute(
        "DROP TABLE IF EXISTS nodes; DROP TABLE IF EXISTS edges; DROP TABLE IF EXISTS ranks"
    )
