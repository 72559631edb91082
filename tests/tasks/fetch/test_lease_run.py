"""A lease is popped, worked against a real server and committed, all in this process."""

from itertools import pairwise

import pytest

from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.crawl import FRONTIER
from nightcrawl.storage.writer import Writer
from nightcrawl.tasks.clock import Clock
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.lease_run import run_lease
from nightcrawl.tasks.fetch.settings import FetchSettings
from nightcrawl.tasks.frontier.allocation import allocate
from nightcrawl.tasks.frontier.budget import Budget
from nightcrawl.tasks.frontier.commit import prepare
from nightcrawl.tasks.frontier.due import DueQuery
from nightcrawl.tasks.frontier.merge import admit
from nightcrawl.tasks.frontier.pop import write_leases
from nightcrawl.tasks.frontier.ready_hosts import Capacity, HostSelector
from nightcrawl.tasks.lease import STOP, Lease
from nightcrawl.tasks.revisit.settings import RevisitSettings
from tests.mockserver import CookieRedirect, Page, Redirect, Server, Stall
from tests.tasks.frontier.in_memory import DAY, SECOND, rules_for


@pytest.fixture
def writer(tmp_path):
    with Writer.open(Store(tmp_path)) as writer:
        yield writer


def pop(writer, *sites, delay=0, **settings):
    seeds, now = [site.url() for site in sites], Clock().now()
    rules = rules_for(*seeds, **settings)
    writer.commit(fresh={FRONTIER: next(admit(writer, rules, now)).fresh})
    due = DueQuery(rules, Budget(rules.settings, {}), now, False, 90 * DAY)
    ready = HostSelector(writer).select(due, now, Capacity(now, most_hosts=9)).ready

    def make(domains, hosts):
        times = {"ends_at": now + 20 * SECOND, "expires_at": now + 60 * SECOND}
        return Lease(id="a", run_id="run", domains=domains, hosts=hosts, address_slots=8, **times)

    allocations = allocate(writer.con, due, now, ready, most_urls=100)
    (lease,) = write_leases(writer, due, now, [allocations], make)
    fetching = FetchSettings(delay=delay, sitemaps=False)
    return FetchContext(writer.store, fetching, RevisitSettings(), rules, Clock()), lease


def run(writer, *sites, **settings):
    """The state of each URL after one lease."""
    context, lease = pop(writer, *sites, **settings)
    done = prepare(writer, lease.scratch(writer.store), run_lease(context, lease.id))
    writer.commit(done.rows, fresh=done.fresh, add=done.parts)
    rows = writer.con.sql("SELECT key, coalesce(reason, state) FROM stored.frontier").fetchall()
    return {key.removeprefix(sites[0].url("")): state for key, state in rows}


def linking(*paths):
    return Page("".join(f"<a href={path}>link</a>" for path in paths))


def test_links_are_followed_once_each_at_the_hosts_pace(writer, site):
    site.routes["/robots.txt"] = Page("User-agent: *\nDisallow: /no\n")
    site.routes |= {"/": linking("/a", "/no", "/b"), "/a": linking("/", "/b")}
    states = run(writer, site, delay=0.03)
    assert states == {"/": "fetched", "/a": "fetched", "/no": "robots", "/b": "not_found"}
    assert site.paths() == ["/robots.txt", "/", "/a", "/b"]
    assert min(b.started - a.started for a, b in pairwise(site.log)) >= 0.03


def test_redirects_and_links_stay_within_the_allowance(writer, site):
    site.routes |= {"/": Redirect("/home"), "/home": linking("/a", "/b", "/c"), "/a": Page()}
    states = run(writer, site, max_pages=3)
    assert site.paths() == ["/robots.txt", "/", "/home", "/a"]
    assert (states["/b"], states["/c"]) == ("queued", "queued")


def test_a_redirect_to_itself_is_a_loop_unless_it_sets_a_cookie(writer, site):
    site.routes |= {"/": linking("/loop", "/cookie"), "/loop": Redirect("/loop")}
    site.routes["/cookie"] = CookieRedirect()
    states = run(writer, site)
    assert (states["/loop"], states["/cookie"]) == ("too_many_redirects", "fetched")


def test_a_host_that_asks_for_an_hour_holds_up_neither_the_lease_nor_another(writer, site):
    site.routes |= {"/": linking("/a", "/b"), "/a": Page(status=429, headers={"Retry-After": 3600})}
    with Server("localhost") as other:
        other.routes["/"] = Page()
        states = run(writer, site, other)
    assert site.paths() == ["/robots.txt", "/", "/a"]
    assert (states["/b"], states[other.url()]) == ("queued", "fetched")


def test_a_stop_abandons_a_request_and_leaves_its_url_due(writer, site):
    def stop(_):
        Lease.model_construct(id="a").scratch(writer.store).put(STOP, True)
        return Stall()

    site.routes["/"] = stop
    assert run(writer, site) == {"/": "queued"}
    assert site.paths() == ["/robots.txt", "/"]


def test_a_task_that_runs_twice_requests_once(writer, site):
    context, lease = pop(writer, site)
    assert run_lease(context, lease.id) == run_lease(context, lease.id)
    assert site.paths() == ["/robots.txt", "/"]
