"""One URL's request, and what its answer leads to."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from xxhash import xxh3_128

from nightcrawl.storage.archive.warc import Original
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import Discovery, as_entry
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.fetch.host_queue import QueuedUrl, RedirectChain
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.reading import Reading, read_body
from nightcrawl.tasks.fetch.recorder import Answer, Recorder
from nightcrawl.tasks.frontier.entry import Entry, Role, State
from nightcrawl.tasks.http.client import Client
from nightcrawl.tasks.http.exchange import Exchange
from nightcrawl.tasks.parse.links import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls import identity

_DAY = timedelta(days=1)


class Visit:
    """`request` runs on a network thread. `conclude` runs on the lease's own."""

    def __init__(
        self, context: FetchContext, host: Host, stop: QueuedUrl, *, ai_barred: bool
    ) -> None:
        self._context, self._host, self._ai_barred = context, host, ai_barred
        self.entry, self._trail = stop.entry, stop.trail or RedirectChain()
        self._scope = context.rules.scopes.get(self.entry.seed or "")
        self._bounds = context.revisit_bounds(self._scope)
        self._requisites = bool(self._scope and self._scope.requisites)
        # Requisites are found in the body, so a page first fetched without them is needed whole.
        self._complete = bool(self.entry.with_requisites or not self._requisites)

    def request(self, client: Client) -> Exchange:
        entry, rules, trail = self.entry, self._context.rules, self._trail
        trail.entries[entry.key] = entry
        trail.asked.add(trail.state(entry.url))
        validators = {"If-None-Match": entry.etag, "If-Modified-Since": entry.last_modified}
        linked = entry.role is Role.PAGE and entry.key not in rules.starts
        listing = entry.role in (Role.SITEMAP, Role.FEED)
        return client.get(
            entry.url,
            headers={name: value for name, value in validators.items() if value and self._complete},
            secret_headers=self._context.headers_for(entry.url),
            cookies=trail.cookies,
            max_size=self._context.settings.max_sitemap_size if listing else None,
            wanted=rules.wants_type if linked else None,
        )

    def conclude(
        self, answer: Answer, recorder: Recorder, discovery: Discovery, hosts: Mapping[str, Host]
    ) -> None:
        self._answer, self._recorder, self._discovery = answer, recorder, discovery
        self._hosts, self._reading = hosts, Reading(frozenset())
        exchange, entry = answer.exchange, self.entry
        status = exchange.status or 0
        discovery.answered(entry.key, redirect=300 <= status < 400 and status != 304)
        if status == 304 and entry.digest:
            self._same(Outcome.NOT_MODIFIED)
        elif status == 304:
            self._fail(Refusal(Reason.BAD_RESPONSE, "it answered 304, and there is no stored copy"))
        elif 300 <= status < 400:
            self._redirect(exchange.location, permanent=status in (301, 308))
        elif fault := outcomes.fault_of(exchange):
            self._fail(fault)
        elif status == 206:
            self._fail(Refusal(Reason.BAD_RESPONSE, "it sent part of the body, unasked"))
        else:
            self._body()
        if status and entry.visited_at is None and entry.role is Role.PAGE:
            self._host.traps.observe(entry.url, self._reading.text, entry.discovered_from)

    def _body(self) -> None:
        exchange, entry, settings = self._answer.exchange, self.entry, self._context.settings
        # Headers that change how the body is treated count as part of it.
        digest = xxh3_128(exchange.body)
        digest.update(repr(exchange.headers.getlist("x-robots-tag")).encode())
        if digest.hexdigest() == entry.digest and self._complete:
            self._same(Outcome.UNCHANGED)
            return
        self._reading = page = read_body(
            exchange, entry.role, settings, requisites=self._requisites
        )
        if page.refresh and identity(page.refresh) != entry.key:
            self._redirect(page.refresh, permanent=True)
            return
        withheld = None
        if "noarchive" in page.directives:
            withheld = Refusal(Reason.NOARCHIVE, "the page says noarchive, so its body is not kept")
        elif "noai" in page.directives and settings.purpose == "ai":
            withheld = Refusal(Reason.AI_OPT_OUT, "purpose is ai, and the page says noai")
        remark = withheld or page.shortfall
        outcome = Outcome.WITHHELD if withheld else Outcome.OK
        row = self._recorder.fetch(self._answer, entry.role, outcome, fault=remark)
        self._discovery.add_links(entry, page.links, row["fetch_id"], self._answer.started)
        # A page withheld for this run's purpose must come whole to a run with another.
        whole = withheld is not None and withheld.reason is Reason.AI_OPT_OUT
        self._recorder.visit(
            self._visited(State.FETCHED)._replace(
                reason=remark.reason if remark else None,
                detail=remark.detail if remark else None,
                etag=None if whole else _validator(exchange, "etag"),
                last_modified=None if whole else _validator(exchange, "last-modified"),
                digest=None if whole else digest.hexdigest(),
                capture_id=row["fetch_id"],
                capture_url=entry.url,
                captured_at=self._answer.started,
                payload_digest=row["payload_digest"],
                with_requisites=self._requisites,
            )
        )
        self._sight(
            row,
            "withheld" if withheld else "body",
            canonical=page.canonical,
            noindex="noindex" in page.directives,
            noai="noai" in page.directives,
        )

    def _same(self, outcome: Outcome) -> None:
        exchange, entry = self._answer.exchange, self.entry
        assert entry.capture_id and entry.capture_url and entry.captured_at and entry.payload_digest
        original = Original(
            entry.capture_id, entry.capture_url, entry.captured_at, entry.payload_digest
        )
        row = self._recorder.fetch(self._answer, entry.role, outcome, repeats=original)
        self._recorder.visit(
            self._visited(State.FETCHED)._replace(
                reason=entry.reason if entry.state == State.FETCHED else None,
                detail=entry.detail if entry.state == State.FETCHED else None,
                etag=_validator(exchange, "etag") or entry.etag,
                last_modified=_validator(exchange, "last-modified") or entry.last_modified,
            )
        )
        self._sight(row, "same")

    def _redirect(self, target: str | None, *, permanent: bool) -> None:
        entry, trail, limit = self.entry, self._trail, self._context.settings.max_redirects
        if target is None:
            self._fail(Refusal(Reason.BAD_RESPONSE, "it redirects to no http or https URL"))
            return
        if trail.state(target) in trail.asked or entry.hops >= limit:
            cause = f"max_redirects is {limit}" if entry.hops >= limit else "that makes a loop"
            self._fail(Refusal(Reason.TOO_MANY_REDIRECTS, f"it redirects to {target}; {cause}"))
            return
        key = identity(target)
        row = self._recorder.fetch(self._answer, entry.role, Outcome.REDIRECT, location=target)
        self._recorder.visit(self._visited(State.REDIRECT)._replace(redirects_to=key))
        if permanent and entry.capture_id and key != entry.key:
            self._sight(row, "moved", canonical=target)
        self._recorder.starts_moved |= self._context.rules.follow_start(entry.key, key)

        link = Link(target, role=entry.role)
        found = self._discovery.note(entry, link, key, entry.depth, self._answer.started)
        found.hops = entry.hops + 1
        host, earlier = self._hosts.get(found.host), trail.entries.get(key)
        if not earlier:
            self._discovery.credit([found], 0 if entry.visited_at else entry.score)
        # A known URL is left to its own schedule, unless it may be a step on the way back here.
        detour = (not permanent or len(trail.cookies) > 0) and self._discovery.is_redirect(key)
        if host and not found.reason and (earlier or detour or self._discovery.claim(found)):
            following = (earlier or as_entry(found))._replace(url=target, hops=entry.hops + 1)
            host.queue.redirect(QueuedUrl(following, trail, bounce=earlier is not None))
            self._discovery.woken.add(host)

    def _fail(self, fault: Refusal) -> None:
        entry, now, status = self.entry, self._answer.started, self._answer.exchange.status
        if fault.reason in (Reason.BINARY, Reason.PRIVATE_ADDRESS):
            if self._answer.exchange.request:
                self._recorder.fetch(self._answer, entry.role, Outcome.SKIPPED, fault=fault)
            digest = self._context.rules.digest(self._host.pace.domain)
            self._recorder.visit(outcomes.turned_down(entry, fault, digest, now))
        elif fault.reason is Reason.INTERRUPTED:  # the URL stays due
            if self._answer.exchange.request:
                self._recorder.fetch(self._answer, entry.role, Outcome.SKIPPED, fault=fault)
        else:
            row = self._recorder.fetch(self._answer, entry.role, Outcome.FAILED, fault=fault)
            attempts = self._context.settings.attempts
            after = outcomes.failed(
                entry, fault, status, self._answer.ended, self._bounds, attempts
            )
            self._recorder.visit(after)
            if after.state is State.GONE and entry.state != State.GONE and entry.capture_id:
                self._sight(row, "gone")

    def _visited(self, state: State) -> Entry:
        return outcomes.visited(self.entry, state, self._answer.started, self._bounds)

    def _sight(self, row: dict[str, Any], sight: str, **seen: object) -> None:
        site = self._scope.site if self._scope else None
        shortest, longest = self._bounds
        # A site's own index of what is new is worth a conditional request whenever one is allowed.
        if (self.entry.discovered_from or "").endswith("/robots.txt"):
            longest = shortest
        context = {
            "sight": sight,
            "seed": self.entry.seed,
            "repeat": self.entry.capture_id is not None,
            "ai_barred": self._ai_barred,
            "min_days": shortest / _DAY,
            "max_days": longest / _DAY,
            "selector": site and site.selector,
        }
        self._recorder.sight(row | context | seen)


def _validator(exchange: Exchange, name: str) -> str | None:
    """A header that can be sent back. One that cannot would fail every later request."""
    value = exchange.headers.get(name)
    return value if value and len(value) <= 1024 and value.isprintable() else None
