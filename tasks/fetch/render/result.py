"""The result of rendering a page, and whether failed requests make its DOM unusable."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.render.dependencies import Dependencies
from nightcrawl.tasks.fetch.render.network import WITHHELD, FailedRequest, PageNetwork
from nightcrawl.tasks.web.charset import decode
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.render.compare import PageText
from nightcrawl.tasks.web.render.intent import Intent, operation_of
from nightcrawl.tasks.web.render.types import Dom

_NIGHTS = 3  # how long a page is retried for a failed request that it may not need
_MOST_NAMED = 5  # URLs in one note


@dataclass(frozen=True, slots=True)
class RenderResult:
    requests: PageNetwork
    dom: Dom = field(default_factory=Dom)
    faults: list[FailedRequest] = field(default_factory=list)
    text_length: int = 0
    lacks_text: bool = False  # because some of its requests failed
    is_blank: bool = False  # and of the requests to its own site, only withheld ones failed
    error: str | None = None  # why there is no DOM

    @classmethod
    def of(cls, dom: Dom, requests: PageNetwork) -> Self:
        for url, why in dom.blocked.items():
            requests.note_blocked(url, why)
        shell, faults = requests.shell, requests.faults
        plain = decode(shell.body, shell.header("content-type"))[0] if shell else ""
        text = PageText(plain, dom.markup)
        is_lacking = text.is_lacking(requests.data, [f.reply.body for f in faults if f.reply])
        if is_lacking:
            faults += requests.web_pages  # such as a login form, or a catch-all page
            # The page may also have used a stub response in a way that we cannot detect.
            faults += [
                FailedRequest(call, WITHHELD)
                for call in requests.withheld.values()
                if call.kind == "data" and call not in requests.used
                if not text.added or operation_of(call).intent is Intent.NAMED_READ
            ]
        # If scripts have added text, a failed third-party script is not to blame.
        is_explained = any(
            call.kind != "script" or requests.is_own(call.url) or not text.added
            for call, _, _ in faults
        )
        own = [refusal for call, refusal, _ in faults if requests.is_own(call.url)]
        is_blank = text.is_blank and all(refusal is WITHHELD for refusal in own)
        return cls(requests, dom, faults, text.length, is_lacking and is_explained, is_blank)

    @property
    def may_lack_a_post(self) -> bool:
        """Whether text is missing, and no transient failure on the page's site explains that."""
        faults = (fault for fault in self.faults if self.requests.is_own(fault.call.url))
        return self.lacks_text and not any(outcomes.is_transient(fault.refusal) for fault in faults)

    @property
    def needs(self) -> Dependencies:
        return Dependencies(self.requests.needs, self.text_length)

    @property
    def shortfall(self) -> Refusal | None:
        """What a usable DOM may be missing. A 404 means that there was nothing to load."""
        for call, refusal, _ in self.faults:
            if refusal.reason is not Reason.NOT_FOUND:
                detail = f"its scripts were run without {call.url}: {refusal.detail}"
                return Refusal(Reason.RENDER, detail)
        return Refusal(Reason.RENDER, self.dom.cut_short) if self.dom.cut_short else None

    @property
    def note(self) -> Refusal | None:
        """What was sent or left out on a guess, though the page need not lack anything for it."""
        notes = []
        if sent := self.requests.policy.sent_on_guess:
            detail = (
                f"its POST to {_listed(sent)} was sent with credentials, on a guess that it only "
                "reads. Add its address to `blocklist` to stop that, or its path to the site's "
                "`safe_posts` to confirm it"
            )
            notes.append(Refusal(Reason.GUESS, detail))
        withheld = {fault.call.url: None for fault in self.faults if fault.refusal is WITHHELD}
        if len(withheld) > 1:
            notes.append(Refusal(Reason.GUESS, f"it may need any of {_listed(withheld)}"))
        if self.dom.frames:
            detail = (
                f"frames from other sites are not loaded: {_listed(self.dom.frames)}. To crawl one "
                "as a page of its own, make it a seed, or widen `scope`"
            )
            notes.append(Refusal(Reason.FRAME, detail))
        return Refusal(notes[0].reason, "; ".join(one.detail for one in notes)) if notes else None

    def failure(self, before: Dependencies, failures: int, attempts: int) -> Refusal | None:
        """Why the DOM must not be stored. `before` belongs to the page's stored DOM, if any."""
        for fault in self.faults:
            is_passing = self.requests.is_own(fault.call.url) or self.lacks_text
            if is_passing and outcomes.is_transient(fault.refusal) and failures < attempts - 1:
                return _needed(fault, fault.refusal.reason)
        if self.error:
            return Refusal(Reason.RENDER, f"its scripts could not be run: {self.error}")
        for fault in self.faults:
            tries_a_night = attempts if outcomes.is_transient(fault.refusal) else 1
            if self._costs_text(fault, before, is_recent=failures < _NIGHTS * tries_a_night):
                return _needed(fault, self._reason(fault, before))
        if self.lacks_text:
            found = (f for f in self.faults if f.refusal.reason is not Reason.NOT_FOUND)
            return _needed(next(found, self.faults[0]), Reason.RENDER)
        return None

    def _costs_text(self, fault: FailedRequest, before: Dependencies, *, is_recent: bool) -> bool:
        url, stored = fault.call.url, before.text_length or 0
        is_own, is_halved = self.requests.is_own(url), 2 * self.text_length < stored
        if self.requests.is_page(fault.call):
            return True
        if before.was_answered(url) and fault.refusal is not WITHHELD:
            if fault.refusal.reason is Reason.NOT_FOUND:
                return self.lacks_text or (is_recent and bool(stored))
            return self.lacks_text or is_recent or is_own
        if before.had_failed(url):
            return False
        if is_own:
            return is_halved or (is_recent and self.text_length < stored)
        return is_halved and is_recent

    def _reason(self, fault: FailedRequest, before: Dependencies) -> Reason:
        """A page is retried if its data failed, and is gone if all of its data is gone."""
        is_all_it_had = self.lacks_text and before.was_answered(fault.call.url)
        reason = fault.refusal.reason
        if reason is Reason.NOT_FOUND:
            return reason if is_all_it_had and fault.call.kind == "data" else Reason.RENDER
        is_shared = outcomes.is_transient(fault.refusal) or reason is Reason.CLIENT_ERROR
        return reason if is_shared else Reason.RENDER


def _listed(urls: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(urls))
    more = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def _needed(fault: FailedRequest, reason: Reason) -> Refusal:
    return Refusal(reason, f"its scripts need {fault.call.url}, but {fault.refusal.detail}")
