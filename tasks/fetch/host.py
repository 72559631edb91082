"""One host during a lease, and the order in which its URLs are requested."""

import heapq
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import dataclass, field
from http.cookiejar import CookieJar
from itertools import count

from nightcrawl.tasks.entry import BUDGETED, Entry, Role
from nightcrawl.tasks.fetch.host_state import HostState
from nightcrawl.tasks.frontier.patterns.learner import Patterns
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.render.predictor import RenderPredictor


@dataclass(slots=True)
class RedirectChain:
    """A chain of redirects so far. Cookies last as long as it does."""

    cookies: CookieJar = field(default_factory=CookieJar)
    entries: dict[str, Entry] = field(default_factory=dict)
    asked: set[tuple[str, str]] = field(default_factory=set)

    def state(self, url: str, session: CookieJar | None) -> tuple[str, str]:
        """The same URL with the same cookies would give the same response: a redirect loop."""
        cookies = session or self.cookies
        return url, str(cookies) if len(cookies) else ""


@dataclass(frozen=True, slots=True)
class QueuedUrl:
    entry: Entry
    chain: RedirectChain | None = None
    bounce: bool = False  # a redirect back into its own chain, which must be followed now


class HostQueue:
    """Redirects go first. Then new pages, revisits and other URLs, round robin. Junk goes last.

    The allowance, if there is one, limits the requests for feeds and for new pages.
    """

    def __init__(self, discoveries: int | None) -> None:
        self._allowance = discoveries
        self._first: deque[QueuedUrl] = deque()
        self._revisits: deque[Entry] = deque()
        self._support: deque[Entry] = deque()  # sitemaps and requisites
        self._feeds: deque[Entry] = deque()
        self._junk: deque[Entry] = deque()
        self._new: dict[str, Entry] = {}
        self._scores: dict[str, float] = {}
        self._heap: list[tuple[float, int, str]] = []
        self._order = count()
        self._lane = 0

    @property
    def bouncing(self) -> bool:
        return bool(self._first) and self._first[0].bounce

    def __bool__(self) -> bool:
        exploring = (self._new or self._feeds or self._junk) and self._allowance != 0
        return bool(self._first or self._revisits or self._support or exploring)

    def add(self, entry: Entry) -> None:
        if entry.junk or (entry.reason in (Reason.JUNK, Reason.TRAP) and not entry.capture_id):
            self._junk.append(entry)
        elif entry.role is Role.FEED:
            self._feeds.append(entry)
        elif entry.role is not Role.PAGE:
            self._support.append(entry)
        elif entry.capture_id:
            self._revisits.append(entry)
        else:
            self._new[entry.key] = entry
            self._rank(entry.key, entry.score)

    def credit(self, key: str, gain: float) -> None:
        """Another link to a waiting URL moves it up."""
        if gain and key in self._new:
            self._rank(key, self._scores[key] + gain)

    def redirect(self, queued: QueuedUrl) -> None:
        """Request a redirect's target next. With no allowance left, it waits in the frontier."""
        if queued.entry.role in BUDGETED and self._allowance is not None:
            if self._allowance == 0 and not queued.bounce:
                return
            self._allowance = max(0, self._allowance - 1)
        self._first.appendleft(queued)

    def put_back(self, queued: QueuedUrl) -> None:
        self._first.appendleft(queued)

    def refund(self, queued: QueuedUrl) -> None:
        """Return the allowance for a URL that turned out to need no request."""
        entry = queued.entry
        if self._allowance is not None and entry.role in BUDGETED:
            self._allowance += entry.role is Role.FEED or not entry.capture_id or bool(entry.junk)

    def take(self) -> QueuedUrl:
        if self._first:
            return self._first.popleft()
        if not (self._new or self._feeds or self._support or self._revisits):
            return self._paid(self._junk.popleft())
        while True:
            lane, self._lane = self._lane, (self._lane + 1) % 3
            if lane == 0 and self._new and self._allowance != 0:
                return self._paid(self._best_new())
            if lane == 1 and self._support:
                return QueuedUrl(self._support.popleft())
            if lane == 1 and self._feeds and self._allowance != 0:
                return self._paid(self._feeds.popleft())
            if lane == 2 and self._revisits:
                return QueuedUrl(self._revisits.popleft())

    def _paid(self, entry: Entry) -> QueuedUrl:
        if self._allowance is not None:
            self._allowance -= 1
        return QueuedUrl(entry)

    def _rank(self, key: str, score: float) -> None:
        self._scores[key] = score
        heapq.heappush(self._heap, (-score, next(self._order), key))

    def _best_new(self) -> Entry:
        # A URL that moved up is in the heap more than once, and its best place comes out first.
        while (key := heapq.heappop(self._heap)[2]) not in self._new:
            pass
        return self._new.pop(key)._replace(score=self._scores.pop(key))


@dataclass(frozen=True, slots=True)
class RobotsRequest:
    """A request for an origin's robots.txt. After redirects, `url` may be on another host."""

    origin: str
    url: str
    hops: int = 0
    for_tdm: bool = False  # the request is for tdmrep.json instead


@dataclass(slots=True)
class Subrequest:
    """A request of a render or login job. `borrow` reports a host that the lease lacks."""

    url: str
    role: str
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes | None = None
    withheld: bool = False  # neither body is archived
    method: str | None = None  # if not GET, or POST with a body
    cookies: str = ""  # a rendered page's own, as a Cookie header
    response: Future[Exchange] = field(default_factory=Future)
    borrow: Callable[[str], Refusal] | None = None

    def refuse(self, refusal: Refusal) -> None:
        if self.response.set_running_or_notify_cancel():
            self.response.set_result(Exchange(self.url, failure=refusal))


@dataclass(slots=True, eq=False)
class Host:
    state: HostState
    delay: float
    queue: HostQueue
    patterns: Patterns = field(default_factory=Patterns)
    scripts: RenderPredictor = field(default_factory=RenderPredictor)
    follows: bool = False
    has_more: bool = False
    robots_requests: deque[RobotsRequest] = field(default_factory=deque)
    subrequests: deque[Subrequest] = field(default_factory=deque)
    occupied: bool = False  # a job is running, or has been left to a later lease
    looked_up: bool = False
    changed: bool = False  # since its state was last handed over

    @property
    def name(self) -> str:
        return self.state.host
