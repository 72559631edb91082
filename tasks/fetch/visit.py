"""Request one URL, and decide what its response means."""

from functools import partial
from typing import Any

from nightcrawl.tasks.entry import State
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.discovery import SITEMAP_ROLES
from nightcrawl.tasks.fetch.host import QueuedUrl, RedirectChain
from nightcrawl.tasks.fetch.login.session import Verdict
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import Response
from nightcrawl.tasks.fetch.response import OWN, ParsedResponse, body_digest, with_directives
from nightcrawl.tasks.fetch.visit_writer import VisitWriter
from nightcrawl.tasks.fetch_status import FetchStatus
from nightcrawl.tasks.frontier.patterns.learner import Sample
from nightcrawl.tasks.frontier.patterns.stats import Fault
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots.directives import header_directives
from nightcrawl.tasks.web.text.body_hashes import NO_BODY
from nightcrawl.tasks.web.urls.names import split
from nightcrawl.tasks.web.urls.normalize import host_of, identity
from nightcrawl.tasks.web.urls.probes import is_probe

_LOGIN_REQUIRED = Refusal(Reason.LOGIN, "the site asked for a login in place of this page")
_ENDS_SESSION = Refusal(Reason.LOGOUT, "the session ended after it, and so did the next one")
_LEFT = Refusal(Reason.INTERRUPTED, "what else it needs was left to a later lease")
_NO_LOCATION = Refusal(Reason.BAD_RESPONSE, "it redirects to no http or https URL")
_NO_COPY = Refusal(Reason.BAD_RESPONSE, "it answered 304, and there is no stored copy")
_PARTIAL = Refusal(Reason.BAD_RESPONSE, "it sent part of the body, unasked")


class Visit:
    """`request` runs on a greenlet, beside other hosts' requests. `conclude` runs on the loop."""

    def __init__(self, writer: VisitWriter, chain: RedirectChain) -> None:
        self.entry, self._writer, self._chain = writer.entry, writer, chain
        self._context, self._recorder, self._host = writer.context, writer.recorder, writer.host
        self._discovery, self._sessions = writer.discovery, writer.sessions
        # No conditional GET is sent if the body is needed again: for its requisites, for the
        # canonical URL that a redirect has replaced, because `own_site` or `render` has changed, or
        # because a refresh may have a higher `max_links`.
        self._is_conditional = (
            bool(self.entry.with_requisites or not writer.wants_requisites)
            and self.entry.redirects_to is None
            and (self.entry.digest or "").startswith(OWN) == writer.is_own_site
            and self._matches_render_mode()
            and not (self.entry.reason == Reason.TOO_MANY_LINKS and self._context.refresh_before)
        )

    def request(self, client: Client) -> Exchange:
        entry, rules, chain = self.entry, self._context.rules, self._chain
        chain.entries[entry.key] = entry
        chain.asked.add(self._state(entry.url))
        validators = {"If-None-Match": entry.etag, "If-Modified-Since": entry.last_modified}
        validators = validators if self._is_conditional else {}
        sitemap_size = self._context.settings.max_sitemap_size
        self._unredacted = exchange = self._sessions.send(
            client,
            entry.url.partition("#")[0],
            headers={name: value for name, value in validators.items() if value},
            cookies=chain.cookies,
            max_size=sitemap_size if entry.role in SITEMAP_ROLES else None,
            type_limit=partial(rules.type_limit, entry),
        )
        # Links and text are read from what is archived, so that `reprocess` finds the same.
        return self._sessions.redact(exchange) if self._sessions.of(entry.url) else exchange

    def conclude(self, response: Response) -> None:
        self._writer.response, self._exchange = response, response.exchange
        if is_probe(self.entry.key):
            self._handle_probe()
        else:
            self._sessions.review(self._host, self.entry, self._exchange, self._after_session_check)

    def _after_session_check(self, verdict: Verdict | None) -> None:
        now = self._writer.response.started
        for entry, mark in self._sessions.take_suspects(self.entry.url, now):
            self._discovery.mark(entry, mark, now)
        if verdict is Verdict.OK:
            self._dispatch()
        elif verdict is Verdict.FORBIDDEN:
            self._writer.fail(outcomes.fault_of(self._exchange) or _LOGIN_REQUIRED)
        elif verdict is Verdict.ENDS_SESSION:
            self._writer.record(Outcome.SKIPPED, fault=_ENDS_SESSION)
            self._recorder.visit(outcomes.postponed(self.entry, _ENDS_SESSION, now, now))
        elif verdict is None:
            self._leave_due()
        else:
            self._retry_after_login()

    def _handle_probe(self) -> None:
        """A probe is a URL that cannot exist. Its 404 is no failure, and its links are ignored."""
        has_page = self._exchange.status == 200 and not self._exchange.failure
        writer = self._writer
        page = writer.parse(self._exchange)
        if withheld := writer.withheld(page.directives) if has_page else None:
            row = writer.record(Outcome.WITHHELD, fault=withheld)
        else:
            row = writer.record(Outcome.OK if has_page else Outcome.SKIPPED)
        writer.update_entry(State.FETCHED, next_visit_at=None)
        if has_page and withheld:
            hashes = writer.body_hashes(page)
            writer.queue_for_extraction(row, FetchStatus.WITHHELD, body_hashes=hashes)
        elif has_page:
            writer.queue_for_extraction(row, FetchStatus.BODY)

    def _leave_due(self) -> None:
        """Archive the response but do not update the frontier, so that the URL stays due."""
        self._writer.record(Outcome.SKIPPED, fault=_LEFT)

    def _retry_after_login(self) -> None:
        """Queue the URL again. `RequestFilter` holds it until there is a session, or refuses it."""
        self._writer.record(Outcome.SKIPPED, fault=_LOGIN_REQUIRED)
        self._host.queue.redirect(QueuedUrl(self.entry, RedirectChain(), bounce=True))

    def _matches_render_mode(self) -> bool:
        """Whether the stored capture is plain, like this visit. A rendered one has `needs`."""
        return self.entry.needs is None

    def _dispatch(self) -> None:
        exchange, entry = self._exchange, self.entry
        status = exchange.status or 0
        self._discovery.answered(entry.key, redirect=exchange.is_redirect)
        if status == 304 and entry.digest:
            self._handle_304()
        elif status == 304:
            self._writer.fail(_NO_COPY)
        elif 300 <= status < 400:
            self._handle_redirect(exchange.location, permanent=status in (301, 308))
        elif fault := outcomes.fault_of(exchange):
            self._writer.fail(fault)
        elif status == 206:
            self._writer.fail(_PARTIAL)
        else:
            self._handle_body()

    def _handle_body(self) -> None:
        exchange, entry = self._exchange, self.entry
        digest = body_digest(exchange, own=self._writer.is_own_site)
        if digest == entry.digest and self._is_conditional:
            return self._handle_unchanged(Outcome.UNCHANGED)
        page = self._writer.parse(exchange)
        if page.refresh and identity(page.refresh) != entry.key:
            return self._handle_redirect(page.refresh, permanent=True)
        return self._handle_new_body(page, digest)

    def _handle_unchanged(self, outcome: Outcome) -> None:
        self._writer.queue_for_extraction(self._writer.unchanged(outcome), FetchStatus.UNCHANGED)

    def _handle_new_body(self, page: ParsedResponse, digest: str) -> None:
        self._writer.store(page, digest)

    def _handle_304(self) -> None:
        """A 304's header replaces the stored one, and one that is absent stays (RFC 9111 3.2)."""
        tags, stored = self._exchange.headers.getlist("x-robots-tag"), self.entry.digest or ""
        hashed, *before = stored.split(" ")
        if not tags or (digest := with_directives(hashed, tags)) == stored:
            self._handle_unchanged(Outcome.NOT_MODIFIED)
            return
        directives = header_directives(tags)
        withheld = self._writer.withheld(directives)
        changes: dict[str, Any] = {"digest": digest}
        if withheld:
            changes |= {"reason": withheld.reason, "detail": withheld.detail}
        # Only the body can say whether a meta tag still asks for what the header no longer does.
        lifted = not directives or not directives.issuperset(filter(None, before))
        if lifted or (withheld and withheld.reason is Reason.AI_OPT_OUT):
            changes |= dict.fromkeys(("digest", "etag", "last_modified"))
        if lifted:
            changes |= {"state": State.QUEUED, "next_visit_at": self._writer.response.started}
        self._writer.queue_for_extraction(
            self._writer.unchanged(Outcome.NOT_MODIFIED, **changes),
            FetchStatus.WITHHELD if withheld else FetchStatus.UNCHANGED,
            body_hashes=NO_BODY if withheld else None,
            noindex=self._writer.is_noindex(directives),
            noai="noai" in directives,
        )

    def _handle_redirect(self, target: str | None, *, permanent: bool) -> None:
        entry, chain, limit = self.entry, self._chain, self._context.settings.max_redirects
        if target is None:
            self._writer.fail(_NO_LOCATION)
            return
        if self._state(target) in chain.asked or entry.hops >= limit:
            cause = f"max_redirects is {limit}" if entry.hops >= limit else "that makes a loop"
            detail = f"it redirects to {target}; {cause}"
            self._writer.fail(Refusal(Reason.TOO_MANY_REDIRECTS, detail))
            return
        key = identity(target)
        row = self._writer.record(Outcome.REDIRECT, location=target)
        self._writer.update_entry(State.REDIRECT, redirects_to=key)
        # A known temporary redirect is not reported again, unless the URL was queued for a check.
        is_news = permanent or not entry.redirects_to or entry.state == State.QUEUED
        if entry.capture_id and key != entry.key and is_news:
            status = FetchStatus.MOVED if permanent else FetchStatus.TEMPORARY_REDIRECT
            self._writer.queue_for_extraction(row, status, canonical=target)
        is_first = not (entry.capture_id or entry.redirects_to)
        if is_first and host_of(key) == self._host.name and split(key) != split(entry.key):
            self._writer.learn(Sample(Fault.REDIRECT, redirects_to=key))
        self._recorder.starts_moved |= self._context.rules.follow_start(entry.key, key)
        self._follow(target, permanent=permanent)

    def _follow(self, target: str, *, permanent: bool) -> None:
        entry, chain, key = self.entry, self._chain, identity(target)
        link = Link(target, role=entry.role)
        found = self._discovery.note(entry, link, key, entry.depth, self._writer.response.started)
        found.hops = entry.hops + 1
        host, earlier = self._discovery.hosts.get(found.host), chain.entries.get(key)
        if not earlier:
            self._discovery.credit([found], 0 if entry.visited_at else entry.score)
        # A known target keeps its own schedule, unless it may redirect back here with a cookie.
        may_return = (not permanent or len(chain.cookies) > 0) and self._discovery.is_redirect(key)
        if host and not found.reason and (earlier or may_return or self._discovery.claim(found)):
            following = (earlier or found.as_entry())._replace(url=target, hops=entry.hops + 1)
            host.queue.redirect(QueuedUrl(following, chain, bounce=earlier is not None))
            self._discovery.woken.add(host)

    def _state(self, url: str) -> tuple[str, str]:
        return self._chain.state(url, self._sessions.jar_for(url))
