"""What a run starts from: the run that it resumes, its rules, and the context of its leases."""

import os
from base64 import urlsafe_b64encode
from collections.abc import Collection
from datetime import datetime
from typing import Any

import pyarrow as pa

from nightcrawl.flows.run.request import Request
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.manifest import Part
from nightcrawl.storage.memory import MB
from nightcrawl.storage.sql import load, query
from nightcrawl.storage.tables.crawl import SEEDS
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.remembered import choose_scopes
from nightcrawl.tasks.frontier.seeds.seed_urls import SeedUrls
from nightcrawl.tasks.web.render.install import find_chromium
from nightcrawl.tasks.web.session.cookie_file import read_cookies


def run_to_resume(writer: Writer, request: Request, active: Collection[str]) -> dict[str, Any]:
    """The row of `runs` of an equal request that was cut short not long ago, or else nothing."""
    # Tomorrow's run must get a budget of its own.
    since = request.clock.now() - request.settings.schedule_gap / 2
    values: dict[str, Any] = {"run_id": request.id, "signature": request.signature, "since": since}
    values["flow_run_id"] = request.flow_run_id
    found = query(writer.con, load(__file__, "interrupted"), {}, **values).to_pylist()
    return next((row for row in found if row["run_id"] not in active), {})


def choose_rules(writer: Writer, request: Request, now: datetime) -> tuple[Rules, list[Part]]:
    """Which URLs the run may fetch, and the uncommitted file of the seeds to remember."""
    settings = request.settings
    if request.policy.follows_links:
        _check_room_for_seeds(writer, request)
    scopes, seeds = choose_scopes(
        writer.con, settings, request.seeds, request.options, now, remember=not request.once
    )
    remembers = seeds.num_rows and not request.policy.imports
    parts = [writer.write(SEEDS, seeds, may_replace=True)] if remembers else []
    del seeds
    rules = Rules(
        settings,
        scopes if request.policy.uses_seeds else [],
        pages=request.pages,
        context=repr((settings.allow_private, settings.purpose, settings.sitemaps)),
        shard=settings.own_shard,
        today=now.date(),
    )
    if not rules.scopes.given.num_rows and request.policy.fetches:
        raise InputError(
            f"There is nothing to crawl: {writer.store.location} has no active seeds. "
            "Give a URL, or add a [[site]] table to nightcrawl.toml."
        )
    return rules, parts


def _check_room_for_seeds(writer: Writer, request: Request) -> None:
    given = SeedUrls(request.seeds).array
    sql = "SELECT count(*) AS count, coalesce(sum(strlen(url)), 0)::BIGINT AS size FROM "
    source = "given" if len(given) else "stored.seeds WHERE state = 'active'"
    [seeds] = query(writer.con, sql + source, {"given": pa.table({"url": given})}).to_pylist()
    if not writer.memory.has_room_for_seeds(**seeds):
        whose = "This crawl" if len(given) else writer.store.location
        raise InputError(
            f"{whose} has {seeds['count']:,} seeds, with {seeds['size'] / MB:,.0f} MB of URLs. "
            + writer.memory.remedy_for_seeds(**seeds)
        )


def make_fetch_context(
    writer: Writer, request: Request, rules: Rules, started_at: datetime
) -> FetchContext:
    """Fails early on a bad cookie file, or if rendering is wanted and there is no browser."""
    settings, policy = request.settings, request.policy
    context = FetchContext(
        *(writer.store, settings, settings, rules, request.clock),
        refresh_before=started_at if request.refresh or request.kind == "adhoc" else None,
        memory=writer.memory,
        key=urlsafe_b64encode(os.urandom(32)),
        cookies={
            number: read_cookies(site.cookies, site.seeds)
            for number, site in enumerate(settings.site)
            if site.cookies and policy.fetches
        },
        watched=None if policy.uses_seeds else request.render,
    )
    if policy.fetches and context.renders and not settings.dask:
        find_chromium()
    return context
