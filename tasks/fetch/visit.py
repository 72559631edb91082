"""One URL's request, and what its answer leads to."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from xxhash import xxh3_128

from nightcrawl.storage.archive.warc import Original
from nightcrawl.tasks.entry import Entry, Role, State
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import LISTINGS, Discovery
from nightcrawl.tasks.fetch.errands.rendering import Rendering
from nightcrawl.tasks.fetch.errands.session import Verdict
from nightcrawl.tasks.fetch.errands.sessions import Sessions
from nightcrawl.tasks.fetch.host import Host, QueuedUrl, RedirectChain
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import Answer, Recorder
from nightcrawl.tasks.fetch.response import ParsedResponse, read_body
from nightcrawl.tasks.frontier.patterns.families import Fault
from nightcrawl.tasks.frontier.patterns.learner import Sample
from nightcrawl.tasks.frontier.patterns.shapes import shape_of
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.robots.directives import header_directives
from nightcrawl.tasks.web.urls.names import is_another_page, split
from nightcrawl.tasks.web.urls.normalize import host_of, identity
from nightcrawl.tasks.web.urls.probes import is_probe

_DAY = timedelta(days=1)
_OWN = "own:"
_CLOSING = {"noindex": "it is no document", "nofollow": "its links are not followed"}
_BARRED = Refusal(Reason.LOGIN, "the site asked for a login in place of this page")
_ENDS_SESSION = Refusal(Reason.LOGOUT, "the session ended after it, and so did the next one")
_LEFT = Refusal(Reason.INTERRUPTED, "what else it needs was left to a later lease")
_SOON = timedelta(days=2)


class Visit:
    """`request` runs on a fiber, beside other hosts' requests. `conclude` runs between them."""

    def __init__(
        self,
        context: FetchContext,
        recorder: Recorder,
        discovery: Discovery,
        sessions: Sessions,
        host: Host,
        queued: QueuedUrl,
        ai_barred: bool,
    ) -> None:
        self._context, self._recorder, self._discovery = context, recorder, discovery
        self._sessions, self._host, self._ai_barred = sessions, host, ai_barred
        self.entry, self._chain = queued.entry, queued.chain or RedirectChain()
        self._scope = context.rules.scopes.get(self.entry.seed or "")
        self._bounds = context.revisit_bounds(self._scope)
        self._requisites = bool(self._scope and self._scope.requisites)
        # Requisites are found in the body, so a page first fetched without them is needed whole.
        # So is one that has stopped redirecting, for the canonical URL that the redirect replaced.
        self._complete = bool(self.entry.with_requisites or not self._requisites)
        self._complete &= self.entry.redirects_to is None
        # And one that was read while its nofollow counted, or did not.
        self._own = context.rules.settings.owns(self.entry.url)
        self._complete &= (self.entry.digest or "").startswith(_OWN) == self._own
        self._complete &= self._is_kept_as_wanted()

    def request(self, client: Client) -> Exchange:
        entry, rules, chain = self.entry, self._context.rules, self._chain
        chain.entries[entry.key] = entry
        chain.asked.add(self._state(entry.url))
        validators = {"If-None-Match": entry.etag, "If-Modified-Since": entry.last_modified}
        linked = entry.role is Role.PAGE and entry.key not in rules.starts
        self._unredacted = exchange = self._sessions.send(
            client,
            entry.url.partition("#")[0],
            headers={name: value for name, value in validators.items() if value and self._complete},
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
                self._fail(answer, outcomes.fault_of(answer.exchange) or _BARRED)
            elif verdict is Verdict.ENDS_SESSION:
                self._record(answer, Outcome.SKIPPED, fault=_ENDS_SESSION)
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
        row = self._record(answer, Outcome.OK if has_page else Outcome.SKIPPED)
        self._recorder.visit(self._visited(answer, State.FETCHED)._replace(next_visit_at=None))
        if has_page:
            self._observe(row, "body")

    def leave(self, answer: Answer) -> None:
        """Make nothing of an answer, so that the URL stays due."""
        self._record(answer, Outcome.SKIPPED, fault=_LEFT)

    def _ask_again(self, answer: Answer) -> None:
        """The gate lets it by once there is a session, or gives the reason why there is none."""
        self._record(answer, Outcome.SKIPPED, fault=_BARRED)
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
            self._fail(
                answer, Refusal(Reason.BAD_RESPONSE, "it answered 304, and there is no stored copy")
            )
        elif 300 <= status < 400:
            self._redirect(answer, exchange.location, permanent=status in (301, 308))
        elif fault := outcomes.fault_of(exchange):
            self._fail(answer, fault)
        elif status == 206:
            self._fail(answer, Refusal(Reason.BAD_RESPONSE, "it sent part of the body, unasked"))
        else:
            self._body(answer)

    def _learn(self, sample: Sample, answer: Answer) -> bool:
        """Tell the host's patterns. Returns whether later visits to the URL may be postponed."""
        entry, rules = self.entry, self._context.rules
        may_postpone = rules.may_postpone(entry)
        if not (may_postpone or (entry.role is Role.PAGE and rules.settings.trap_patience)):
            return False
        return self._host.patterns.observe(entry, sample, answer.started) and may_postpone

    def _sample(self, page: ParsedResponse) -> Sample:
        fault = Fault.NOINDEX if self._is_noindex(page.directives) else None
        return Sample(fault, page.title, page.text, page.pictures, page.links)

    def _is_noindex(self, directives: frozenset[str]) -> bool:
        return "noindex" in directives and not self._own

    def _body(self, answer: Answer) -> None:
        exchange, entry, settings = answer.exchange, self.entry, self._context.settings
        # Headers that change how the body is treated count as part of it.
        tags, hashed = exchange.headers.getlist("x-robots-tag"), xxh3_128(exchange.body)
        others = (exchange.headers.get(name) or "" for name in ("refresh", "tdm-reservation"))
        hashed.update((repr(tags) + "".join(others)).encode())
        digest = _with_directives(_OWN * self._own + hashed.hexdigest(), tags)
        if digest == entry.digest and self._complete:
            return self._unchanged(answer, Outcome.UNCHANGED)
        page = read_body(exchange, entry.role, settings, requisites=self._requisites, own=self._own)
        if page.refresh and identity(page.refresh) != entry.key:
            return self._redirect(answer, page.refresh, permanent=True)
        return self._keep(answer, page, digest)

    def _unchanged(self, answer: Answer, outcome: Outcome) -> None:
        self._observe(self._same(answer, outcome), "same")

    def _keep(self, answer: Answer, page: ParsedResponse, digest: str) -> None:
        self._store(answer, page, digest)

    def _store(
        self,
        answer: Answer,
        page: ParsedResponse,
        digest: str,
        scripts: str | None = None,
        rendering: Rendering | None = None,
    ) -> None:
        """Make a new capture, of the answer or of the DOM that it has led to."""
        exchange, entry, redact = answer.exchange, self.entry, self._sessions.text_redactor()
        if scripts:  # what they have made of the page has not been through `request`
            page = page.redacted(redact)
        withheld = self._withheld(page.directives)
        is_start = entry.key in self._context.rules.starts
        remark = withheld or page.shortfall or (self._closed(page) if is_start else None)
        outcome = Outcome.NOT_MODIFIED if exchange.status == 304 else Outcome.OK
        row = self._record(answer, Outcome.WITHHELD if withheld else outcome, fault=remark)
        needs = redact(rendering.needs.dump()) if rendering and not withheld else None
        if needs and rendering:
            dom = rendering.dom.markup.encode(errors="replace")
            row = self._recorder.dom(row, dom) | {"role": entry.role}
            self._discovery.add_parts(entry, map(redact, rendering.requests.urls), row["fetch_id"])
        self._discovery.add_links(entry, self._links(page), row["fetch_id"], answer.started)
        self._recorder.counts["links_left_out"] += page.links_left_out
        junk = self._learn(self._sample(page), answer)
        # A page withheld for this run's purpose must come whole to a run with another.
        whole = withheld is not None and withheld.reason is Reason.AI_OPT_OUT
        self._recorder.visit(
            self._visited(answer, State.FETCHED)._replace(
                **(dict.fromkeys(("etag", "last_modified")) if whole else self._validators(answer)),
                reason=remark.reason if remark else None,
                detail=remark.detail if remark else None,
                digest=None if whole else digest,
                capture_id=row["fetch_id"],
                capture_url=entry.url,
                captured_at=answer.started,
                payload_digest=row["payload_digest"],
                with_requisites=self._requisites,
                junk=junk,
                scripts=scripts,
                needs=needs,
            )
        )
        self._observe(
            row,
            "withheld" if withheld else "body",
            canonical=page.canonical,
            noindex=self._is_noindex(page.directives),
            noai="noai" in page.directives,
            baseline=digest == entry.digest and bool(needs) != bool(entry.needs),
            soon=bool(remark and remark.reason in (Reason.NOINDEX, Reason.NOFOLLOW)),
        )

    def _links(self, page: ParsedResponse) -> list[Link]:
        """A page that has been renamed leads to its new address, and leaves its views to that."""
        target, entry = page.canonical, self.entry
        if not (target and entry.capture_id and is_another_page(identity(target), entry.key)):
            return page.links
        own = [
            link
            for link in page.links
            if link.url != target and not _is_query_about(link.url, target)
        ]
        return [*own, Link(target, nofollow="nofollow" in page.directives)]

    def _closed(self, page: ParsedResponse) -> Refusal | None:
        """What a seed says that leaves its crawl with little or nothing."""
        said = [word for word in _CLOSING if word in page.directives]
        if self._own or not said:
            return None
        effects = " and ".join(_CLOSING[word] for word in said)
        return Refusal(
            Reason(said[0]),
            f"it says {' and '.join(said)}, so {effects}. It will be asked again. If you run the "
            "site, set own_site = true in its [[site]] table, and crawl with --refresh",
        )

    def _withheld(self, directives: frozenset[str]) -> Refusal | None:
        if "noarchive" in directives:
            return Refusal(Reason.NOARCHIVE, "the page says noarchive, so its body is not kept")
        if "noai" in directives and self._context.settings.purpose == "ai":
            return Refusal(
                Reason.AI_OPT_OUT, "purpose is ai, and the page says noai or tdm-reservation"
            )
        return None

    def _not_modified(self, answer: Answer) -> None:
        """A 304's header replaces the stored one, and one that is absent stays (RFC 9111 3.2)."""
        tags, stored = answer.exchange.headers.getlist("x-robots-tag"), self.entry.digest or ""
        hashed, *before = stored.split(" ")
        if not tags or (digest := _with_directives(hashed, tags)) == stored:
            self._unchanged(answer, Outcome.NOT_MODIFIED)
            return
        directives = header_directives(tags)
        withheld = self._withheld(directives)
        changes: dict[str, Any] = {"digest": digest}
        if withheld:
            changes |= {"reason": withheld.reason, "detail": withheld.detail}
        # Only the body can say whether a meta tag still asks for what the header no longer does.
        lifted = not directives or not directives.issuperset(filter(None, before))
        if lifted or (withheld and withheld.reason is Reason.AI_OPT_OUT):
            changes |= dict.fromkeys(("digest", "etag", "last_modified"))
        if lifted:
            changes |= {"state": State.QUEUED, "next_visit_at": answer.started}
        self._observe(
            self._same(answer, Outcome.NOT_MODIFIED, **changes),
            "withheld" if withheld else "same",
            noindex=self._is_noindex(directives),
            noai="noai" in directives,
        )

    def _same(self, answer: Answer, outcome: Outcome, **changes: Any) -> dict[str, Any]:
        """Returns its row of `fetches`."""
        entry = self.entry
        assert entry.capture_id and entry.capture_url and entry.captured_at and entry.payload_digest
        original = Original(
            entry.capture_id, entry.capture_url, entry.captured_at, entry.payload_digest
        )
        row = self._record(answer, outcome, repeats=None if entry.needs else original)
        self._recorder.visit(
            self._visited(answer, State.FETCHED)
            ._replace(
                reason=entry.reason if entry.state == State.FETCHED else None,
                detail=entry.detail if entry.state == State.FETCHED else None,
                junk=entry.junk and self._host.patterns.is_closed_to(entry),
                **self._validators(answer, same=True),
            )
            ._replace(**changes)
        )
        return row

    def _redirect(self, answer: Answer, target: str | None, *, permanent: bool) -> None:
        entry, chain, limit = self.entry, self._chain, self._context.settings.max_redirects
        if target is None:
            self._fail(answer, Refusal(Reason.BAD_RESPONSE, "it redirects to no http or https URL"))
            return
        if self._state(target) in chain.asked or entry.hops >= limit:
            cause = f"max_redirects is {limit}" if entry.hops >= limit else "that makes a loop"
            self._fail(
                answer, Refusal(Reason.TOO_MANY_REDIRECTS, f"it redirects to {target}; {cause}")
            )
            return
        key = identity(target)
        row = self._record(answer, Outcome.REDIRECT, location=target)
        self._recorder.visit(self._visited(answer, State.REDIRECT)._replace(redirects_to=key))
        # A page that is known to make a detour is no news, unless it was queued to be looked at.
        news = permanent or not entry.redirects_to or entry.state == State.QUEUED
        if entry.capture_id and key != entry.key and news:
            self._observe(row, "moved" if permanent else "detour", canonical=target)
        is_first = not (entry.capture_id or entry.redirects_to)
        if is_first and host_of(key) == self._host.name and split(key) != split(entry.key):
            self._learn(Sample(Fault.REDIRECT, redirects_to=key), answer)
        self._recorder.starts_moved |= self._context.rules.follow_start(entry.key, key)

        link = Link(target, role=entry.role)
        found = self._discovery.note(entry, link, key, entry.depth, answer.started)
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

    def _fail(self, answer: Answer, fault: Refusal) -> None:
        entry, now, status = self.entry, answer.started, answer.exchange.status
        fault = replace(fault, detail=self._sessions.text_redactor()(fault.detail))
        if fault.reason in (Reason.BINARY, Reason.PRIVATE_ADDRESS, Reason.INTERRUPTED):
            if answer.exchange.request:
                self._record(answer, Outcome.SKIPPED, fault=fault)
            if fault.reason is not Reason.INTERRUPTED:  # which leaves the URL due
                digest = self._context.rules.digest(self._host.pace.domain)
                self._recorder.visit(outcomes.turned_down(entry, fault, digest, now))
        else:
            row = self._record(answer, Outcome.FAILED, fault=fault)
            attempts = self._context.settings.attempts
            after = outcomes.failed(entry, fault, status, answer.ended, self._bounds, attempts)
            self._recorder.visit(after)
            if status and not (entry.capture_id or entry.failures):
                is_refused = status in (401, 403)
                self._learn(Sample(Fault.REFUSED if is_refused else Fault.NOTHING_NEW), answer)
            if after.state is State.GONE and entry.capture_id:
                self._observe(row, "gone")

    def _record(self, answer: Answer, outcome: Outcome, **more: Any) -> dict[str, Any]:
        if self._context.render_for(self.entry) != "never":  # its scripts may have shown a token
            answer = replace(answer, exchange=self._sessions.redact(answer.exchange))
        return self._recorder.fetch(answer, self.entry.role, outcome, url=self.entry.url, **more)

    def _state(self, url: str) -> tuple[str, str]:
        return self._chain.state(url, self._sessions.jar_for(url))

    def _validators(self, answer: Answer, *, same: bool = False) -> dict[str, Any]:
        headers, same = answer.exchange.headers, same or answer.exchange.status == 304
        return {
            field: outcomes.validator(headers.get(field.replace("_", "-")))
            or (getattr(self.entry, field) if same else None)
            for field in ("etag", "last_modified")
        }

    def _visited(self, answer: Answer, state: State) -> Entry:
        return outcomes.visited(self.entry, state, answer.started, self._bounds)

    def _observe(self, row: dict[str, Any], kind: str, soon: bool = False, **seen: object) -> None:
        """Queue what was seen for the extract stage."""
        shortest, longest = self._bounds
        # A site's own index of what is new is worth a conditional request whenever one is allowed.
        site_feed = self.entry.role is Role.FEED and self._context.rules.is_site_feed(self.entry)
        if site_feed or (self.entry.discovered_from or "").endswith("/robots.txt"):
            longest = shortest
        elif soon or (kind == "same" and self.entry.reason in _CLOSING):
            longest = min(longest, max(shortest, _SOON))
        context = {
            "sight": kind,
            "seed": self.entry.seed,
            "repeat": self.entry.capture_id is not None,
            "ai_barred": self._ai_barred,
            "min_days": shortest / _DAY,
            "max_days": longest / _DAY,
        }
        self._recorder.queue_for_text(row | context | seen)


def _is_query_about(url: str, page: str) -> bool:
    return len(split(url)[1]) > 1 and shape_of(identity(url), identity(page)).is_view


def _with_directives(hashed: str, tags: list[str]) -> str:
    """A body's digest, followed by what its X-Robots-Tag asked, for a 304's to be compared with."""
    return f"{hashed} {' '.join(sorted(header_directives(tags)))}" if tags else hashed
