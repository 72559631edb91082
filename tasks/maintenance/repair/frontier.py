"""Rebuild the links and the frontier from the fetch log and the archive."""

from collections import Counter

from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.crawl import FRONTIER, LINKS
from nightcrawl.tasks.entry import BASE_SCORE
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.maintenance.repair.responses import reparse
from nightcrawl.tasks.maintenance.repair.staged_writer import StagedWriter
from nightcrawl.tasks.web.urls.normalize import identity
from nightcrawl.tasks.web.urls.probes import is_probe

_UNLINKED = """SELECT c.*, f.with_requisites FROM captures c LEFT JOIN stored.frontier f USING (key)
    ANTI JOIN stored.links USING (fetch_id) WHERE c.outcome = 'ok'"""


def repair_frontier(staged: StagedWriter, settings: FetchSettings) -> Counter[str]:
    counts = Counter[str]()
    if LINKS.name in staged.lost:
        counts["rebuilt:links"] = _read_links(staged, settings)
    if FRONTIER.name in staged.lost:
        staged.con.execute(f"SET VARIABLE base_score = {BASE_SCORE}::DOUBLE")
        staged.con.create_function("is_probe", is_probe, ["VARCHAR"], "BOOLEAN")
        staged.con.execute(load(__file__, "reached"))
        counts["rebuilt:frontier"] = staged.put(FRONTIER, load(__file__, "frontier"))
    counts["to_fetch_again"] = staged.put(FRONTIER, load(__file__, "refetch"))
    return counts


def _read_links(staged: StagedWriter, settings: FetchSettings) -> int:
    """Parse links from the archive, but leave out links to pages that were purged."""
    staged.con.execute("CREATE TEMP TABLE relinked AS FROM stored.links LIMIT 0")
    for captures in staged.rows(_UNLINKED):
        links = LINKS.rows(
            link._asdict()
            | {"fetch_id": capture["fetch_id"], "source_key": capture["key"]}
            | {"target": link.url, "target_key": identity(link.url)}
            for capture in captures
            for link in reparse(staged.store.files, capture, settings).links
        )
        with registered(staged.con, found=links):
            staged.con.execute("INSERT INTO relinked FROM found")
    known = "target_key IN (SELECT key FROM stored.frontier UNION SELECT key FROM last_requests)"
    if FRONTIER.name in staged.lost:
        known += " OR md5(target_key) NOT IN (SELECT page_id FROM stored.erased)"
    return staged.put(LINKS, f"FROM relinked WHERE {known}")
