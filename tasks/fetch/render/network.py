"""Serve the browser's requests for one rendering, and track those that fail or are withheld."""

import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.cookiejar import Cookie, CookieJar
from itertools import count
from typing import NamedTuple

from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.jobs import Job
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.render.cache import SubresourceCache, dependency_of
from nightcrawl.tasks.fetch.render.dependencies import UNSENT, Dependency
from nightcrawl.tasks.fetch.render.policy import RequestPolicy
from nightcrawl.tasks.web.http.cookies import keep_cookie
from nightcrawl.tasks.web.reasons import ACTIONS, Reason, Refusal
from nightcrawl.tasks.web.render.stub import stub_response, stubs_in
from nightcrawl.tasks.web.render.types import Call, Reply
from nightcrawl.tasks.web.urls.normalize import is_same_site

_MAX_BYTES = 64 * 2**20  # of one page
_TRIES = 3  # of a request that keeps failing
_TOO_MUCH = Refusal(Reason.RENDER, f"the page had loaded {_MAX_BYTES >> 20} MB already")
_NO_DATA = Refusal(Reason.RENDER, "the server answered with an error and no data")
_NOT_DATA = Refusal(Reason.RENDER, "the server answered with a web page")
_ERROR_FIELDS = {"error", "errors", "message", "code", "data", "extensions", "jsonrpc", "id"}
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html)", re.I)
WITHHELD = Refusal(
    Reason.ACTION,
    "it was not sent, as it might change something. If it only reads, add its path to the site's "
    "`safe_posts`, or to `include` if it is a GET",
)

_Key = tuple[str, str, bytes | None]  # method, URL and body


class FailedRequest(NamedTuple):
    call: Call
    refusal: Refusal
    reply: Reply | None = None


class PageCookies:
    """The browser sees a login session's cookies, but only the fetcher sends them.

    So they go out with their current values, and only to trusted origins.
    """

    def __init__(self, context: FetchContext, sessions: Sessions, url: str, own: CookieJar) -> None:
        self._sessions, self._url, self._own = sessions, url, own
        self._configured = CookieJar()  # from a Cookie header in the site's settings
        for name, value in context.headers_for(url).items():
            for pair in value.split(";") if name.lower() == "cookie" else ():
                keep_cookie(self._configured, url, f"{pair}; Path=/")
        self._seen: set[str] = set()  # each value that the session's cookies have had

    def initial(self) -> list[Cookie]:
        self.note_session(self._url)
        return [*self._of_session(self._url), *self._own]

    def note_session(self, url: str) -> None:
        """Record the session's cookies, which a response from this URL may have changed."""
        self._seen.update([f"{cookie.name}={cookie.value}" for cookie in self._of_session(url)])

    def without_session(self, call: Call) -> Call:
        headers = dict(call.headers)
        pairs = headers.pop("cookie", "").split("; ")
        own = "; ".join(pair for pair in pairs if pair not in self._seen)
        return replace(call, headers=headers | ({"cookie": own} if own else {}))

    def _of_session(self, url: str) -> list[Cookie]:
        return [*self._configured, *(self._sessions.jar_for(url) or ())]


@dataclass
class PageNetwork:
    """The browser's network for one page. `shell` is the page's own response, if it had a body."""

    cache: SubresourceCache
    job: Job
    policy: RequestPolicy
    url: str
    shell: Reply | None
    jar: PageCookies
    traces: bool = False  # whether its stubs are tracers
    urls: list[str] = field(default_factory=list)  # those that got a response
    data: list[bytes] = field(default_factory=list)  # the bodies of successful data requests
    code: dict[str, Reply] = field(default_factory=dict)  # scripts and stylesheets, by URL
    web_pages: list[FailedRequest] = field(default_factory=list)  # HTML instead of data or a script
    withheld: dict[int, Call] = field(default_factory=dict)  # by the number of the stub response
    sent_on: set[int] = field(default_factory=set)  # stubs that it put in requests to its own site
    _used: set[int] = field(default_factory=set)
    _numbers: "count[int]" = field(default_factory=lambda: count(1))
    _faults: dict[_Key, FailedRequest] = field(default_factory=dict)
    _failures: Counter[_Key] = field(default_factory=Counter)
    _needs: dict[str, Dependency] = field(default_factory=dict)
    _bytes: int = 0

    @property
    def cookies(self) -> list[Cookie]:
        return self.jar.initial()

    @property
    def used(self) -> list[Call]:
        """The withheld requests whose stub responses the page has tried to use."""
        return [call for number, call in list(self.withheld.items()) if number in self._used]

    @property
    def faults(self) -> list[FailedRequest]:
        """Failed script and data requests, same-site first. A successful retry removes one."""
        faults = [*(FailedRequest(call, WITHHELD) for call in self.used), *self._faults.values()]
        return sorted(faults, key=lambda fault: not self.is_own(fault.call.url))

    @property
    def was_denied(self) -> bool:
        denied = (f.call for f in self.faults if f.reply and f.reply.status in (401, 403))
        return any(self.is_own(call.url) for call in denied)

    @property
    def needs(self) -> list[Dependency]:
        failed = {fault.call.url for fault in list(self._faults.values())}
        needs = [one._replace(failed=one.url in failed) for one in list(self._needs.values())]
        unsent = {fault.call.url for fault in self.faults}.difference(one.url for one in needs)
        return needs + [Dependency(url, "data", {}, UNSENT, failed=True) for url in unsent]

    def is_own(self, url: str) -> bool:
        return is_same_site(url, self.url)

    def note_use(self, text: str) -> None:
        self._used |= stubs_in(text)

    def note_blocked(self, url: str, why: str) -> None:
        """Record a request that failed inside the browser."""
        if all(fault.call.url != url for fault in self.faults):
            self._faults["GET", url, None] = FailedRequest(
                Call(url, "data"), Refusal(Reason.RENDER, why)
            )
            for key, dependency in list(self._needs.items()):
                if dependency.url == url:  # only the browser can tell whether it still fails
                    self._needs[key] = dependency._replace(digest=None)

    def answer(self, call: Call) -> Reply | None:
        if self.shell and self.is_page(call):
            return self.shell
        if carried := stubs_in(ascii(call)):
            self._used |= carried
            if call.kind == "data" and self.is_own(call.url):
                self.sent_on |= carried
            return None
        if self.policy.forbids(call):
            return self._withhold(call)
        # The page will be rendered again. Until then it would request `/item/undefined` and so on.
        if call.kind == "data" and self.policy.plain_reads(self.used):
            return None
        if self._failures[call.method, call.url, call.body] >= _TRIES:
            return None
        call = self.jar.without_session(call)
        reply = self.cache.get(self.job, call) if self._bytes <= _MAX_BYTES else _TOO_MUCH
        self.jar.note_session(call.url)
        if isinstance(reply, Refusal) and reply.reason in ACTIONS:
            return self._withhold(call)
        if isinstance(reply, Reply) or outcomes.is_transient(reply):  # it may have arrived
            self.policy.note_sent(call)
        self._record(call, reply)
        return reply if isinstance(reply, Reply) else None

    def _withhold(self, call: Call) -> Reply | None:
        if call.method == "OPTIONS":  # a CORS preflight; the real request follows and is counted
            return stub_response(call, 0)
        self.withheld[number := next(self._numbers)] = call
        stub = stub_response(call, number, is_tracer=self.traces)
        return stub if call.kind in ("data", "beacon") else None

    def _record(self, call: Call, reply: Reply | Refusal) -> None:
        key = call.method, call.url, call.body
        refusal = _refusal_in(call, reply) if isinstance(reply, Reply) else reply
        self._faults.pop(key, None)
        if refusal and call.kind != "style":
            self._failures[key] += 1
            self._faults[key] = FailedRequest(
                call, refusal, reply if isinstance(reply, Reply) else None
            )
        if call.method == "OPTIONS" and not refusal:
            return
        if isinstance(reply, Reply):
            self._bytes += len(reply.body)
            self.urls.append(call.url)
            if call.is_code and not refusal:
                self.code[call.url] = reply
            if not refusal and call.kind in ("data", "script") and _WEB_PAGE.match(reply.body):
                self.web_pages.append(FailedRequest(call, _NOT_DATA))
            if self.is_page(call):
                self.shell = reply
            elif not (refusal or call.is_code or "script" in reply.header("content-type")):
                self.data.append(reply.body)
        # Third-party scripts are libraries and trackers, so the page's text does not depend on
        # them.
        is_source = call.kind == "data" or self.is_own(call.url) or refusal
        if is_source and call.kind != "style" and not self.is_page(call):
            dependency = dependency_of(call, reply)
            self._needs[ascii(dependency[:3])] = dependency

    def is_page(self, call: Call) -> bool:
        return call.kind == "document" and call.url == self.url


def _refusal_in(call: Call, reply: Reply) -> Refusal | None:
    """GraphQL and JSON-RPC fail with the status 200."""
    if call.kind == "data" and reply.status < 400 and b'"error' in reply.body:
        with suppress(ValueError, RecursionError, AttributeError):
            result = json.loads(reply.body)
            has_error = result.get("errors") or result.get("error")
            has_data = any((result.get("data") or {}).values()) or set(result) - _ERROR_FIELDS
            if has_error and not has_data:
                return _NO_DATA
    return outcomes.fault_of_status(reply.status)
