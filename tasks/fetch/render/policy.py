"""Which of a page's requests are not sent, so that rendering it changes nothing.

A POST may read or write. With credentials, or to another site, it is withheld until a rendering
without it has shown that the page reads by it. The page is then rendered again.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from nightcrawl.tasks.fetch.context import FetchContext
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
        # `Sessions` checks the URLs that get credentials. A script may send a token to other URLs.
        if is_private and not self.context.private_site(call.url) and action_in(call.url):
            return True
        operation = operation_of(call)
        return operation.intent is not Intent.READ and not self._allows(operation)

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
        if not reads and lacks_text:  # allow one more at a time, until the page has its text
            reads = set([*filter(None, map(self._undecided, used))][:1])
        self._allowed |= reads
        return bool(reads)

    def _undecided(self, call: Call) -> Operation | None:
        if (call.method, call.kind) != ("POST", "data"):
            return None
        operation = operation_of(call)
        is_settled = operation.intent in (Intent.READ, Intent.WRITE) or operation in self._allowed
        return None if is_settled else operation

    def _allows(self, operation: Operation) -> bool:
        return operation in self._allowed or operation in self.known_reads

    def _is_private(self, call: Call) -> bool:
        return any(map(self.context.private_site, (self.page, call.url)))
