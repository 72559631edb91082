"""A visit to a page that may be rendered in the browser.

The capture of a rendered page is its DOM. Its validators are still those of the plain response (the
shell), and `Entry.needs` lists the subresources that the DOM depends on.
"""

import re
from dataclasses import replace

from nightcrawl.storage.archive.warc import DOM_TYPE
from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.host import RedirectChain
from nightcrawl.tasks.fetch.jobs import Job
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.render.dependencies import Dependencies
from nightcrawl.tasks.fetch.render.renderer import Renderer
from nightcrawl.tasks.fetch.render.result import RenderResult
from nightcrawl.tasks.fetch.response import ParsedResponse
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.fetch.visit_writer import VisitWriter
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.http.exchange import Headers
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.render.compare import SHELL, adds_text, script_signature
from nightcrawl.tasks.web.urls.normalize import identity, resolve_route

_HEADING = re.compile(r"(#.*)\?id=[^&]*$")  # docsify's anchor within a route


class RenderedVisit(Visit):
    def __init__(
        self, writer: VisitWriter, chain: RedirectChain, renderer: Renderer, mode: str
    ) -> None:
        self._renderer, self._mode = renderer, mode
        super().__init__(writer, chain)
        self._host.scripts.visit()

    @property
    def _always(self) -> bool:
        return self._mode == "always" or "#" in self.entry.url

    @property
    def _markup(self) -> str:
        return decode(self._exchange.body, self._exchange.headers.get("content-type"))[0]

    def _matches_render_mode(self) -> bool:
        entry = self.entry
        return bool(entry.needs) or (entry.scripts is not None and not self._wants(entry.scripts))

    def _wants(self, scripts: str) -> bool:
        """Whether to render a page with this script signature. "-" stands for no HTML body."""
        predictor = self._host.scripts
        return scripts != "-" and (self._always or predictor.wants(self.entry.key, scripts))

    def _handle_new_body(self, page: ParsedResponse, digest: str) -> None:
        is_kept = not self._writer.withheld(page.directives)
        is_html = is_kept and self._exchange.media_type in HTML_TYPES
        scripts = script_signature(self._markup) if is_html else "-"
        if not (self._wants(scripts) or (self.entry.needs and is_html and scripts)):
            return self._writer.store(page, digest, scripts=scripts)

        def then(job: Job, result: RenderResult) -> None:
            self._handle_rendered(job, result, scripts, page, digest)

        return self._renderer.jobs.start(self._host, self._render, then)

    def _handle_unchanged(self, outcome: Outcome) -> None:
        if not (entry := self.entry).needs:
            return super()._handle_unchanged(outcome)

        def work(job: Job) -> RenderResult | None:
            is_current = self._renderer.is_current(job, entry.url, Dependencies.load(entry.needs))
            return None if is_current else self._render(job)

        def then(job: Job, result: RenderResult | None) -> None:
            if result is None:
                Visit._handle_unchanged(self, outcome)
            else:
                self._handle_rendered(job, result, entry.scripts or "", None, entry.digest or "")

        return self._renderer.jobs.start(self._host, work, then)

    def _render(self, job: Job) -> RenderResult:
        return self._renderer.render(job, self.entry.url, self._unredacted, self._chain.cookies)

    def _handle_rendered(
        self,
        job: Job,
        result: RenderResult,
        scripts: str,
        plain: ParsedResponse | None,
        digest: str,
    ) -> None:
        if job.is_abandoned:
            return self._leave_due()
        entry, counts, note = self.entry, self._recorder.counts, result.note
        counts.update(rendered=1, withheld_requests=len(result.requests.withheld))
        counts["guessed_posts"] += len(result.requests.policy.sent_on_guess)
        counts["frames_left_out"] += len(result.dom.frames)
        if result.requests.was_denied and self._sessions.renews(entry.url):
            return self._retry_after_login()
        attempts = self._context.settings.attempts
        failure = result.failure(Dependencies.load(entry.needs), entry.failures, attempts)
        counts["incomplete_renders"] += bool(failure or result.shortfall)
        if failure and (entry.needs or not plain or outcomes.is_transient(failure)):
            return self._writer.fail(failure.with_note(note))
        page = plain if plain and result.error else self._parse_dom(result, plain)
        if failure:
            # An empty shell always needs rendering, even if this page's requests failed.
            if result.error or not scripts.startswith(SHELL):
                self._host.scripts.learn(entry.key, scripts, gained=False)
            return self._writer.store(replace(page, shortfall=failure), digest, scripts, note=note)
        loaded = result.requests.urls
        if plain and not self._always:
            gained = self._adds_links(plain, page) or adds_text(self._markup, result.dom.markup)
            self._host.scripts.learn(entry.key, scripts, gained=gained)
            if not gained:
                # A replay runs the scripts, and so needs what they load, even if it adds no text.
                links = _joined(plain.links, [x for x in page.links if x.role == Role.REQUISITE])
                plain = replace(plain, links=links, shortfall=page.shortfall)
                return self._writer.store(plain, digest, scripts, note=note, loaded=loaded)
        return self._writer.store(page, digest, scripts, result, note, loaded)

    def _parse_dom(self, result: RenderResult, plain: ParsedResponse | None) -> ParsedResponse:
        dom = result.dom
        kept = [pair for pair in self._exchange.headers.items() if pair[0] != "content-type"]
        shown = replace(
            self._exchange,
            body=dom.markup.encode(errors="replace"),
            media_type="text/html",
            headers=Headers([("content-type", DOM_TYPE), *kept]),
        )
        page, wanted = self._writer.parse(shown), self._writer.wants_requisites
        directives = page.directives | (plain.directives if plain else frozenset())
        closed = "nofollow" in directives and not self._writer.is_own_site
        routes = (resolve_route(_HEADING.sub(r"\1", href)) for href in dom.routes)
        more = [Link(url) for url in (*dict.fromkeys(routes), *dom.destinations) if url]
        more += map(Link, dom.frames)
        more += [Link(url, role=Role.REQUISITE) for url in dom.media if wanted]
        links = {link.url: link for link in (*more, *(plain.links if plain else ()), *page.links)}
        # The browser has asked only for those fonts, pictures and modules that it needed at once.
        named = self._renderer.requisites_in(result.requests.code) if wanted else ()
        every = _joined(list(links.values()), [Link(url, role=Role.REQUISITE) for url in named])
        loaded = set(result.requests.urls)
        return replace(
            page,
            links=[
                link._replace(nofollow=link.nofollow or (closed and link.role != Role.REQUISITE))
                for link in every
                if link.role != Role.REQUISITE or link.url not in loaded
            ][: self._context.settings.max_links],
            directives=directives,
            canonical=None if "#" in self.entry.url else page.canonical,
            shortfall=page.shortfall or result.shortfall,
        )

    def _adds_links(self, plain: ParsedResponse, page: ParsedResponse) -> bool:
        had, entry, rules = {link.url for link in plain.links}, self.entry, self._context.rules
        return any(
            not rules.judge(link.url, key, Role.PAGE, entry.depth + 1, entry.seed, None)[1]
            for link in page.links
            if link.url not in had and link.role == Role.PAGE and not link.nofollow
            if (key := identity(link.url)) != entry.key and not self._discovery.knows(key)
        )


def _joined(links: list[Link], more: list[Link]) -> list[Link]:
    known = {link.url for link in links}
    return [*links, *(link for link in more if link.url not in known)]
