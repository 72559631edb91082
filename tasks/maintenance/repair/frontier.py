"""Rebuild the links and the frontier from the fetch log and the archive."""

from collections import Counter

from nightcrawl.storage.sql import load, registered
from nightcrawl.storage.tables.crawl import FRONTIER, LINKS
from nightcrawl.tasks.entry import BASE_SCORE
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.maintenance.repair.draft import Draft
from nightcrawl.tasks.maintenance.repair.responses import reading
from nightcrawl.tasks.web.urls.normalize import identity
from nightcrawl.tasks.web.urls.probes import is_probe

_UNLINKED = """SELECT c.*, f.with_requisites FROM captures c LEFT JOIN stored.frontier f USING (key)
    ANTI JOIN stored.links USING (fetch_id) WHERE c.outcome = 'ok'"""


def mend_frontier(draft: Draft, settings: FetchSettings) -> Counter[str]:
    counts = Counter[str]()
    if LINKS.name in draft.lost:
        counts["rebuilt:links"] = _read_links(draft, settings)
    if FRONTIER.name in draft.lost:
        draft.con.execute(f"SET VARIABLE base_score = {BASE_SCORE}::DOUBLE")
        draft.con.create_function("is_probe", is_probe, ["VARCHAR"], "BOOLEAN")
        draft.con.execute(load(__file__, "reached"))
        counts["rebuilt:frontier"] = draft.put(FRONTIER, load(__file__, "frontier"))
    counts["to_fetch_again"] = draft.put(FRONTIER, load(__file__, "refetch"))
    return counts


def _read_links(draft: Draft, settings: FetchSettings) -> int:
    """Parse links from the archive, but leave out links to pages that were purged."""
    draft.con.execute("CREATE TEMP TABLE relinked AS FROM stored.links LIMIT 0")
    for captures in draft.rows(_UNLINKED):
        links = LINKS.rows(
            link._asdict()
            | {"fetch_id": capture["fetch_id"], "source_key": capture["key"]}
            | {"target": link.url, "target_key": identity(link.url)}
            for capture in captures
            for link in reading(draft.store.files, capture, settings).links
        )
        with registered(draft.con, found=links):
            draft.con.execute("INSERT INTO relinked FROM found")
    known = "target_key IN (SELECT key FROM stored.frontier UNION ALL SELECT key FROM answers)"
    if FRONTIER.name in draft.lost:
        known += " OR md5(target_key) NOT IN (SELECT page_id FROM stored.erased)"
    return draft.put(LINKS, f"FROM relinked WHERE {known}")
