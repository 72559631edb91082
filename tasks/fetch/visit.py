"""One URL's request, and what its answer leads to."""

from datetime import datetime
from typing import Any

from xxhash import xxh3_128

from nightcrawl.tasks.entry import Role, State
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.discovery import LISTINGS
from nightcrawl.tasks.fetch.errands.session import Verdict
from nightcrawl.tasks.fetch.host import QueuedUrl, RedirectChain
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import Answer
from nightcrawl.tasks.fetch.response import ParsedResponse, read_body
from nightcrawl.tasks.fetch.visit_writer import VisitWriter
from nightcrawl.tasks.fetch_status import FetchStatus
from nightcrawl.tasks.frontier.patterns.families import Fault
from nightcrawl.tasks.frontier.patterns.learner import Sample
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots.directives import header_directives
from nightcrawl.tasks.web.urls.names import split
from nightcrawl.tasks.web.urls.normalize import host_of, identity
from nightcrawl.tasks.web.urls.probes import is_probe

_OWN = "own:"
_BARRED = Refusal(Reason.LOGIN, "the site asked for a login in place of this page")
_ENDS_SESSION = Refusal(Reason.LOGOUT, "the session ended after it, and so did the next one")
_LEFT = Refusal(Reason.INTERRUPTED, "what else it needs was left to a later lease")
_NO_LOCATION = Refusal(Reason.BAD_RESPONSE, "it redirects to no http or https URL")
_NO_COPY = Refusal(Reason.BAD_RESPONSE, "it answered 304, and there is no stored copy")
_PARTIAL = Refusal(Reason.BAD_RESPONSE, "it sent part of the body, unasked")


class Visit:
    """`request` runs on a fiber, beside other hosts' requests. `conclude` runs between them."""

    def __init__(self, writer: VisitWriter, chain: RedirectChain) -> None:
        self.entry, self._writer, self._chain = writer.entry, writer, chain
        self._context, self._recorder, self._host = writer.context, writer.recorder, writer.host
        self._discovery, self._sessions = writer.discovery, writer.sessions
        # No conditional GET is sent if the body is needed again: for its requisites, for the
        # canonical URL that a redirect has replaced, or because `own_site` or `render` has changed.
        self._is_conditional = (
            bool(self.entry.with_requisites or not writer.wants_requisites)
            and self.entry.redirects_to is None
            and (self.entry.digest or "").startswith(_OWN) == writer.is_own_site
            and self._is_kept_as_wanted()
        )

    def request(self, client: Client) -> Exchange:
        entry, rules, chain = self.entry, self._context.rules, self._chain
        chain.entries[entry.key] = entry
        chain.asked.add(self._state(entry.url))
        validators = {"If-None-Match": entry.etag, "If-Modified-Since": entry.last_modified}
        linked = entry.role is Role.PAGE and entry.key not in rules.starts
        self._unredacted = exchange = self._sessions.send(
            client,
            entry.url.partition("#")[0],
            headers={
                name: value for name, value in validators.items() if value and self._is_conditional
            },
            cookies=chain.cookies,
            max_size=self._context.settings.max_sitemap_size if entry.role in LISTINGS else None,
            wanted=rules.wants_type if linked else None,
        )
        # Links and text are read from what is archived, so that `reprocess` finds the same.
        return self._sessions.redact(exchange) if self._sessions.of(entry.url) else exchange

    def conclude(self, answer: Answer) -> None:
        def then(verdict: Verdict | None) -> None:
            for entry, mark in self._sessions.take_suspects(self.entry.url, answer.started):
                self._discovery.mark(entry, mark, answer.started)
            if verdict is Verdict.SOUND:
                self._take(answer)
            elif verdict is Verdict.BARRED:
                self._writer.fail(answer, outcomes.fault_of(answer.exchange) or _BARRED)
            elif verdict is Verdict.ENDS_SESSION:
                self._writer.record(answer, Outcome.SKIPPED, fault=_ENDS_SESSION)
                now = answer.started
                self._recorder.visit(outcomes.put_off(self.entry, _ENDS_SESSION, now, now))
            elif verdict is None:
                self.leave(answer)
            else:
                self._ask_again(answer)

        if is_probe(self.entry.key):
            return self._note_probe(answer)
        return self._sessions.review(self._host, self.entry, answer.exchange, then)

    def _note_probe(self, answer: Answer) -> None:
        """A URL that cannot exist is asked for once. It is no failure, and leads nowhere."""
        has_page = answer.exchange.status == 200 and not answer.exchange.failure
        row = self._writer.record(answer, Outcome.OK if has_page else Outcome.SKIPPED)
        self._recorder.visit(
            self._writer.visited(answer, State.FETCHED)._replace(next_visit_at=None)
        )
        if has_page:
            self._writer.queue_for_extraction(row, FetchStatus.BODY)

    def leave(self, answer: Answer) -> None:
        """Make nothing of an answer, so that the URL stays due."""
        self._writer.record(answer, Outcome.SKIPPED, fault=_LEFT)

    def _ask_again(self, answer: Answer) -> None:
        """The gate lets it by once there is a session, or gives the reason why there is none."""
        self._writer.record(answer, Outcome.SKIPPED, fault=_BARRED)
        self._host.queue.redirect(QueuedUrl(self.entry, RedirectChain(), bounce=True))

    def _is_kept_as_wanted(self) -> bool:
        return self.entry.needs is None

    def _take(self, answer: Answer) -> None:
        exchange, entry = answer.exchange, self.entry
        status = exchange.status or 0
        self._discovery.answered(entry.key, redirect=exchange.is_redirect)
        if status == 304 and entry.digest:
            self._not_modified(answer)
        elif status == 304:
            self._writer.fail(answer, _NO_COPY)
        elif 300 <= status < 400:
            self._redirect(answer, exchange.location, permanent=status in (301, 308))
        elif fault := outcomes.fault_of(exchange):
            self._writer.fail(answer, fault)
        elif status == 206:
            self._writer.fail(answer, _PARTIAL)
        else:
            self._body(answer)

    def _body(self, answer: Answer) -> None:
        exchange, entry, settings = answer.exchange, self.entry, self._context.settings
        # Headers that change how the body is treated count as part of it.
        tags, hashed = exchange.headers.getlist("x-robots-tag"), xxh3_128(exchange.body)
        others = (exchange.headers.get(name) or "" for name in ("refresh", "tdm-reservation"))
        hashed.update((repr(tags) + "".join(others)).encode())
        digest = _with_directives(_OWN * self._writer.is_own_site + hashed.hexdigest(), tags)
        if digest == entry.digest and self._is_conditional:
            return self._unchanged(answer, Outcome.UNCHANGED)
        page = read_body(
            exchange,
            entry.role,
            settings,
            requisites=self._writer.wants_requisites,
            own=self._writer.is_own_site,
        )
        if page.refresh and identity(page.refresh) != entry.key:
            return self._redirect(answer, page.refresh, permanent=True)
        return self._keep(answer, page, digest)

    def _unchanged(self, answer: Answer, outcome: Outcome) -> None:
        self._writer.queue_for_extraction(
            self._writer.unchanged(answer, outcome), FetchStatus.UNCHANGED
        )

    def _keep(self, answer: Answer, page: ParsedResponse, digest: str) -> None:
        self._writer.store(answer, page, digest)

    def _not_modified(self, answer: Answer) -> None:
        """A 304's header replaces the stored one, and one that is absent stays (RFC 9111 3.2)."""
        tags, stored = answer.exchange.headers.getlist("x-robots-tag"), self.entry.digest or ""
        hashed, *before = stored.split(" ")
        if not tags or (digest := _with_directives(hashed, tags)) == stored:
            self._unchanged(answer, Outcome.NOT_MODIFIED)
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
            changes |= {"state": State.QUEUED, "next_visit_at": answer.started}
        self._writer.queue_for_extraction(
            self._writer.unchanged(answer, Outcome.NOT_MODIFIED, **changes),
            FetchStatus.WITHHELD if withheld else FetchStatus.UNCHANGED,
            noindex=self._writer.is_noindex(directives),
            noai="noai" in directives,
        )

    def _redirect(self, answer: Answer, target: str | None, *, permanent: bool) -> None:
        entry, chain, limit = self.entry, self._chain, self._context.settings.max_redirects
        if target is None:
            self._writer.fail(answer, _NO_LOCATION)
            return
        if self._state(target) in chain.asked or entry.hops >= limit:
            cause = f"max_redirects is {limit}" if entry.hops >= limit else "that makes a loop"
            self._writer.fail(
                answer, Refusal(Reason.TOO_MANY_REDIRECTS, f"it redirects to {target}; {cause}")
            )
            return
        key = identity(target)
        row = self._writer.record(answer, Outcome.REDIRECT, location=target)
        self._recorder.visit(
            self._writer.visited(answer, State.REDIRECT)._replace(redirects_to=key)
        )
        # A page that is known to make a detour is no news, unless it was queued to be looked at.
        news = permanent or not entry.redirects_to or entry.state == State.QUEUED
        if entry.capture_id and key != entry.key and news:
            status = FetchStatus.MOVED if permanent else FetchStatus.TEMPORARY_REDIRECT
            self._writer.queue_for_extraction(row, status, canonical=target)
        is_first = not (entry.capture_id or entry.redirects_to)
        if is_first and host_of(key) == self._host.name and split(key) != split(entry.key):
            self._writer.learn(Sample(Fault.REDIRECT, redirects_to=key), answer)
        self._recorder.starts_moved |= self._context.rules.follow_start(entry.key, key)
        self._follow(target, answer.started, permanent=permanent)

    def _follow(self, target: str, now: datetime, *, permanent: bool) -> None:
        entry, chain, key = self.entry, self._chain, identity(target)
        link = Link(target, role=entry.role)
        found = self._discovery.note(entry, link, key, entry.depth, now)
        found.hops = entry.hops + 1
        host, earlier = self._discovery.hosts.get(found.host), chain.entries.get(key)
        if not earlier:
            self._discovery.credit([found], 0 if entry.visited_at else entry.score)
        # A known URL is left to its own schedule, unless it may be a step on the way back here.
        detour = (not permanent or len(chain.cookies) > 0) and self._discovery.is_redirect(key)
        if host and not found.reason and (earlier or detour or self._discovery.claim(found)):
            following = (earlier or found.as_entry())._replace(url=target, hops=entry.hops + 1)
            host.queue.redirect(QueuedUrl(following, chain, bounce=earlier is not None))
            self._discovery.woken.add(host)

    def _state(self, url: str) -> tuple[str, str]:
        return self._chain.state(url, self._sessions.jar_for(url))


def _with_directives(hashed: str, tags: list[str]) -> str:
    """A body's digest, followed by what its X-Robots-Tag asked, for a 304's to be compared with."""
    return f"{hashed} {' '.join(sorted(header_directives(tags)))}" if tags else hashed
