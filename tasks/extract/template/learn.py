"""Learn a site's furniture from a sample of its pages as they are now.

The sample is chosen by a hash of the URL, so the outcome does not depend on the order of the crawl.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import TEMPLATES
from nightcrawl.tasks.extract.template.blocks import REWORDED, place_of
from nightcrawl.tasks.web.urls import origin_of

Templates = dict[str, tuple[int, ...]]  # the furniture of each origin

_SAMPLE = 64
_MIN_PAGES = 5
_MIN_SHARE = 0.7  # of a site's pages
_ODD_SHARE = 0.05  # of the pages with a place, plus one, that may say something else there
_MIN_REWORDED = 3  # pages, for a new wording to be taken for the old one's successor
_MAX_RETIRED = 16
_STORED = "SELECT origin, furniture FROM stored.templates SEMI JOIN origins USING (origin)"


class _Sighting(NamedTuple):
    at: datetime
    reworded: bool


def templates_of(con: DuckDBPyConnection, keys: Iterable[str]) -> Templates:
    rows = query(con, _STORED, _origins(keys)).to_pylist()
    return {row["origin"]: tuple(row["furniture"]) for row in rows}


def learn(con: DuckDBPyConnection, pages: pa.Table) -> pa.Table:
    """Rows of `templates` for the sites whose furniture is another once `pages` are committed."""
    keys = pages.filter(pages["blocks"].is_valid())["key"].to_pylist()
    if not keys:
        return TEMPLATES.rows([])
    before, tables = templates_of(con, keys), _origins(keys) | {"fresh": pages}
    sample = query(con, load(__file__, "sample"), tables, size=_SAMPLE).to_pylist()
    found = {
        origin: furniture(list(own), before.get(origin, ()))
        for origin, own in groupby(sample, itemgetter("origin"))
    }
    return TEMPLATES.rows(
        {"origin": origin, "furniture": blocks, "applied": False}
        for origin, blocks in found.items()
        if blocks != before.get(origin, ())
    )


def furniture(pages: list[dict[str, Any]], before: Sequence[int]) -> tuple[int, ...]:
    """A wording that the site has dropped stays for a while, for the captures that have it."""
    current = sorted(_repeated(pages, before))
    places = set(map(place_of, current))
    seen = {block & ~REWORDED for page in pages for block in page["blocks"]}
    retired = [block for block in before if block not in seen and place_of(block) in places]
    return (*current, *retired[:_MAX_RETIRED])


def _repeated(pages: list[dict[str, Any]], before: Sequence[int]) -> Iterator[int]:
    """What nearly every page says at a place. A place with several wordings holds a value."""
    places = defaultdict[int, dict[int, list[_Sighting]]](dict)
    for page in pages:
        for block in set(page["blocks"]):
            sighting = _Sighting(page["fetched_at"], bool(block & REWORDED))
            places[place_of(block)].setdefault(block & ~REWORDED, []).append(sighting)
    for wordings in places.values():
        commonest = max(wordings, key=lambda block: (len(wordings[block]), block))
        usual = wordings[commonest]
        alike = [
            block
            for block, seen in wordings.items()
            if block == commonest
            or _replaces(seen, usual)
            or (block in before and _replaces(usual, seen))
        ]
        count, total = sum(len(wordings[b]) for b in alike), sum(map(len, wordings.values()))
        common = count >= max(_MIN_PAGES, _MIN_SHARE * len(pages))
        if common and total - count <= 1 + _ODD_SHARE * total:
            yield from alike


def _replaces(new: list[_Sighting], old: list[_Sighting]) -> bool:
    """Whether the site has reworded it: no page has kept the old words since the new appeared."""
    reworded = [seen.at for seen in new if seen.reworded]
    return len(reworded) >= _MIN_REWORDED and min(reworded) > max(seen.at for seen in old)


def _origins(keys: Iterable[str]) -> dict[str, pa.Table]:
    return {"origins": pa.table({"origin": pa.array(set(map(origin_of, keys)), TEXT)})}
