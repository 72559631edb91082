"""The settings as keyword arguments, for editors and type checkers. See docs/settings.md."""

import os
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import Any, Literal, TypedDict

Place = str | os.PathLike[str]
Texts = str | Sequence[str]
Time = float | str | timedelta  # seconds, or such as "90s" and "2h"
When = str | date  # a day, a time, or a `run_id`; without a zone, in UTC
Size = int | str  # bytes, or such as "10MiB"
Tables = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Options(TypedDict, total=False):
    scope: Literal["prefix", "host", "domain", "any"]
    include: Texts
    exclude: Texts
    blocklist: Texts
    max_depth: int | None
    max_pages: int | None
    max_pages_per_host: int | None
    max_time: Time | None
    requisites: bool
    render: Literal["never", "auto", "always"]
    archive_types: Texts
    max_url_length: int
    trap_patience: int
    discovery_share: float
    schedule_gap: Time
    traffic: Place | None
    site: Tables

    timeout: float | str
    dns_timeout: float | str
    contact: str | None
    allow_private: bool
    proxy: str | None
    ca_bundle: Place | None
    signing_key: Place | None
    signature_agent: str | None
    signature_form: Literal["string", "dictionary"]
    max_html_size: Size
    max_other_size: Size
    delay: float | str
    purpose: Literal["general", "ai"]
    sitemaps: bool
    attempts: int
    connections: int
    max_per_address: int
    max_redirects: int
    max_links: int
    max_robots_size: Size
    max_sitemap_size: Size

    extract: bool
    extract_timeout: Time
    ignore_text: Texts
    markdown_links: bool
    prefer: Texts
    deduplicate: bool
    duplicate_similarity: float

    policy: Literal["uniform", "lambda", "bandit"]
    min_revisit: Time
    max_revisit: Time
    freshness_target: float
    outage_grace: Time

    watch: Tables
    rule: Tables
    browse_url: str | None
    notify: Texts
    kafka: Mapping[str, Any] | None

    timezone: str
    nightly_cron: str
    nightly_max_time: Time
    maintenance_cron: str
    monitor_interval: Time
    failed_run_share: float

    dask: str | None
    shard: str | None
    shard_mode: Literal["firewall", "crossover", "exchange"]
    shard_batches: Place | None
    shard_wait: float | str
    workers: int | None
    max_memory: Size
    retention: Time | None
    reader_grace: Time


def as_list(texts: Texts | None) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts or ())


def as_text(place: Place | None) -> str | None:
    return None if place is None else os.fspath(place)
