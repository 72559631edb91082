"""A visit to a page whose scripts may be run.

Once they have been, the URL's capture is the DOM. Its validators stay those of the plain answer,
the shell, and `needs` lists what else the DOM was made from.
"""

import re
from dataclasses import replace
from typing import Any

from nightcrawl.storage.archive.warc import DOM_TYPE
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.errands.renderer import Renderer, Rendering
from nightcrawl.tasks.fetch.errands.runner import Errand
from nightcrawl.tasks.fetch.errands.subresources import needs_of
from nightcrawl.tasks.fetch.outcomes import Outcome
from nightcrawl.tasks.fetch.reading import Reading, read_body
from nightcrawl.tasks.fetch.recorder import Answer
from nightcrawl.tasks.fetch.visit import Visit
from nightcrawl.tasks.frontier.entry import Role
from nightcrawl.tasks.http.exchange import Headers
from nightcrawl.tasks.parse.links import Link
from nightcrawl.tasks.render.gain import adds_text, scripts_of
from nightcrawl.tasks.render.types import Dom
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.content_type import HTML_TYPES
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.urls import identity, resolve_route

_HEADING = re.compile(r"(#.*)\?id=[^&]*$")  # how docsify names a place within a route
_NIGHTS = 3  # for which a page waits on another site's data


class RenderedVisit(Visit):
    def __init__(self, renderer: Renderer, mode: str, *given: Any) -> None:
        self._renderer, self._always = renderer, mode == "always"
        super().__init__(*given)
        self._host.scripts.visit()

    def _is_kept_as_wanted(self) -> bool:
        entry = self.entry
        return bool(entry.needs) or (entry.scripts is not None and not self._wants(entry.scripts))

    def _wants(self, scripts: str) -> bool:
        if self._always or "#" in self.entry.url:
            return scripts != "-"
        return scripts != "-" and self._host.scripts.wants(self.entry.key, scripts)

    def _keep(self, answer: Answer, page: Reading, digest: str) -> None:
        is_html = answer.exchange.media_type in HTML_TYPES and not self._withheld(page.directives)
        scripts = scripts_of(_markup(answer)) if is_html else "-"
        if not (self._wants(scripts) or (self.entry.needs and is_html and scripts)):
            return self._store(answer, page, digest, scripts=scripts)

        def then(errand: Errand, result: Rendering) -> None:
            self._rendered(errand, answer, result, scripts, page, digest)

        return self._renderer.errands.start(self._host, lambda e: self._render(e, answer), then)

    def _unchanged(self, answer: Answer, outcome: Outcome) -> None:
        if not (entry := self.entry).needs:
            return super()._unchanged(answer, outcome)

        def work(errand: Errand) -> Rendering | None:
            is_current = self._renderer.is_current(errand, needs_of(entry.needs))
            return None if is_current else self._render(errand, answer)

        def then(errand: Errand, result: Rendering | None) -> None:
            if result is None:
                Visit._unchanged(self, answer, outcome)
            else:
                self._rendered(
                    errand, answer, result, entry.scripts or "", None, entry.digest or ""
                )

        return self._renderer.errands.start(self._host, work, then)

    def _render(self, errand: Errand, answer: Answer) -> Rendering:
        return self._renderer.render(errand, self.entry.url, self._unredacted)

    def _rendered(
        self,
        errand: Errand,
        answer: Answer,
        result: Rendering,
        scripts: str,
        plain: Reading | None,
        digest: str,
    ) -> None:
        if errand.is_void:
            return self.leave(answer)
        self._recorder.counts["rendered"] += 1
        if result.requests.was_denied and self._sessions.renews(self.entry.url):
            return self._ask_again(answer)
        if fault := self._fault(result):
            if self.entry.needs or not plain or outcomes.may_pass(fault):
                return self._fail(answer, fault)
            self._host.scripts.learn(self.entry.key, scripts, gained=False)
            return self._store(answer, replace(plain, shortfall=fault), digest, scripts=scripts)
        assert result.dom
        page = self._reading(answer, result, result.dom, plain)
        if plain and not (self._always or "#" in self.entry.url):
            gained = self._adds_links(plain, page) or adds_text(_markup(answer), result.dom.markup)
            self._host.scripts.learn(self.entry.key, scripts, gained=gained)
            if not gained:
                plain = replace(plain, shortfall=page.shortfall)
                return self._store(answer, plain, digest, scripts=scripts)
        dom = result.dom.markup.encode(errors="replace")
        return self._store(answer, page, digest, scripts, dom, result.requests)

    def _fault(self, result: Rendering) -> Refusal | None:
        """What keeps the DOM from being the page. An error message must not pass for its text."""
        entry, attempts = self.entry, self._context.settings.attempts
        before = {need.url for need in needs_of(entry.needs)}
        for url, fault in result.requests.faults.items():
            is_own = result.requests.is_own(url)
            was_needed = url in before and (is_own or entry.failures < _NIGHTS * attempts)
            is_passing = is_own and outcomes.may_pass(fault) and entry.failures < attempts - 1
            if is_passing or (was_needed and fault.reason is not Reason.NOT_FOUND):
                return Refusal(fault.reason, f"its scripts need {url}, but {fault.detail}")
        if result.error:
            return Refusal(Reason.RENDER, f"its scripts could not be run: {result.error}")
        return None

    def _reading(
        self, answer: Answer, result: Rendering, dom: Dom, plain: Reading | None
    ) -> Reading:
        kept = [pair for pair in answer.exchange.headers.items() if pair[0] != "content-type"]
        shown = replace(
            answer.exchange,
            body=dom.markup.encode(errors="replace"),
            media_type="text/html",
            headers=Headers([("content-type", DOM_TYPE), *kept]),
        )
        settings, wanted = self._context.settings, self._requisites
        page = read_body(shown, Role.PAGE, settings, requisites=wanted, own=self._own)
        directives = page.directives | (plain.directives if plain else frozenset())
        closed = "nofollow" in directives and not self._own
        routes = (resolve_route(_HEADING.sub(r"\1", href)) for href in dom.routes)
        more = [Link(url) for url in (*dict.fromkeys(routes), *dom.destinations) if url]
        more += [Link(url, role=Role.REQUISITE) for url in dom.media if wanted]
        links = {link.url: link for link in (*more, *(plain.links if plain else ()), *page.links)}
        loaded = set(result.requests.urls)
        refused = (
            Refusal(Reason.RENDER, f"its scripts were run without {url}: {fault.detail}")
            for url, fault in result.requests.faults.items()
            if fault.reason is not Reason.NOT_FOUND
        )
        return replace(
            page,
            links=[
                link._replace(nofollow=link.nofollow or (closed and link.role != Role.REQUISITE))
                for link in links.values()
                if link.role != Role.REQUISITE or link.url not in loaded
            ][: settings.max_links],
            directives=directives,
            canonical=None if "#" in self.entry.url else page.canonical,
            shortfall=page.shortfall or next(refused, None),
        )

    def _adds_links(self, plain: Reading, page: Reading) -> bool:
        had, entry, rules = {link.url for link in plain.links}, self.entry, self._context.rules
        return any(
            not rules.judge(link.url, key, Role.PAGE, entry.depth + 1, entry.seed, None)[1]
            for link in page.links
            if link.url not in had and link.role == Role.PAGE and not link.nofollow
            if (key := identity(link.url)) != entry.key and not self._discovery.knows(key)
        )


def _markup(answer: Answer) -> str:
    return decode(answer.exchange.body, answer.exchange.headers.get("content-type"))[0]
