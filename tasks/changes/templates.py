"""Learn a site's template, the blocks of boilerplate on most of its pages, from a sample.

The sample is chosen by a hash of the URL, so the outcome does not depend on the order of the crawl.
The template is learned again only when a batch has a page of the sample: rarely, on a large site.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.key_ranges import KeyRanges
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.table import TEXT
from nightcrawl.storage.tables.text import TEMPLATES
from nightcrawl.tasks.entry import key_hash
from nightcrawl.tasks.extract.batch_config import ExtractorConfigs
from nightcrawl.tasks.extract.digests.blocks import REWORDED, place_of
from nightcrawl.tasks.extract.settings import SiteSettings
from nightcrawl.tasks.web.urls.normalize import host_of, origin_of

_SAMPLE = 64
_MIN_PAGES = 5
_MIN_SHARE = 0.7  # of a site's pages
_ODD_SHARE = 0.05  # this share of pages, plus one, may have other words at a boilerplate place
_MIN_REWORDED = 3  # pages, for a new wording to be taken for the old one's successor
_MAX_RETIRED = 16
_STORED = "FROM stored.templates SEMI JOIN origins USING (origin)"


class _Occurrence(NamedTuple):
    at: datetime
    reworded: bool


def extractor_configs(
    con: DuckDBPyConnection, settings: SiteSettings, rows: pa.Table, learned: pa.Table | None = None
) -> ExtractorConfigs:
    """For `rows`, which have a key and a seed. `learned` are templates not yet committed."""
    stored = query(con, _STORED, _origins(rows["key"].to_pylist())).to_pylist()
    newest = [*stored, *(learned.to_pylist() if learned else ())]
    templates = {row["origin"]: tuple(row["furniture"]) for row in newest}
    return ExtractorConfigs.for_seeds(settings, rows["seed"].unique().to_pylist(), templates)


def learn_templates(reader: Reader, pages: pa.Table) -> pa.Table:
    """Rows of `templates` for the sites whose template changes once `pages` are committed."""
    if not (keys := pages["key"].to_pylist()):
        return TEMPLATES.rows([])
    before = {row["origin"]: row for row in query(reader.con, _STORED, _origins(keys)).to_pylist()}
    sampled = [
        key
        for key, has_blocks in zip(keys, pages["blocks"].is_valid().to_pylist(), strict=True)
        if ((cutoff := before.get(origin_of(key), {}).get("cutoff")) is None and has_blocks)
        or (cutoff is not None and key_hash(key) <= cutoff)
    ]
    if not sampled:
        return TEMPLATES.rows([])
    tables, near = (
        _origins(sampled) | {"fresh": pages},
        KeyRanges.of_hosts(set(map(host_of, sampled))),
    )
    sample = reader.query(load(__file__, "sample"), tables, near=near, size=_SAMPLE).to_pylist()
    rows = []
    for origin, own in groupby(sample, itemgetter("origin")):
        was = before.get(
            origin, {"origin": origin, "furniture": [], "applied": True, "cutoff": None}
        )
        if (now := _revised(was, list(own))) != was:
            rows.append(now)
    return TEMPLATES.rows(rows)


def _revised(template: dict[str, Any], sample: list[dict[str, Any]]) -> dict[str, Any]:
    blocks = list(boilerplate_of(sample, template["furniture"]))
    return template | {
        "furniture": blocks,
        "applied": template["applied"] and blocks == template["furniture"],
        "cutoff": max(page["hash"] for page in sample) if len(sample) == _SAMPLE else None,
    }


def boilerplate_of(pages: list[dict[str, Any]], before: Sequence[int]) -> tuple[int, ...]:
    """The template's blocks. An old wording is kept for a while, since old captures have it."""
    current = sorted(_repeated(pages, before))
    places = set(map(place_of, current))
    seen = {block & ~REWORDED for page in pages for block in page["blocks"]}
    retired = [block for block in before if block not in seen and place_of(block) in places]
    return (*current, *retired[:_MAX_RETIRED])


def _repeated(pages: list[dict[str, Any]], before: Sequence[int]) -> Iterator[int]:
    """The blocks that most pages have at one place. A place with several wordings is content."""
    places = defaultdict[int, dict[int, list[_Occurrence]]](dict)
    for page in pages:
        for block in set(page["blocks"]):
            occurrence = _Occurrence(page["fetched_at"], bool(block & REWORDED))
            places[place_of(block)].setdefault(block & ~REWORDED, []).append(occurrence)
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


def _replaces(new: list[_Occurrence], old: list[_Occurrence]) -> bool:
    """Whether the site has reworded it: no page has kept the old words since the new appeared."""
    reworded = [seen.at for seen in new if seen.reworded]
    return len(reworded) >= _MIN_REWORDED and min(reworded) > max(seen.at for seen in old)


def _origins(keys: Iterable[str]) -> dict[str, pa.Table]:
    return {"origins": pa.table({"origin": pa.array(set(map(origin_of, keys)), TEXT)})}
