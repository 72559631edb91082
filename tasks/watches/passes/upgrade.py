"""After an upgrade, parse a watch's last captures again, so that the upgrade raises no events.

Changes on the site since those captures still raise events.
"""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from nightcrawl.tasks.watches.captures import Capture, Failure, Parser
from nightcrawl.tasks.watches.parsing.document import read_item
from nightcrawl.tasks.watches.parsing.listing import Entry, ListingPage, read_listing
from nightcrawl.tasks.watches.passes.item import Item, ItemState
from nightcrawl.tasks.watches.passes.listing_crawl import ListingCrawl
from nightcrawl.tasks.watches.passes.tracker import Tracker
from nightcrawl.tasks.watches.settings import Watch

_TASKS = Path(__file__).parents[2]


@cache
def parser_digest() -> str:
    """A digest of the code, words and libraries that parse values. It is stored as `reader`."""
    sources = sorted(one for one in _TASKS.glob("watches/parsing/*") if one.is_file())
    sources += _TASKS / "web/selector.py", _TASKS / "web/dom.py", _TASKS / "settings.py"
    libraries = repr([version(name) for name in ("price-parser", "turbohtml")])
    return xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sources) + libraries.encode())


def read_again(
    watch: Watch,
    tracker: Tracker,
    parser: Parser,
    listings: Mapping[str, Capture],
    captures: Mapping[str, Capture],
    now: datetime,
) -> None:
    """`listings` is keyed by requested URL, and `captures`, of item pages, by capture id."""

    def read(url: str, layout: str | None) -> ListingPage | Failure:
        found = listings.get(url)
        return parser.read(found, read_listing, watch, layout) if found else Failure("", True)

    crawl, recipe = ListingCrawl(watch, read), watch.digest
    entries = dict(crawl.entries)
    by_url = {entry.url or watch.starts[0]: code for code, entry in entries.items()}
    for item in [item for item in tracker.items.values() if item.recipe == recipe]:
        code = next((code for code in item.codes if code in entries), by_url.get(item.url))
        entry = entries.pop(code or "", None)
        for alias in item.codes:
            entries.pop(alias, None)
        if item.state == ItemState.LISTED and not (entry or item.misses or crawl.failures):
            tracker.put(replace(item, state=ItemState.DROPPED))
        elif item.state == ItemState.LISTED:
            tracker.correct(
                _reread(item, entry, captures.get(item.capture_id or ""), watch, parser)
            )
        elif item.state == ItemState.PENDING:
            # It is not new if the earlier code found nothing in an entry or page that it had.
            was_read = bool(item.capture_id or (item.entry and not watch.details))
            tracker.put(replace(item, quiet=item.quiet or was_read, capture_id=None, detailed=None))
        else:  # If it returns, nothing that the earlier code read is compared with.
            tracker.put(replace(item, capture_id=None, detailed=None))
    for code, entry in entries.items():
        url = entry.url or watch.starts[0]
        tracker.put(Item(watch.name, code, [code], url, recipe, quiet=True, first_seen_at=now))


def _reread(
    item: Item, entry: Entry | None, capture: Capture | None, watch: Watch, parser: Parser
) -> Item:
    read = parser.read(capture, read_item, watch) if capture else None
    detailed, sources = (None, {}) if read is None or isinstance(read, Failure) else read
    listed = entry.facts if entry else item.listed
    facts = dict(item.facts)
    # Correct each value from the source that it came from.
    for before, now in (item.listed, listed), (item.detailed or {}, detailed):
        if now is not None:
            taken = [name for name in before | now if item.facts.get(name) == before.get(name)]
            taken += now.keys() - item.listed.keys() - (item.detailed or {}).keys()
            facts |= {name: now.get(name, "") for name in taken}
    facts = listed | (detailed or {}) | {name: value for name, value in facts.items() if value}
    if entry:
        codes = list(dict.fromkeys([*item.codes, entry.code]))
        item = replace(item, entry=entry.digest, codes=codes)
    else:  # Its next entry has nothing to be compared with, and is taken without an event.
        item = replace(item, entry=None)
    return replace(item, listed=listed, detailed=detailed, sources=sources, facts=facts)
