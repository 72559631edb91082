"""Write the result of a visit: to the archive, the frontier and the extraction queue."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from nightcrawl.storage.archive.warc import Original
from nightcrawl.tasks.entry import Entry, Role, State
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.discovery import Discovery
from nightcrawl.tasks.fetch.errands.rendering import Rendering
from nightcrawl.tasks.fetch.errands.sessions import Sessions
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import Answer, Recorder
from nightcrawl.tasks.fetch.response import ParsedResponse
from nightcrawl.tasks.fetch_status import FetchStatus
from nightcrawl.tasks.frontier.patterns.families import Fault
from nightcrawl.tasks.frontier.patterns.learner import Sample
from nightcrawl.tasks.frontier.patterns.shapes import shape_of
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls.names import is_another_page, split
from nightcrawl.tasks.web.urls.normalize import identity

_DAY = timedelta(days=1)
_CLOSING = {"noindex": "it is no document", "nofollow": "its links are not followed"}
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

    def __post_init__(self) -> None:
        scope = self.context.rules.scopes.get(self.entry.seed or "")
        self._bounds = self.context.revisit_bounds(scope)
        self.wants_requisites = bool(scope and scope.requisites)
        self.is_own_site = self.context.rules.settings.owns(self.entry.url)

    def store(
        self,
        answer: Answer,
        page: ParsedResponse,
        digest: str,
        scripts: str | None = None,
        rendering: Rendering | None = None,
    ) -> None:
        """Make a new capture, of the answer or of the DOM that it has led to."""
        exchange, entry, redact = answer.exchange, self.entry, self.sessions.text_redactor()
        if scripts:  # what they have made of the page has not been through `request`
            page = page.redacted(redact)
        withheld = self.withheld(page.directives)
        is_start = entry.key in self.context.rules.starts
        remark = withheld or page.shortfall or (self._closed(page) if is_start else None)
        outcome = Outcome.NOT_MODIFIED if exchange.status == 304 else Outcome.OK
        row = self.record(answer, Outcome.WITHHELD if withheld else outcome, fault=remark)
        needs = redact(rendering.needs.dump()) if rendering and not withheld else None
        if needs and rendering:
            dom = rendering.dom.markup.encode(errors="replace")
            row = self.recorder.dom(row, dom) | {"role": entry.role}
            self.discovery.add_parts(entry, map(redact, rendering.requests.urls), row["fetch_id"])
        self.discovery.add_links(entry, self._links(page), row["fetch_id"], answer.started)
        self.recorder.counts["links_left_out"] += page.dropped
        junk = self.learn(self._sample(page), answer)
        # A page withheld for this run's purpose must come whole to a run with another.
        whole = withheld is not None and withheld.reason is Reason.AI_OPT_OUT
        self.recorder.visit(
            self.visited(answer, State.FETCHED)._replace(
                **(dict.fromkeys(("etag", "last_modified")) if whole else self._validators(answer)),
                reason=remark.reason if remark else None,
                detail=remark.detail if remark else None,
                digest=None if whole else digest,
                capture_id=row["fetch_id"],
                capture_url=entry.url,
                captured_at=answer.started,
                payload_digest=row["payload_digest"],
                with_requisites=self.wants_requisites,
                junk=junk,
                scripts=scripts,
                needs=needs,
            )
        )
        self.queue_for_extraction(
            row,
            FetchStatus.WITHHELD if withheld else FetchStatus.BODY,
            canonical=page.canonical,
            noindex=self.is_noindex(page.directives),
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
        if self.is_own_site or not said:
            return None
        effects = " and ".join(_CLOSING[word] for word in said)
        return Refusal(
            Reason(said[0]),
            f"it says {' and '.join(said)}, so {effects}. It will be asked again. If you run the "
            "site, set own_site = true in its [[site]] table, and crawl with --refresh",
        )

    def withheld(self, directives: frozenset[str]) -> Refusal | None:
        if "noarchive" in directives:
            return Refusal(Reason.NOARCHIVE, "the page says noarchive, so its body is not kept")
        if "noai" in directives and self.context.settings.purpose == "ai":
            return Refusal(
                Reason.AI_OPT_OUT, "purpose is ai, and the page says noai or tdm-reservation"
            )
        return None

    def unchanged(self, answer: Answer, outcome: Outcome, **changes: Any) -> dict[str, Any]:
        """Returns its row of `fetches`."""
        entry = self.entry
        assert entry.capture_id and entry.capture_url and entry.captured_at and entry.payload_digest
        original = Original(
            entry.capture_id, entry.capture_url, entry.captured_at, entry.payload_digest
        )
        row = self.record(answer, outcome, repeats=None if entry.needs else original)
        self.recorder.visit(
            self.visited(answer, State.FETCHED)
            ._replace(
                reason=entry.reason if entry.state == State.FETCHED else None,
                detail=entry.detail if entry.state == State.FETCHED else None,
                junk=entry.junk and self.host.patterns.is_closed_to(entry),
                **self._validators(answer, same=True),
            )
            ._replace(**changes)
        )
        return row

    def fail(self, answer: Answer, fault: Refusal) -> None:
        entry, now, status = self.entry, answer.started, answer.exchange.status
        fault = replace(fault, detail=self.sessions.text_redactor()(fault.detail))
        if fault.reason in (Reason.BINARY, Reason.PRIVATE_ADDRESS, Reason.INTERRUPTED):
            if answer.exchange.request:
                self.record(answer, Outcome.SKIPPED, fault=fault)
            if fault.reason is not Reason.INTERRUPTED:  # which leaves the URL due
                digest = self.context.rules.digest(self.host.pace.domain)
                self.recorder.visit(outcomes.turned_down(entry, fault, digest, now))
        else:
            row = self.record(answer, Outcome.FAILED, fault=fault)
            attempts = self.context.settings.attempts
            after = outcomes.failed(entry, fault, status, answer.ended, self._bounds, attempts)
            self.recorder.visit(after)
            if status and not (entry.capture_id or entry.failures):
                is_refused = status in (401, 403)
                self.learn(Sample(Fault.REFUSED if is_refused else Fault.NOTHING_NEW), answer)
            if after.state is State.GONE and entry.capture_id:
                self.queue_for_extraction(row, FetchStatus.GONE)

    def record(self, answer: Answer, outcome: Outcome, **more: Any) -> dict[str, Any]:
        if self.context.render_for(self.entry) != "never":  # its scripts may have shown a token
            answer = replace(answer, exchange=self.sessions.redact(answer.exchange))
        return self.recorder.fetch(answer, self.entry.role, outcome, url=self.entry.url, **more)

    def learn(self, sample: Sample, answer: Answer) -> bool:
        """Tell the host's patterns. Returns whether later visits to the URL may be postponed."""
        entry, rules = self.entry, self.context.rules
        may_postpone = rules.may_postpone(entry)
        if not (may_postpone or (entry.role is Role.PAGE and rules.settings.trap_patience)):
            return False
        return self.host.patterns.observe(entry, sample, answer.started) and may_postpone

    def _sample(self, page: ParsedResponse) -> Sample:
        fault = Fault.NOINDEX if self.is_noindex(page.directives) else None
        return Sample(fault, page.title, page.text, page.pictures, page.links)

    def is_noindex(self, directives: frozenset[str]) -> bool:
        return "noindex" in directives and not self.is_own_site

    def _validators(self, answer: Answer, *, same: bool = False) -> dict[str, Any]:
        headers, same = answer.exchange.headers, same or answer.exchange.status == 304
        return {
            field: outcomes.validator(headers.get(field.replace("_", "-")))
            or (getattr(self.entry, field) if same else None)
            for field in ("etag", "last_modified")
        }

    def visited(self, answer: Answer, state: State) -> Entry:
        return outcomes.visited(self.entry, state, answer.started, self._bounds)

    def queue_for_extraction(
        self, row: dict[str, Any], status: FetchStatus, soon: bool = False, **seen: object
    ) -> None:
        """Queue what was seen for the extract stage."""
        shortest, longest = self._bounds
        # A site's own index of what is new is worth a conditional request whenever one is allowed.
        site_feed = self.entry.role is Role.FEED and self.context.rules.is_site_feed(self.entry)
        if site_feed or (self.entry.discovered_from or "").endswith("/robots.txt"):
            longest = shortest
        elif soon or (status is FetchStatus.UNCHANGED and self.entry.reason in _CLOSING):
            longest = min(longest, max(shortest, _SOON))
        context = {
            "sight": status,
            "seed": self.entry.seed,
            "repeat": self.entry.capture_id is not None,
            "ai_barred": self.ai_barred,
            "min_days": shortest / _DAY,
            "max_days": longest / _DAY,
        }
        self.recorder.queue_for_text(row | context | seen)


def _is_query_about(url: str, page: str) -> bool:
    return len(split(url)[1]) > 1 and shape_of(identity(url), identity(page)).is_view
