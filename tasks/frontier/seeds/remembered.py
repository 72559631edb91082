"""The seeds that a store remembers, and the scopes that a run takes from them."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Protocol

import pyarrow as pa
from duckdb import DuckDBPyConnection

from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.seeds.site import Site
from nightcrawl.tasks.web.urls import host_of, identity

OPTIONS = ("scope", "include", "exclude", "max_depth", "requisites")


class SeedSettings(Protocol):
    """The sites of `FrontierSettings`. Its general value for each of `OPTIONS` is read by name."""

    @property
    def site(self) -> tuple[Site, ...]: ...

    @property
    def exclude(self) -> tuple[str, ...]: ...

    def sites_at(self, host: str) -> list[Site]: ...


def choose_scopes(
    con: DuckDBPyConnection,
    settings: SeedSettings,
    urls: Sequence[str],
    given: Mapping[str, Any],
    now: datetime,
    *,
    remember: bool,
) -> tuple[list[Scope], pa.Table]:
    """The scopes of a run, and the rows of `seeds` to store.

    With `urls` it is theirs alone; without, that of every active seed. `given` holds the options
    that this run was started with, which win over a remembered one, then a site's, then a setting.
    """
    rows = con.sql("FROM stored.seeds").to_arrow_table().to_pylist()
    stored = {identity(row["url"]): row for row in rows}
    seeds = dict(stored)
    sites = {identity(seed): (seed, site) for site in settings.site for seed in site.seeds}
    for key, (seed, site) in sites.items():
        new = dict.fromkeys(SEEDS.columns) | {"url": seed, "source": "config", "added_at": now}
        row = stored.get(key, new)
        state = "paused" if row["state"] == "paused" else "active"
        seeds[key] = row | {"state": state, "tags": list(site.tags)}
    if urls:
        asked = {identity(url): url for url in reversed(urls)}
        chosen = [_asked_for(asked[key], seeds.get(key), given, settings, now) for key in asked]
        if remember:
            seeds |= {identity(row["url"]): row for row in chosen}
    else:
        chosen = [
            row | {name: given[name] for name in OPTIONS if name in given}
            for key, row in seeds.items()
            if row["state"] == "active" and (row["source"] != "config" or key in sites)
        ]
    changed = SEEDS.rows(row for key, row in seeds.items() if row != stored.get(key))
    return [_scope(row, settings) for row in chosen], changed


def site_of(settings: SeedSettings, url: str) -> Site | None:
    """The site that names a URL as its seed, or else the first on its host."""
    sites = settings.sites_at(host_of(url))
    return next((site for site in sites if url in site.seeds), sites[0] if sites else None)


def _asked_for(
    url: str,
    before: dict[str, Any] | None,
    given: Mapping[str, Any],
    settings: SeedSettings,
    now: datetime,
) -> dict[str, Any]:
    site = site_of(settings, url)
    row = before or {"url": url, "source": "command", "added_at": now}
    if not (site and url in site.seeds):
        row = row | {"source": "command"}
    state = "paused" if row.get("state") == "paused" else "active"
    options = {name: given.get(name) for name in OPTIONS}
    return row | options | {"state": state, "tags": list(site.tags) if site else []}


def _scope(row: Mapping[str, Any], settings: SeedSettings) -> Scope:
    site = site_of(settings, row["url"])

    def option(name: str) -> Any:
        choices = row[name], site and getattr(site, name), getattr(settings, name)
        return next((choice for choice in choices if choice is not None), None)

    # An exclusion holds wherever it was made.
    exclude = {*(row["exclude"] or ()), *(site.exclude if site else ()), *settings.exclude}
    return Scope(
        row["url"],
        option("scope"),
        tuple(option("include")),
        tuple(sorted(exclude)),
        option("max_depth"),
        option("requisites"),
        site,
    )
