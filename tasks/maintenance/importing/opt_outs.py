"""Which imported pages opt out of AI use by their site's robots.txt."""

import pyarrow as pa

from nightcrawl.storage.archive.warc import Place
from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import PAGES
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.maintenance.importing.captures import Row
from nightcrawl.tasks.web.http.replay import replay
from nightcrawl.tasks.web.robots.robots_txt import Robots
from nightcrawl.tasks.web.urls.normalize import origin_of

_LONGEST = 500 * 2**10  # RFC 9309 2.5
_LATEST = """
    FROM near.fetches SEMI JOIN wanted USING (key) WHERE outcome = 'ok' AND warc_file NOTNULL
    QUALIFY row_number() OVER (PARTITION BY key ORDER BY fetched_at DESC) = 1
"""


def ai_barred(writer: Writer, visits: list[Row]) -> set[str]:
    """The keys that the latest archived robots.txt bars, or that a crawl has found barred."""
    urls: dict[str, dict[str, str]] = {}
    for visit in visits:
        urls.setdefault(f"{origin_of(visit['key'])}/robots.txt", {})[visit["key"]] = visit["url"]
    pages = writer.look_up(PAGES, {visit["key"] for visit in visits}, "key, ai_barred")
    barred = set(pages.filter(pages["ai_barred"])["key"].to_pylist())
    wanted = pa.table({"key": pa.array(urls, TEXT)})
    found = writer.query(_LATEST, {"wanted": wanted}, near=KeyRanges.of_keys(wanted["key"]))
    for fetch in found.to_pylist():
        robots = Robots(replay(writer.store.files, Place.of(fetch)).body[:_LONGEST])
        barred.update(key for key, url in urls[fetch["key"]].items() if robots.ai_refusal(url))
    return barred
