"""A visit to a page whose scripts may be run.

Once they have been, the URL's capture is the DOM. Its validators stay those of the plain answer,
the shell, and `needs` lists what else the DOM was made from.
"""

import re
from dataclasses import replace

from nightcrawl.storage.archive.warc import DOM_TYPE
from nightcrawl.tasks.entry import Role
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.errands.needs import Needs
from nightcrawl.tasks.fetch.errands.renderer import Renderer
from nightcrawl.tasks.fetch.errands.rendering import Rendering
from nightcrawl.tasks.fetch.errands.runner import Errand
from nightcrawl.tasks.fetch.host import RedirectChain
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.recorder import Answer
from nightcrawl.tasks.fetch.response import ParsedResponse, read_body
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.fetch.visit_writer import VisitWriter
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.http.exchange import Headers
from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.render.gain import SHELL, adds_text, scripts_of
from nightcrawl.tasks.web.urls.normalize import identity, resolve_route

_HEADING = re.compile(r"(#.*)\?id=[^&]*$")  # how docsify names a place within a route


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

    def _is_kept_as_wanted(self) -> bool:
        entry = self.entry
        return bool(entry.needs) or (entry.scripts is not None and not self._wants(entry.scripts))

    def _wants(self, scripts: str) -> bool:
        return scripts != "-" and (
            self._always or self._host.scripts.wants(self.entry.key, scripts)
        )

    def _keep(self, answer: Answer, page: ParsedResponse, digest: str) -> None:
        is_html = answer.exchange.media_type in HTML_TYPES and not self._writer.withheld(
            page.directives
        )
        scripts = scripts_of(_markup(answer)) if is_html else "-"
        if not (self._wants(scripts) or (self.entry.needs and is_html and scripts)):
            return self._writer.store(answer, page, digest, scripts=scripts)

        def then(errand: Errand, result: Rendering) -> None:
            self._rendered(errand, answer, result, scripts, page, digest)

        return self._renderer.errands.start(self._host, self._render, then)

    def _unchanged(self, answer: Answer, outcome: Outcome) -> None:
        if not (entry := self.entry).needs:
            return super()._unchanged(answer, outcome)

        def work(errand: Errand) -> Rendering | None:
            is_current = self._renderer.is_current(errand, Needs.load(entry.needs))
            return None if is_current else self._render(errand)

        def then(errand: Errand, result: Rendering | None) -> None:
            if result is None:
                Visit._unchanged(self, answer, outcome)
            else:
                self._rendered(
                    errand, answer, result, entry.scripts or "", None, entry.digest or ""
                )

        return self._renderer.errands.start(self._host, work, then)

    def _render(self, errand: Errand) -> Rendering:
        return self._renderer.render(errand, self.entry.url, self._unredacted, self._chain.cookies)

    def _rendered(
        self,
        errand: Errand,
        answer: Answer,
        result: Rendering,
        scripts: str,
        plain: ParsedResponse | None,
        digest: str,
    ) -> None:
        if errand.is_void:
            return self.leave(answer)
        entry, counts = self.entry, self._recorder.counts
        counts.update(rendered=1, withheld_requests=len(result.requests.withheld))
        if result.requests.was_denied and self._sessions.renews(entry.url):
            return self._ask_again(answer)
        attempts = self._context.settings.attempts
        failure = result.failure(Needs.load(entry.needs), entry.failures, attempts)
        counts["incomplete_renders"] += bool(failure or result.shortfall)
        if failure and (entry.needs or not plain or outcomes.may_pass(failure)):
            return self._writer.fail(answer, failure)
        page = plain if plain and result.error else self._reading(answer, result, plain)
        if failure:
            # An empty shell needs its scripts, whatever became of this page's requests.
            if result.error or not scripts.startswith(SHELL):
                self._host.scripts.learn(entry.key, scripts, gained=False)
            return self._writer.store(
                answer, replace(page, shortfall=failure), digest, scripts=scripts
            )
        if plain and not self._always:
            gained = self._adds_links(plain, page) or adds_text(_markup(answer), result.dom.markup)
            self._host.scripts.learn(entry.key, scripts, gained=gained)
            if not gained:
                plain = replace(plain, shortfall=page.shortfall)
                return self._writer.store(answer, plain, digest, scripts=scripts)
        return self._writer.store(answer, page, digest, scripts, result)

    def _reading(
        self, answer: Answer, result: Rendering, plain: ParsedResponse | None
    ) -> ParsedResponse:
        dom = result.dom
        kept = [pair for pair in answer.exchange.headers.items() if pair[0] != "content-type"]
        shown = replace(
            answer.exchange,
            body=dom.markup.encode(errors="replace"),
            media_type="text/html",
            headers=Headers([("content-type", DOM_TYPE), *kept]),
        )
        settings, wanted = self._context.settings, self._writer.wants_requisites
        page = read_body(
            shown, Role.PAGE, settings, requisites=wanted, own=self._writer.is_own_site
        )
        directives = page.directives | (plain.directives if plain else frozenset())
        closed = "nofollow" in directives and not self._writer.is_own_site
        routes = (resolve_route(_HEADING.sub(r"\1", href)) for href in dom.routes)
        more = [Link(url) for url in (*dict.fromkeys(routes), *dom.destinations) if url]
        more += [Link(url, role=Role.REQUISITE) for url in dom.media if wanted]
        links = {link.url: link for link in (*more, *(plain.links if plain else ()), *page.links)}
        loaded = set(result.requests.urls)
        return replace(
            page,
            links=[
                link._replace(nofollow=link.nofollow or (closed and link.role != Role.REQUISITE))
                for link in links.values()
                if link.role != Role.REQUISITE or link.url not in loaded
            ][: settings.max_links],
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


def _markup(answer: Answer) -> str:
    return decode(answer.exchange.body, answer.exchange.headers.get("content-type"))[0]
