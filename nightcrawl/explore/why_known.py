"""`why` for a known URL: its state, and what keeps it from being fetched or a document."""

import json
import re
import shlex
from collections.abc import Iterator
from datetime import datetime

from duckdb import DuckDBPyConnection

from nightcrawl.explore.output.terminal import counted, moment, relative
from nightcrawl.explore.queries import Row, first, named
from nightcrawl.storage.reader import Reader
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.text import TEXTS
from nightcrawl.tasks.changes.outages.wording import describe
from nightcrawl.tasks.changes.reextraction.retry import TRIES
from nightcrawl.tasks.dedup.reasons import REASONS
from nightcrawl.tasks.web.reasons import ACTIONS
from nightcrawl.tasks.web.urls.normalize import origin_of

Findings = Iterator[tuple[str, str]]

_STATES = {
    "queued": "waiting for its turn",
    "fetched": "its last visit went well",
    "redirect": "it leads to another URL",
    "retry": "its last visit failed, and will be tried again",
    "failed": "its last visit failed",
    "gone": "it answered 410, or 404 on two visits running",
    "skipped": "it was turned down",
}
_PROBLEMS = {reason: meaning for reason, (meaning, _) in REASONS.items()} | {
    "withheld": "says noarchive, so its body was not kept",
    "no_handler": "is of a type that no content handler reads",
}
_HOST_WAITS = {
    "host_parked": "is parked after failing again and again",
    "rate_limited": "has asked for fewer requests",
}
_CHANGES = "SELECT count(*) AS changes FROM stored.changes WHERE key = $key AND kind = 'changed'"
_FAILURE = """
SELECT failure, tries FROM stored.extract_failures
WHERE key = $key AND failure NOTNULL AND (fetch_id = $capture_id OR fetched_at >= $visited_at)
ORDER BY fetched_at DESC"""
_PENDING = "SELECT count(*) AS captures FROM stored.pending WHERE key = $key"
_HELD = "FROM stored.held WHERE key = $key AND state IN ('held', 'postponed') LIMIT 1"
_OUTAGE = "FROM stored.outages WHERE origin = $origin AND state <> 'over'"


def of_known(store: Store, reader: Reader, entry: Row, page: Row, now: datetime) -> Findings:
    """`page` is its row of the gate, or an empty one."""
    con, state = reader.con, entry["state"]
    role = "" if entry["role"] == "page" else f" (a {entry['role']})"
    is_incomplete = state == "fetched" and entry["reason"] == "render"
    meaning = "it was answered, but not rendered in full" if is_incomplete else _STATES[state]
    yield "state", f"{state}{role}: {meaning}"
    if entry["reason"]:
        yield "reason", f"{entry['reason']}: {entry['detail']}"
    if state == "redirect":
        yield "leads to", entry["redirects_to"]
    held = first(con, _HELD, key=entry["key"])
    if outage := first(con, _OUTAGE, origin=held.get("origin") or origin_of(entry["key"])):
        yield "outage", f"{outage['origin']}: {describe(outage)}"
    if held.get("state") == "postponed":
        yield "set aside", "its latest answer, which looks like an error page; see outage_grace"
    elif held:
        yield "set aside", "its latest answer, until the rest of the site shows it to be real"
    if entry["role"] == "page":
        yield from _content(reader, entry, dict(page), held=bool(held))
    if outage.get("state") == "collapsed":
        yield "next visit", "when the site is back; each crawl tries a few of its pages"
    elif entry["reason"] == "junk" or (entry["reason"] == "trap" and not entry["rules"]):
        yield "next visit", "as a sample of its pattern; an `include` that matches it overrides"
    elif entry["reason"] in ACTIONS:
        own = json.dumps(re.escape(entry["url"][len(origin_of(entry["url"])) :]) + "$")
        yield "next visit", f'if it is only a page, add {own} to `include`; "." keeps all the rest'
    elif entry["rules"] and state == "skipped":
        yield "next visit", "none; a crawl with other settings judges it afresh"
    else:
        if state == "queued":
            yield from _last_run(store, con, entry)
        yield from host_wait(con, entry["host"], now)
        yield from _next_visit(con, entry, now)


def host_wait(con: DuckDBPyConnection, name: str, now: datetime) -> Findings:
    host = first(con, "FROM stored.hosts WHERE host = $host", host=name)
    if host and host["reason"] and host["ready_at"] > now:
        what = _HOST_WAITS.get(host["reason"], "is being left alone")
        until = f"{moment(host['ready_at'])}, {relative(host['ready_at'], now)}"
        yield "held by", f"{host['reason']}: {name} {what}; no request before {until}"


def _content(reader: Reader, entry: Row, page: Row, *, held: bool) -> Findings:
    con = reader.con
    visit = {name: entry[name] for name in ("key", "capture_id", "visited_at")}
    if first(con, _PENDING, key=entry["key"])["captures"]:
        yield "no text yet", "the next crawl or `nightcrawl reprocess --pending` extracts it"
    elif failed := first(con, _FAILURE, **visit):
        who = "the next crawl" if failed["tries"] < TRIES else "only `nightcrawl reprocess`"
        yield "not extracted", failed["failure"]
        yield "tried", f"{counted(failed['tries'], 'time')}; {who} tries again, from the archive"
    elif not (page or held) and entry["state"] == "fetched" and not entry["reason"]:
        yield "document", "no: it is archived, but no content handler reads its type"
    if not page:
        return
    page |= reader.find(TEXTS, page["version_id"], "metadata ->> 'problem' AS cause, furniture")
    page |= first(con, _CHANGES, key=page["key"])
    yield "document", _document_status(page)
    if page["similar_to"]:
        yield "similar to", f"{page['similar_to']}, though it is no copy of that page"
    if page.get("cause") and page["quality"] != "ok":
        yield "cause", page["cause"]
    if problem := page["problem"]:
        what = _PROBLEMS.get(problem, "could not be used")
        yield "problem", f"{problem}: its latest capture {what}; the earlier text stands"
    for block in page.get("furniture") or ():
        yield "dropped", f'"{block[:200]}", as part of the site\'s template'
    changed = f"changed {counted(page['changes'], 'time')}, last {moment(page['last_changed_at'])}"
    since = changed if page["changes"] else "never changed"
    yield "text", f"first seen {moment(page['first_seen_at'])}, {since}"


def _document_status(page: Row) -> str:
    reason = page["excluded"]
    if reason is None:
        return f"yes, of {page['quality']} quality"
    meaning, remedy = REASONS[reason]
    if reason == "duplicate":
        meaning += f" of {page['duplicate_of']}"
    elif reason == "gone" and page["moved_to"]:
        meaning = f"has moved to {page['moved_to']}"
    elif reason == "noindex" and page["problem"] == "withheld":
        meaning = "says noarchive"
    return f"no: it {meaning} ({reason}); {remedy}"


def _last_run(store: Store, con: DuckDBPyConnection, entry: Row) -> Findings:
    if not (run := first(con, named("last_run_of"), seed=entry["seed"])):
        return
    settings, reason = json.loads(run["settings"]), run["stop_reason"] or "interrupted"
    which = f"the run of {moment(run['started_at'])}"
    if run["outcome"] == "running" and store.files.is_locked():
        yield "held by", f"nothing: {which} is still going"
        return
    if reason == "max_pages_per_host":
        limits = " and ".join(_host_limits(settings, entry))
        ending = f"spent its budget for each host{limits and f', {limits}'}"
    elif reason in ("max_pages", "max_time"):
        spent = counted(run["requests"], "request")
        ending = f"reached {reason} = {settings.get(reason)} after {spent}"
    elif reason == "deferred":
        ending = "ended while the hosts with work left were paused"
    else:
        ending = "was cut short; the same command resumes it"
    if reason != "done":
        yield "held by", f"{reason}: {which} {ending}"


def _host_limits(settings: Row, entry: Row) -> Iterator[str]:
    if limit := settings.get("max_pages_per_host"):
        yield f"max_pages_per_host = {limit}"
    for site in settings.get("site", ()):
        if site.get("max_pages") and entry["seed"] in site["seeds"]:
            yield f"max_pages = {site['max_pages']} in its [[site]] table"


def _next_visit(con: DuckDBPyConnection, entry: Row, now: datetime) -> Findings:
    seed, due = entry["seed"], entry["next_visit_at"]
    state = first(con, "FROM seeds WHERE url = $url", url=seed).get("state")
    if not seed or due is None:
        yield "next visit", "only when it is asked for, as by a watch"
    elif state == "paused":
        remedy = f"nightcrawl seeds resume {shlex.quote(seed)}"
        yield "next visit", f"none while its seed is paused; `{remedy}` goes on"
    elif state is None:
        remedy = f"nightcrawl crawl {shlex.quote(seed)}"
        yield "next visit", f"none: its seed was removed, or given with --once; `{remedy}` adds it"
    elif due <= now or entry["state"] == "queued":
        yield "next visit", "it is due; `nightcrawl crawl` fetches what is due"
    else:
        yield "next visit", f"{moment(due)}, {relative(due, now)}"
    if rate := entry["change_rate"]:
        pace = f"{rate:.1f} times a day" if rate > 0.67 else f"every {1 / rate:,.0f} days"
        yield "estimate", f"it changes about {pace}"
