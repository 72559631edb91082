"""Which of a page's requests are not sent, so that rendering it changes nothing.

A POST may read or write. With credentials, or to another site, it is withheld until a rendering
without it has shown that the page reads by it. The page is then rendered again.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.render.guess import OpaquePost, Trace, likeliest_read
from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.render.intent import Intent, Operation, operation_of
from nightcrawl.tasks.web.render.types import Call
from nightcrawl.tasks.web.urls.normalize import is_same_site


@dataclass
class RequestPolicy:
    """For one page. `known_reads` is shared with the lease's other pages."""

    context: FetchContext
    page: str
    known_reads: set[Operation]
    _allowed: set[Operation] = field(default_factory=set)
    _guesses: dict[OpaquePost, Trace] = field(default_factory=dict)
    sent_on_guess: list[str] = field(default_factory=list)  # the URLs of POSTs with credentials

    def forbids(self, call: Call) -> bool:
        method = call.headers.get("access-control-request-method", call.method)
        if call.kind == "beacon" or method not in ("GET", "HEAD", "POST"):
            return True
        if call.method == "POST" and call.kind != "data":  # a form
            return True
        is_own, is_private = is_same_site(call.url, self.page), self._is_private(call)
        if is_private and not (is_own or self.context.private_site(self.page)):
            return True  # a public page on another site must not use the session
        if call.method == "OPTIONS" or call.is_code or (is_own and not is_private):
            return False
        if self._is_declared_safe(call):
            return False
        # `Sessions` checks the URLs that get credentials. A script may send a token to other URLs.
        if is_private and not self.context.private_site(call.url) and action_in(call.url):
            return True
        operation = operation_of(call)
        is_allowed = operation in self._allowed or operation in self.known_reads
        return not (operation.intent is Intent.READ or is_allowed or self._is_guessed(call))

    def note_sent(self, call: Call) -> None:
        if call.method != "POST" or not self._is_private(call) or self._is_declared_safe(call):
            return
        if operation_of(call).intent is not Intent.READ:
            self.sent_on_guess.append(call.url)

    def is_in_safe_posts(self, url: str) -> bool:
        site = self.context.private_site(self.page) or self.context.rules.settings.site_of(
            self.page
        )
        path = urlsplit(url).path
        return any(re.fullmatch(pattern, path) for pattern in (site.safe_posts if site else ()))

    def plain_reads(self, used: Iterable[Call]) -> set[Operation]:
        """Among the withheld requests that the page has used, those that are clearly reads."""
        return {
            operation
            for call in used
            if (operation := self._undecided(call))
            if operation.intent is not Intent.UNKNOWN or not self._is_private(call)
        }

    def reconsider(
        self, withheld: Iterable[Call], used: Sequence[Call], *, lacks_text: bool, was_denied: bool
    ) -> bool:
        """Update what is allowed after a rendering. Returns whether more is allowed now."""
        reads = self.plain_reads(used)
        self.known_reads |= {read for read in reads if read.intent is not Intent.UNKNOWN}
        if not reads:  # a token may arrive as a cookie, and some uses of a stub go undetected
            is_missed = {Intent.RENEWAL: was_denied, Intent.NAMED_READ: lacks_text}
            undecided = filter(None, map(self._undecided, withheld))
            reads = {operation for operation in undecided if is_missed.get(operation.intent)}
        self._allowed |= reads
        return bool(reads)

    def may_guess(self, used: Iterable[Call]) -> bool:
        """Once the POST that feeds the page's text has been sent, no other can mend that text."""
        is_fed = any(trace >= Trace.AMONG_WORDS for trace in self._guesses.values())
        return not is_fed and any(map(self._undecided, used))

    def guess(
        self,
        earlier: Sequence[Call],
        traced: Mapping[int, Call],
        traces: Mapping[int, Trace],
        *,
        is_blank: bool,
    ) -> bool:
        """Allow the likeliest read among the POSTs that got tracers. Returns whether there is one.

        `earlier` were withheld from the rendering before.
        """
        posts = {
            n: OpaquePost.of(call, earlier) for n, call in traced.items() if self._undecided(call)
        }
        found: dict[OpaquePost, Trace] = {}
        for number, post in posts.items():
            trace = traces.get(number, Trace.NOWHERE)
            found[post] = max(trace, found.get(post, trace))
        best = likeliest_read(found, is_blank=is_blank)
        if not best or any(post != best and best.matches(traced[n]) for n, post in posts.items()):
            return False
        self._guesses[best] = found[best]
        return True

    def _undecided(self, call: Call) -> Operation | None:
        if (call.method, call.kind) != ("POST", "data"):
            return None
        operation = operation_of(call)
        is_settled = operation.intent in (Intent.READ, Intent.WRITE) or operation in self._allowed
        return None if is_settled or self._is_guessed(call) else operation

    def _is_guessed(self, call: Call) -> bool:
        return any(post.matches(call) for post in self._guesses)

    def _is_declared_safe(self, call: Call) -> bool:
        """`safe_posts` vouches for a path. The query or the body may still name an action."""
        if call.method != "POST" or not self.is_in_safe_posts(call.url):
            return False
        without_path = urlsplit(call.url)._replace(path="/").geturl()
        return operation_of(replace(call, url=without_path)).intent is not Intent.WRITE

    def _is_private(self, call: Call) -> bool:
        return any(map(self.context.private_site, (self.page, call.url)))
