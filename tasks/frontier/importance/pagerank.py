"""PageRank over the stored links, with jumps weighted by seeds and by the user's own traffic.

While a crawl goes on, scores are estimated as pages pass them along their links. That estimate is
made once for each page, so this corrects it when the graph has grown.
"""

import threading
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa

from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.tables.table import REAL, TEXT, Table
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.entry import BASE_SCORE, DAMPING
from nightcrawl.tasks.frontier.importance.traffic import read_traffic

_ROUNDS = 20
_BOOSTS = Table("boosts", {"key": TEXT, "weight": REAL, "traffic": REAL})


def rescore(
    writer: Writer, seeds: Mapping[str, float], traffic: Path | None, stop: threading.Event
) -> None:
    """`seeds` gives the weight of each seed's key. Gives up, changing nothing, on `stop`."""
    visits = read_traffic(traffic) if traffic else {}
    boosts = _BOOSTS.rows(
        {"key": key, "weight": seeds.get(key, 0), "traffic": visits.get(key, 0)}
        for key in seeds.keys() | visits.keys()
    )
    con = writer.con
    with writer.interruptible(stop), registered(con, boosts=boosts):
        con.execute(load(__file__, "graph"))
        for _ in range(_ROUNDS):
            if stop.is_set():
                return
            con.execute(load(__file__, "rank_round"), {"base": BASE_SCORE, "damping": DAMPING})
        batches = con.sql(load(__file__, "rescored")).to_arrow_reader(FRONTIER.group_rows)
        parts = [writer.write(FRONTIER, pa.table(batch), may_replace=True) for batch in batches]
        writer.commit(add=parts)
    con.execute(
        "DROP TABLE IF EXISTS nodes; DROP TABLE IF EXISTS edges; DROP TABLE IF EXISTS ranks"
    )
