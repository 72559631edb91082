"""After an upgrade, read again the pages that a watch last saw, so that reading better is no event.

What the site has changed since then still is one.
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
from nightcrawl.tasks.watches.passes.ledger import Ledger
from nightcrawl.tasks.watches.passes.walk import Walk
from nightcrawl.tasks.watches.settings import Watch

_TASKS = Path(__file__).parents[2]


@cache
def reader() -> str:
    """A digest of the code that reads values."""
    sources = [*sorted(_TASKS.glob("watches/parsing/*.py")), _TASKS / "web/selector.py"]
    libraries = repr([version(name) for name in ("price-parser", "selectolax")])
    return xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sources) + libraries.encode())


def read_again(
    watch: Watch,
    ledger: Ledger,
    parser: Parser,
    listings: Mapping[str, Capture],
    captures: Mapping[str, Capture],
    now: datetime,
) -> None:
    """`listings` are by the URL asked for, and the items' `captures` by their ids."""

    def read(url: str, layout: str | None) -> ListingPage | Failure:
        found = listings.get(url)
        return parser.read(found, read_listing, watch, layout) if found else Failure("", True)

    walk, recipe = Walk(watch, read), watch.recipe
    entries = dict(walk.entries)
    by_url = {entry.url or watch.starts[0]: code for code, entry in entries.items()}
    for item in [item for item in ledger.items.values() if item.recipe == recipe]:
        code = next((code for code in item.codes if code in entries), by_url.get(item.url))
        entry = entries.pop(code or "", None)
        for alias in item.codes:
            entries.pop(alias, None)
        if item.state == ItemState.LISTED and not (entry or item.misses or walk.failures):
            ledger.put(replace(item, state=ItemState.DROPPED))
        elif item.state == ItemState.LISTED:
            ledger.put(_reread(item, entry, captures.get(item.capture_id or ""), watch, parser))
    for code, entry in entries.items():
        url = entry.url or watch.starts[0]
        ledger.put(Item(watch.name, code, [code], url, recipe, quiet=True, first_seen_at=now))


def _reread(
    item: Item, entry: Entry | None, capture: Capture | None, watch: Watch, parser: Parser
) -> Item:
    read = parser.read(capture, read_item, watch) if capture else None
    detailed, sources = (None, {}) if read is None or isinstance(read, Failure) else read
    listed = entry.facts if entry else item.listed
    facts = dict(item.facts)
    # A value is corrected by the source that it was taken from.
    for before, now in (item.listed, listed), (item.detailed or {}, detailed):
        for name in (before | now) if now is not None else ():
            if item.facts.get(name) == before.get(name) and now is not None:
                facts[name] = now.get(name, "")
    facts = listed | (detailed or {}) | {name: value for name, value in facts.items() if value}
    if entry:
        item = replace(
            item, entry=entry.digest, codes=list(dict.fromkeys([*item.codes, entry.code]))
        )
    return replace(item, listed=listed, detailed=detailed, sources=sources, facts=facts)
