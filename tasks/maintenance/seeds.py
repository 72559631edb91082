"""List the seeds of a store and its config file, and pause, resume or remove them."""

import difflib
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from nightcrawl.storage.delivery import deliver
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.own_files import PURGING
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.verify.parquet import reporting_damage
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.frontier.seeds.remembered import choose_scopes
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.maintenance.purge import finish_purge
from nightcrawl.tasks.web.urls.normalize import host_of, identity

Row = dict[str, Any]


@reporting_damage()
def list_seeds(store: Store, settings: FrontierSettings, now: datetime) -> list[Row]:
    """A seed that came from a [[site]] table which is no longer there is `unlisted`."""
    seeds, configured = _known(store, settings, now), _configured(settings)
    with store.connect(public=False) as con:
        pages = dict(con.sql("SELECT seed, count(*) FROM stored.pages GROUP BY seed").fetchall())
    for key, row in seeds.items():
        row["pages"] = pages.get(row["url"], 0)
        if key in configured:
            row["source"] = "config"
        elif row["source"] == "config":
            row["state"] = "unlisted"
    return sorted(seeds.values(), key=lambda row: row["url"])


@reporting_damage()
def set_state(
    store: Store,
    settings: FrontierSettings,
    names: Sequence[str],
    state: Literal["active", "paused", "removed"],
    now: datetime,
) -> list[str]:
    """Change every seed that is named, or none. Returns their URLs."""
    seeds, configured = _known(store, settings, now), _configured(settings)
    chosen = {key: seeds[key] for name in names for key in _named(name, seeds)}
    for key, row in chosen.items():
        if state == "removed" and key in configured:
            raise InputError(
                f"{row['url']} is the seed of a [[site]] table, so the next run would bring it "
                "back. Take it out of the config file, or use `nightcrawl seeds pause`."
            )
        if state == "active" and row["source"] == "config" and key not in configured:
            raise InputError(
                f"{row['url']} came from a [[site]] table that this config file does not have. "
                "Name the right file with --config, or add it with `nightcrawl crawl URL`."
            )
    deliver(store, {SEEDS: SEEDS.rows(row | {"state": state} for row in chosen.values())})
    if store.files.exists(PURGING) and (writer := Writer.try_open(store)):
        with writer:
            finish_purge(writer)
    return [row["url"] for row in chosen.values()]


def _known(store: Store, settings: FrontierSettings, now: datetime) -> dict[str, Row]:
    """By key, the seeds as the next run would find them."""
    with store.connect(public=False) as con:
        stored = con.sql("FROM stored.seeds").to_arrow_table()
        _, changed = choose_scopes(con, settings, (), {}, now, remember=False)
    rows = {identity(row["url"]): row for row in stored.to_pylist() + changed.to_pylist()}
    return {key: row for key, row in rows.items() if row["state"] != "removed"}


def _configured(settings: FrontierSettings) -> set[str]:
    return {identity(seed) for site in settings.site for seed in site.seeds}


def _named(name: str, seeds: dict[str, Row]) -> list[str]:
    """A bare host name stands for every seed on that host."""
    key = identity(parse_seed(name))
    if "/" not in name and ":" not in name:
        found = [other for other in seeds if host_of(other) == host_of(key)]
    else:
        found = [key] if key in seeds else []
    if found:
        return found
    nearest = difflib.get_close_matches(key, seeds, 1, cutoff=0.8)
    hint = f"Did you mean {seeds[nearest[0]]['url']}?" if nearest else ""
    raise InputError(f"{name} is not a seed. {hint or '`nightcrawl seeds list` shows them.'}")
