"""The parts of a lease around one host, given their answers by the test and on a fixed clock."""

import pyarrow as pa

from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FETCHES, ROBOTS
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import Discovery
from nightcrawl.tasks.fetch.host import Host, HostQueue
from nightcrawl.tasks.fetch.host_state import HostState
from nightcrawl.tasks.fetch.jobs import JobRunner
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.recorder import Recorder, Response
from nightcrawl.tasks.fetch.render.renderer import Renderer
from nightcrawl.tasks.fetch.request_filter import RequestFilter
from nightcrawl.tasks.fetch.robots_cache import RobotsCache
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.lease import Lease
from nightcrawl.tasks.revisit.settings import RevisitSettings
from nightcrawl.tasks.web.http.exchange import Exchange, Headers
from tests.tasks.frontier.in_memory import NOW, SITE, rules_for


def answer(url, status=200, body="", headers=()):
    data, head = body.encode(), b"HTTP/1.1 %d \r\n\r\n" % status
    headers = Headers(dict(headers).items())
    request = b"GET / HTTP/1.1\r\n\r\n"
    return Response(
        Exchange(url, request, head, data, data, status, headers, "text/html"), NOW, NOW
    )


class Scripted:
    def __init__(self, folder, rules=None, **settings):
        self.store = Store(folder)
        settings = FetchSettings(**{"sitemaps": False} | settings)
        rules = rules or rules_for(SITE)
        context = FetchContext(self.store, settings, RevisitSettings(), rules, Clock())
        self.lease = Lease(
            id="lease", run_id="run", domains={"site.test"}, hosts={}, ends_at=NOW, expires_at=NOW,
            address_slots=1,
        )  # fmt: skip
        state = HostState("site.test", "site.test")
        self.host = Host(state, 1, HostQueue(None), follows=True)
        hosts = {"site.test": self.host}
        known = pa.table({"hash": pa.array([], pa.uint64()), "redirects": pa.array([], pa.bool_())})
        jobs = JobRunner(lambda call: call(), hosts.get, set(), context.clock.now, NOW)
        sessions = Sessions(context, jobs)
        self.recorder = Recorder(context, self.lease, sessions)
        self.discovery = Discovery(context, hosts, known)
        shared = self.recorder, self.discovery, sessions
        self.robots_cache = RobotsCache(context, ROBOTS.rows([]), *shared, hosts.get)
        renderer = Renderer(context, jobs, sessions)
        self.filter = RequestFilter(context, *shared, renderer, self.robots_cache, hosts.get)

    def queue(self, *paths, **fields):
        for path in paths:
            self.host.queue.add(Entry(SITE + path, SITE + path, seed=SITE, **fields))

    def next(self, now=NOW):
        return self.filter.next_request(self.host, now, may_visit=True)

    def robots(self, *args, **fields):
        """Answer the request for robots.txt that must come next."""
        request = self.next()
        self.robots_cache.conclude(request, answer(request.url, *args, **fields))
        return request.url

    def results(self):
        """The rows recorded since the last time, by table."""
        found, links = self.discovery.hand_over()
        batch = self.recorder.hand_over(links, {"found": found}, {})
        scratch = self.lease.scratch(self.store)
        names = "found", "visits", "pending"
        tables = {name: scratch.get_table(f"{batch.name}-{name}") for name in names}
        logs = [self.store.read_part(part) for part in batch.parts if part.table == FETCHES.name]
        tables["fetches"] = logs[0] if logs else FETCHES.rows([])
        return {name: rows.to_pylist() for name, rows in tables.items()}
