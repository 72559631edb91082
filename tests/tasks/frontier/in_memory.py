"""A store's frontier on a fixed clock, with no flow around it."""

from datetime import UTC, datetime, timedelta

from nightcrawl.storage.tables.crawl import FOUND, FRONTIER, HOSTS, PAGE_TOTALS
from nightcrawl.storage.tables.outage import OUTAGES
from nightcrawl.storage.tables.revisit import HOST_ESTIMATES
from nightcrawl.storage.tables.text import PENDING
from nightcrawl.tasks.entry import VISITS, Found, Role, to_rows
from nightcrawl.tasks.frontier.merge import merge
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.scope import Scope
from nightcrawl.tasks.frontier.settings import FrontierSettings
from nightcrawl.tasks.web.urls.normalize import domain_of, host_of
from tests.memory_store import memory_store, reader, upsert

NOW = datetime(2026, 3, 1, 2, tzinfo=UTC)
SECOND, DAY = timedelta(seconds=1), timedelta(days=1)
SITE = "http://site.test/"


def rules_for(*scopes, pages=(), shard=None, **settings):
    scopes = [Scope(scope) if isinstance(scope, str) else scope for scope in scopes]
    return Rules(FrontierSettings(**settings), scopes, pages=pages, shard=shard, today=NOW.date())


def found(url, **fields):
    host = host_of(url)
    usual = {"role": Role.PAGE, "seed": SITE, "depth": 1, "discovered_at": NOW}
    return Found(url, url, host, domain_of(host), **usual | {"discovered_from": SITE} | fields)


class Frontier:
    def __init__(self):
        self.con = memory_store(FRONTIER, HOSTS, HOST_ESTIMATES, OUTAGES, PAGE_TOTALS, PENDING)

    def merge(self, urls=(), visits=()):
        merged = merge(reader(self.con), to_rows(FOUND, list(urls)), to_rows(VISITS, list(visits)))
        for rows in (merged.fresh, merged.updated):
            upsert(self.con, FRONTIER, FRONTIER.conform(rows))
        return merged

    def __getitem__(self, key):
        rows = self.con.sql("FROM stored.frontier WHERE key = ?", params=[key]).to_arrow_table()
        (row,) = rows.to_pylist()
        return row
