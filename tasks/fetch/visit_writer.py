"""Write the result of a visit: to the archive, the frontier and the extraction queue."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from nightcrawl.storage.archive.warc import Original
from nightcrawl.tasks.entry import Entry, Role, State
from nightcrawl.tasks.fetch import outcomes, usual_sitemaps
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import Discovery
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import Recorder, Response
from nightcrawl.tasks.fetch.render.result import RenderResult
from nightcrawl.tasks.fetch.response import ParsedResponse, read_body, withheld_by
from nightcrawl.tasks.fetch_status import FetchStatus
from nightcrawl.tasks.frontier.patterns.learner import Sample
from nightcrawl.tasks.frontier.patterns.shapes import shape_of
from nightcrawl.tasks.frontier.patterns.stats import Fault
from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.text.body_hashes import BodyHashes
from nightcrawl.tasks.web.urls.names import is_another_page, split
from nightcrawl.tasks.web.urls.normalize import identity

_DAY = timedelta(days=1)
_DIRECTIVE_EFFECTS = {"noindex": "it is no document", "nofollow": "its links are not followed"}
_PAGE_TYPES = {*HTML_TYPES, "text/plain"}
_SOON = timedelta(days=2)


@dataclass
class VisitWriter:
    context: FetchContext
    recorder: Recorder
    discovery: Discovery
    sessions: Sessions
    host: Host
    entry: Entry
    ai_barred: bool  # robots.txt or tdmrep.json opts the URL out of AI use
    response: Response = field(init=False)  # set by `Visit.conclude`

    def __post_init__(self) -> None:
        scope = self.context.rules.scopes.get(self.entry.seed or "")
        self._bounds = self.context.revisit_bounds(scope)
        self.wants_requisites = bool(scope and scope.requisites)
        self.is_own_site = self.context.rules.settings.owns(self.entry.url)

    def parse(self, exchange: Exchange) -> ParsedResponse:
        settings, own = self.context.settings, self.is_own_site
        return read_body(
            exchange, self.entry.role, settings, requisites=self.wants_requisites, own=own
        )

    def store(
        self,
        page: ParsedResponse,
        digest: str,
        scripts: str | None = None,
        rendering: RenderResult | None = None,
        note: Refusal | None = None,
        loaded: Sequence[str] = (),
    ) -> None:
        """Store a new capture: the response, or its DOM. `loaded` is what a browser requested."""
        exchange, entry, redact = self.response.exchange, self.entry, self.sessions.text_redactor()
        if scripts is not None:  # links from a rendered DOM have not been redacted yet
            page = page.redacted(redact)
        withheld = self.withheld(page.directives)
        is_start = entry.key in self.context.rules.start_keys
        remark = withheld or page.shortfall or (self._seed_warning(page) if is_start else None)
        note = note and replace(note, detail=redact(note.detail))
        remark = remark.with_note(note) if remark else note
        outcome = Outcome.NOT_MODIFIED if exchange.status == 304 else Outcome.OK
        row = self.record(Outcome.WITHHELD if withheld else outcome, fault=remark)
        needs = redact(rendering.needs.dump()) if rendering and not withheld else None
        if needs and rendering:
            dom = rendering.dom.markup.encode(errors="replace")
            row = self.recorder.dom(row, dom) | {"role": entry.role}
        if loaded and not withheld:
            self.discovery.add_subresources(entry, map(redact, loaded), row["fetch_id"])
        self.discovery.add_links(entry, self._links(page), row["fetch_id"], self.response.started)
        if is_start and entry.role is Role.PAGE:
            sitemaps = usual_sitemaps.of_folder(entry, self.context.rules, page.links)
            self.discovery.add_sitemaps(entry, sitemaps, self.response.started)
        self.recorder.counts["links_left_out"] += page.dropped
        junk = self.learn(self._sample(page))
        # Keep no validators for an AI opt-out: a run with another `purpose` needs the full body.
        is_opt_out = withheld is not None and withheld.reason is Reason.AI_OPT_OUT
        validators = self._validators() | {"digest": digest}
        self.update_entry(
            State.FETCHED,
            **(dict.fromkeys(validators) if is_opt_out else validators),
            reason=remark.reason if remark else None,
            detail=remark.detail if remark else None,
            capture_id=row["fetch_id"],
            capture_url=entry.url,
            captured_at=self.response.started,
            payload_digest=row["payload_digest"],
            with_requisites=self.wants_requisites,
            junk=junk,
            scripts=scripts,
            needs=needs,
        )
        self.queue_for_extraction(
            row,
            FetchStatus.WITHHELD if withheld else FetchStatus.BODY,
            body_hashes=self.body_hashes(page) if withheld else None,
            canonical=page.canonical,
            noindex=self.is_noindex(page.directives),
            noai="noai" in page.directives,
            # The same response, but rendering was turned on or off. That is no change.
            baseline=digest == entry.digest and bool(needs) != bool(entry.needs),
            revisit_soon=bool(remark and remark.reason in (Reason.NOINDEX, Reason.NOFOLLOW)),
        )

    def _links(self, page: ParsedResponse) -> list[Link]:
        """The links to follow. A renamed page links to its new URL, but not to that URL's views."""
        target, entry = page.canonical, self.entry
        if not (target and entry.capture_id and is_another_page(identity(target), entry.key)):
            return page.links
        own = [link for link in page.links if not _is_page_or_view(link.url, target)]
        return [*own, Link(target, nofollow="nofollow" in page.directives)]

    def _seed_warning(self, page: ParsedResponse) -> Refusal | None:
        """Explain a seed's noindex or nofollow, which leaves its crawl with little or nothing."""
        said = [word for word in _DIRECTIVE_EFFECTS if word in page.directives]
        if self.is_own_site or not said:
            return None
        effects = " and ".join(_DIRECTIVE_EFFECTS[word] for word in said)
        return Refusal(
            Reason(said[0]),
            f"it says {' and '.join(said)}, so {effects}. It will be asked again. If you run the "
            "site, set own_site = true in its [[site]] table, and crawl with --refresh",
        )

    def withheld(self, directives: frozenset[str]) -> Refusal | None:
        return withheld_by(directives, self.context.settings)

    def body_hashes(self, page: ParsedResponse) -> str | None:
        """What shows whether a withheld body is an error page. A file such as a PDF is none."""
        if self.entry.role is not Role.PAGE or self.response.exchange.media_type not in _PAGE_TYPES:
            return None
        anchors = (link.anchor for link in page.links)
        return BodyHashes.of(self.entry.key, page.title, page.text(), anchors).dump()

    def unchanged(self, outcome: Outcome, **changes: Any) -> dict[str, Any]:
        """Record a visit that found no change. Returns its row of `fetches`."""
        entry = self.entry
        assert entry.capture_id and entry.capture_url and entry.captured_at and entry.payload_digest
        original = Original(
            entry.capture_id, entry.capture_url, entry.captured_at, entry.payload_digest
        )
        row = self.record(outcome, repeats=None if entry.needs else original)
        fields = {
            "reason": entry.reason if entry.state == State.FETCHED else None,
            "detail": entry.detail if entry.state == State.FETCHED else None,
            "junk": entry.junk and self.host.patterns.is_closed_to(entry),
        }
        self.update_entry(State.FETCHED, **(fields | self._validators(same=True) | changes))
        return row

    def fail(self, fault: Refusal) -> None:
        entry, now, status = self.entry, self.response.started, self.response.exchange.status
        fault = replace(fault, detail=self.sessions.text_redactor()(fault.detail))
        if fault.reason in (Reason.BINARY, Reason.PRIVATE_ADDRESS, Reason.INTERRUPTED):
            if self.response.exchange.request:
                self.record(Outcome.SKIPPED, fault=fault)
            if fault.reason is not Reason.INTERRUPTED:  # which leaves the URL due
                digest = self.context.rules.digest(self.host.state.domain)
                self.recorder.visit(outcomes.rejected(entry, fault, digest, now))
        else:
            row = self.record(Outcome.FAILED, fault=fault)
            attempts, ended = self.context.settings.attempts, self.response.ended
            after = outcomes.failed(entry, fault, status, ended, self._bounds, attempts)
            self.recorder.visit(after)
            if status and not (entry.capture_id or entry.failures):
                is_refused = status in (401, 403)
                self.learn(Sample(Fault.REFUSED if is_refused else Fault.NOTHING_NEW))
            if after.state is State.GONE and entry.capture_id:
                self.queue_for_extraction(row, FetchStatus.GONE)

    def record(self, outcome: Outcome, **more: Any) -> dict[str, Any]:
        """Archive the response, and return its row of `fetches`."""
        response = self.response
        if self.context.render_for(self.entry) != "never":  # its scripts may have shown a token
            response = replace(response, exchange=self.sessions.redact(response.exchange))
        return self.recorder.fetch(response, self.entry.role, outcome, url=self.entry.url, **more)

    def learn(self, sample: Sample) -> bool:
        """Report to the host's URL patterns. Returns whether revisits may be postponed."""
        entry, rules = self.entry, self.context.rules
        may_postpone = rules.may_postpone(entry)
        if not (may_postpone or (entry.role is Role.PAGE and rules.settings.trap_patience)):
            return False
        return self.host.patterns.observe(entry, sample, self.response.started) and may_postpone

    def _sample(self, page: ParsedResponse) -> Sample:
        fault = Fault.NOINDEX if self.is_noindex(page.directives) else None
        return Sample(fault, page.title, page.text, page.pictures, page.links)

    def is_noindex(self, directives: frozenset[str]) -> bool:
        return "noindex" in directives and not self.is_own_site

    def _validators(self, *, same: bool = False) -> dict[str, Any]:
        """The response's ETag and Last-Modified. For an unchanged body, absent ones are kept."""
        exchange = self.response.exchange
        headers, same = exchange.headers, same or exchange.status == 304
        return {
            name: outcomes.validator(headers.get(name.replace("_", "-")))
            or (getattr(self.entry, name) if same else None)
            for name in ("etag", "last_modified")
        }

    def update_entry(self, new_state: State, **changes: Any) -> None:
        """Record the visit in the frontier."""
        entry = outcomes.visited(self.entry, new_state, self.response.started, self._bounds)
        self.recorder.visit(entry._replace(**changes))

    def queue_for_extraction(
        self, row: dict[str, Any], status: FetchStatus, revisit_soon: bool = False, **seen: object
    ) -> None:
        """Add the visit to the extraction queue, with the bounds for its next visit."""
        shortest, longest = self._bounds
        # A site's own feed or sitemap lists what is new, so check it as often as allowed.
        site_feed = self.entry.role is Role.FEED and self.context.rules.is_site_feed(self.entry)
        if site_feed or (self.entry.discovered_from or "").endswith("/robots.txt"):
            longest = shortest
        elif revisit_soon or (
            status is FetchStatus.UNCHANGED and self.entry.reason in _DIRECTIVE_EFFECTS
        ):
            longest = min(longest, max(shortest, _SOON))
        context = {
            "sight": status,
            "seed": self.entry.seed,
            "repeat": self.entry.capture_id is not None,
            "ai_barred": self.ai_barred,
            "min_days": shortest / _DAY,
            "max_days": longest / _DAY,
        }
        self.recorder.queue_for_extraction(row | context | seen)


def _is_page_or_view(url: str, page: str) -> bool:
    has_query = len(split(url)[1]) > 1
    return url == page or (has_query and shape_of(identity(url), identity(page)).is_view)
