"""The seeds that a store remembers, and the scopes that a run takes from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.tables.table import INT, TEXT, TEXTS, Table
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.seeds.seed_urls import SeedUrls
from nightcrawl.tasks.frontier.seeds.site import Site
from nightcrawl.tasks.web.urls.normalize import host_of, identity

OPTIONS = ("scope", "include", "exclude", "max_depth", "requisites", "render")
_ROWS_AT_ONCE = 50_000
_SITES = Table("sites", {"site": INT, "tags": TEXTS})


class SeedSettings(Protocol):
    """The sites of `FrontierSettings`. Its general value for each of `OPTIONS` is read by name."""

    @property
    def site(self) -> tuple[Site, ...]: ...

    @property
    def exclude(self) -> tuple[str, ...]: ...

    def sites_at(self, host: str) -> list[Site]: ...

    def site_of(self, url: str) -> Site | None: ...


def choose_scopes(
    con: DuckDBPyConnection,
    settings: SeedSettings,
    urls: Sequence[str],
    given: Mapping[str, Any],
    now: datetime,
    *,
    remember: bool,
) -> tuple[Iterator[Scope], pa.Table]:
    """The scopes of a run, and the rows of `seeds` to store.

    With `urls`, the scopes are theirs alone; without, those of every active seed. `given` holds the
    run's own options, which win over remembered ones, then a site's, then the general settings.
    """
    sites, asked = _Sites(settings), SeedUrls(urls)
    listed = {identity(seed): (seed, site) for site in settings.site for seed in site.seeds}
    tables = {
        "remembered": _keyed(con.sql("FROM stored.seeds").to_arrow_table()),
        "listed": _keyed(_urls(seed for seed, _ in listed.values())).append_column(
            "tags", pa.array([site.tags for _, site in listed.values()], TEXTS)
        ),
        "asked": _keyed(pa.table({"url": asked.array, "site": sites.numbers(asked)})),
        "sites": _SITES.rows({"site": n, "tags": s.tags} for n, s in enumerate(settings.site)),
        "named": _urls(sites.named),
        "options": SEEDS.rows([given]).select(OPTIONS),
    }
    rows = query(con, load(__file__, "choose"), tables, now=now, remember=remember)
    changed = SEEDS.conform(_where(rows, "changed"))
    # Seeds that this run names do not keep their remembered options.
    options = {name: given.get(name) for name in OPTIONS if urls or name in given}
    return _scopes(_where(rows, "chosen"), options, sites), changed


class _Sites:
    """`site_of` for many URLs, by the site's number."""

    def __init__(self, settings: SeedSettings) -> None:
        self.settings, sites = settings, list(enumerate(settings.site))
        self.named = {seed: number for number, site in reversed(sites) for seed in site.seeds}
        self._numbers = {id(site): number for number, site in sites}

    def numbers(self, urls: Sequence[str]) -> pa.Array:
        return pa.array(map(self.number, urls), INT) if self.named else pa.nulls(len(urls), INT)

    def number(self, url: str) -> int | None:
        if not self.named or url in self.named:
            return self.named.get(url)
        sites = self.settings.sites_at(host_of(url))
        return self._numbers[id(sites[0])] if sites else None


def _urls(urls: Iterable[str]) -> pa.Table:
    return pa.table({"url": pa.array(urls, TEXT)})


def _keyed(rows: pa.Table) -> pa.Table:
    keys = pa.chunked_array([_keys(some["url"]) for some in rows.to_batches(_ROWS_AT_ONCE)], TEXT)
    return rows.append_column("key", keys).append_column("place", pa.array(np.arange(len(keys))))


def _keys(urls: pa.Array) -> pa.Array:
    """Usually each URL is its own key, and then they share their memory."""
    texts = urls.to_pylist()
    return urls if (keys := list(map(identity, texts))) == texts else pa.array(keys, TEXT)


def _where(rows: pa.Table, flag: str) -> pa.Table:
    """Usually that is all of them, which need no copy."""
    return rows if pc.all(rows[flag], skip_nulls=False).as_py() else rows.filter(rows[flag])


def _scopes(rows: pa.Table, given: Mapping[str, Any], sites: _Sites) -> Iterator[Scope]:
    """The options are worked out once for all the seeds that share them."""
    shared: dict[tuple[int, int | None], tuple[Any, ...]] = {}
    batches = rows.to_batches(_ROWS_AT_ONCE)[::-1]
    del rows  # so that each batch is freed once it is read
    while batches:
        chosen = batches.pop()
        pairs = zip(chosen["url"].to_pylist(), chosen["options"].to_pylist(), strict=True)
        for n, (url, options) in enumerate(pairs):
            number = sites.number(url)
            if (options, number) not in shared:
                row = chosen.slice(n, 1).to_pylist()[0] | dict(given)
                site = None if number is None else sites.settings.site[number]
                shared[options, number] = _scope(row, site, sites.settings)[1:]
            yield Scope(url, *shared[options, number])


def _scope(row: Mapping[str, Any], site: Site | None, settings: SeedSettings) -> Scope:
    def option(name: str) -> Any:
        choices = row[name], site and getattr(site, name), getattr(settings, name)
        return next((choice for choice in choices if choice is not None), None)

    # Exclusions add up: the seed's, the site's and the general ones all apply.
    exclude = {*(row["exclude"] or ()), *(site.exclude if site else ()), *settings.exclude}
    return Scope(
        row["url"],
        option("scope"),
        tuple(option("include")),
        tuple(sorted(exclude)),
        option("max_depth"),
        option("requisites"),
        option("render"),
        site,
    )
