"""`why` for a URL that is not in the frontier, by the rules that a crawl would apply."""

import shlex
from datetime import datetime

from duckdb import DuckDBPyConnection

from nightcrawl.explore.output.terminal import counted
from nightcrawl.explore.queries import Row, first
from nightcrawl.explore.why_known import Findings, host_wait
from nightcrawl.flows.settings.sources import load_settings
from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.frontier.merge import follow_moved_starts
from nightcrawl.tasks.frontier.rules import Rules
from nightcrawl.tasks.frontier.seeds.remembered import choose_scopes
from nightcrawl.tasks.web.robots.robots_txt import Robots
from nightcrawl.tasks.web.session import actions
from nightcrawl.tasks.web.urls.normalize import host_of, identity, origin_of

_HOST = """
SELECT (SELECT count(*) FROM stored.pages WHERE host = $host) AS pages
FROM stored.hosts WHERE host = $host"""
_TOO_MANY_LINKS = """
SELECT url, detail, count(*) OVER () AS pages FROM stored.frontier
WHERE reason = 'too_many_links' ORDER BY host <> $host, url LIMIT 1"""


def of_unknown(
    con: DuckDBPyConnection,
    url: str,
    now: datetime,
    config: str | None,
    linkers: list[Row],
    attempts: list[Row],
) -> Findings:
    if attempts:
        yield "state", "not in the frontier: it is requested only on behalf of other URLs"
        return
    if not linkers and (truncated := first(con, _TOO_MANY_LINKS, host=host_of(url))):
        yield "state", "unknown: no link to it was read, but some links were left unread"
        pages = counted(truncated["pages"], "page")
        yield "may be on", f"{pages} with too many links, such as {truncated['url']}"
        yield "reason", f"too_many_links: {truncated['detail']}"
    elif not linkers:
        yield "state", "unknown: no crawled page, sitemap or feed names it"
    elif linkers[0]["all_nofollow"]:
        yield "state", "not in the frontier: every link to it says nofollow"
    else:
        yield "state", "not in the frontier: it is linked to, but the link was not followed"
    name = host_of(url)
    host = first(con, _HOST, host=name)
    known = f"has {counted(host['pages'], 'page')} in the store" if host else "was never contacted"
    yield "host", f"{name} {known}"
    yield from host_wait(con, name, now)
    yield from _scope(con, url, now, config)
    robots = first(con, "FROM stored.robots WHERE origin = $origin", origin=origin_of(url))
    if robots and (rule := Robots(robots["body"]).refusal(url)):
        yield "robots", f"{robots['origin']}/robots.txt says {rule}"
    else:
        yield "to add it", f"nightcrawl crawl {shlex.quote(url)}"


def _scope(con: DuckDBPyConnection, url: str, now: datetime, config: str | None) -> Findings:
    settings = load_settings({}, config)
    scopes, _ = choose_scopes(con, settings, (), {}, now, remember=False)
    rules = follow_moved_starts(con, Rules(settings, scopes, today=now.date()))
    any_scope_seed = rules.scopes.first_of_kind("any")
    scope, refusal = rules.judge(url, identity(url), Role.PAGE, 0, any_scope_seed, None)
    if scope and not (refusal and refusal.reason == "out_of_scope"):
        yield "scope", f"it is within the {scope.kind} scope of {scope.seed}"
    if not refusal and scope and scope.site and scope.site.is_private:
        refusal = actions.refusal(url, None, scope.include)
    if refusal:
        yield "reason", f"{refusal.reason}: {refusal.detail}"
