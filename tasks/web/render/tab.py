"""One page in the browser: answer its requests, let it settle, and read what it shows."""

import asyncio
import re
import time
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from http.cookiejar import Cookie
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Frame, Page, Request

from nightcrawl.tasks.web.render.stub import NAME, without_stubs
from nightcrawl.tasks.web.render.types import Call, Dom, Network, RenderError
from nightcrawl.tasks.web.urls.normalize import is_same_site, resolve

INTERCEPT_ALL = {"patterns": [{"urlPattern": "*"}]}
_SCRIPT, _STUB_SCRIPT = (Path(__file__).with_name(name) for name in ("page.js", "stub.js"))
_KINDS = {"Document": "document", "Script": "script", "Stylesheet": "style", "Ping": "beacon"}
# "Other" is a preload, a JSON module or a worker's script.
_KINDS |= dict.fromkeys(("XHR", "Fetch", "Preflight", "Other"), "data")
_MEDIA = ("Image", "Font", "Media")
_MAX_CALLS = 300
_CALLS_AT_ONCE = 16
# Limits in seconds. Time spent waiting for the fetcher does not count.
_SETTLE, _SETTLE_BLANK, _SETTLE_SCROLLED, _HUNG = 6.0, 2.0, 2.0, 10.0
_QUIET = 0.12  # seconds without a change, after which a page has settled
_MAX_SCROLLS = 10
# Limits on data requests in a row that add no text. More repeats mean that the page is polling.
_IDLE_REPEATS, _IDLE_CALLS = 12, 40
_TIMESTAMP = re.compile(r"\d{6,}")
_TOO_MANY = f"the page had made {_MAX_CALLS} requests already"
_REJECTED = "the browser rejected the answer, most likely for its CORS headers"
_NO_STREAMS = "WebSockets and event streams are not opened"


@dataclass
class Tab:
    url: str
    network: Network
    max_size: int
    _dom: Dom = field(default_factory=Dom)
    _pending: set[asyncio.Future[Any]] = field(default_factory=set)
    _threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(_CALLS_AT_ONCE))
    _calls: int = 0
    _idle_calls: Counter[str] = field(default_factory=Counter)
    _main: str | None = None  # the frame of its first request
    _page: Page | None = None
    _context_id: str | None = None

    async def read(self, context: BrowserContext) -> Dom:
        await context.add_init_script(path=_SCRIPT)
        await context.add_init_script(path=_STUB_SCRIPT)
        await _add_cookies(context, self.network.cookies)
        self._page = page = await context.new_page()
        page.on("console", lambda message: self.network.note_use(message.text))
        page.on("requestfailed", self._note_failure)
        page.on("websocket", lambda socket: self._dom.blocked.update({socket.url: _NO_STREAMS}))
        # Playwright's own routing lets a redirect's target through, or else cannot follow it.
        session = await context.new_cdp_session(page)
        session.on("Fetch.requestPaused", lambda event: self.intercept(session, event))
        await session.send("Fetch.enable", INTERCEPT_ALL)
        target = await session.send("Target.getTargetInfo")
        self._context_id = target["targetInfo"]["browserContextId"]
        try:
            await page.goto(self.url, wait_until="commit", timeout=0)
            await self._settle(page, _SETTLE)
            for _ in range(_MAX_SCROLLS):
                if not await _evaluate(page.main_frame, "scroll()"):
                    break
                await self._settle(page, _SETTLE_SCROLLED)
            else:
                self._dom.cut_short = f"it was still growing after {_MAX_SCROLLS} scrolls"
            self.network.note_use(markup := await self._markup(page.main_frame))
            self._dom.with_stubs = f"<!doctype html>{markup}"
            self._dom.markup = without_stubs(self._dom.with_stubs)
            return self._dom
        finally:
            for pending in self._pending:
                pending.cancel()
            self._threads.shutdown(wait=False, cancel_futures=True)

    def owns(self, target: dict[str, Any]) -> bool:
        """Whether a target of Chromium's is part of this page. A window that it opens is not."""
        return bool(target["type"] != "page" and target["browserContextId"] == self._context_id)

    def intercept(self, session: CDPSession, event: dict[str, Any]) -> None:
        """Answer a request that the browser has paused."""
        call = self._call(event)
        answering = asyncio.ensure_future(self._answer(session, event["requestId"], call))
        self._pending.add(answering)
        answering.add_done_callback(self._pending.discard)

    async def _settle(self, page: Page, limit: float) -> None:
        spent, grew_at, longest = 0.0, 0.0, 0
        while spent < limit and not (longest and self._is_polling):
            if longest and self._idle_calls.total() > _IDLE_CALLS:
                self._dom.cut_short = (
                    f"it was stopped after {_IDLE_CALLS} requests that added no text"
                )
                return
            began, calls = time.monotonic(), self._calls
            await asyncio.sleep(_QUIET)
            is_busy, text = await self._activity(page.main_frame)
            if text > longest:
                grew_at, longest = spent, text
                self._idle_calls.clear()
            if self._pending:
                continue
            spent += time.monotonic() - began
            is_quiet = not is_busy and calls == self._calls
            if is_quiet and (text or spent > _SETTLE_BLANK):
                return
        # A clock or an animation never settles either, but it adds no text.
        if grew_at > limit / 2:
            self._dom.cut_short = f"its text was still growing after {limit:g} s"

    @property
    def _is_polling(self) -> bool:
        return max(self._idle_calls.values(), default=0) > _IDLE_REPEATS

    async def _activity(self, frame: Frame) -> tuple[bool, int]:
        """Whether a frame or its children were busy since the last call, and their text length."""
        children = map(self._activity, self._shown(frame.child_frames))
        seen, *inner = await asyncio.gather(
            _evaluate(frame, "look()"), *children, return_exceptions=True
        )
        if isinstance(seen, BaseException):
            raise seen
        found = [(seen["busy"], seen["text"]), *(one for one in inner if isinstance(one, tuple))]
        return any(is_busy for is_busy, _ in found), sum(text for _, text in found)

    async def _markup(self, frame: Frame) -> str:
        for child in self._shown(frame.child_frames):
            with suppress(Error):  # it has gone meanwhile
                if markup := await self._markup(child):
                    given = [await child.frame_element(), markup]
                    await frame.evaluate("(given) => __nightcrawl.embed(...given)", given)
        if not (found := await _evaluate(frame, f"read({self.max_size})")):
            raise RenderError(f"it grew past max_html_size, which is {self.max_size:,} bytes")
        self._dom.routes += found["links"]
        return str(found["markup"])

    def _call(self, event: dict[str, Any]) -> Call | None:
        """None for a request that is not to be made."""
        request, kind = event["request"], _KINDS.get(event["resourceType"])
        headers = {name.lower(): value for name, value in request["headers"].items()}
        method, accept = request["method"], headers.get("accept", "")
        if not (url := resolve(request["url"])):
            return None
        if event["resourceType"] in _MEDIA:
            self._dom.media.append(url)
        if kind == "document" and event["frameId"] == self._main:
            if method == "GET" and NAME not in url:
                self._dom.destinations.append(url)
            return None
        self._main = self._main or event["frameId"]
        is_icon = event["resourceType"] == "Other" and accept.startswith("image/")
        if not kind or is_icon or "prefetch" in headers.get("sec-purpose", ""):
            return None
        if kind == "document" and not is_same_site(url, self.url):
            if method == "GET" and NAME not in url and url not in self._dom.frames:
                self._dom.frames.append(url)
            return None
        if accept == "text/event-stream" or self._calls >= _MAX_CALLS:
            self._dom.blocked[url] = _TOO_MANY if self._calls >= _MAX_CALLS else _NO_STREAMS
            return None
        self._calls += 1
        parts = (b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
        return Call(url, kind, headers, method, b"".join(parts) if method == "POST" else None)

    async def _answer(self, session: CDPSession, request_id: str, call: Call | None) -> None:
        loop, answer = asyncio.get_running_loop(), self.network.answer
        reply = await loop.run_in_executor(self._threads, answer, call) if call else None
        if call and call.kind == "data":
            self._idle_calls[_TIMESTAMP.sub("", ascii((call.url, call.body)))] += 1
        if reply and NAME in reply.header("content-type"):
            await self._watch_workers()
        with suppress(Error):  # the page has cancelled the request, or a header is malformed
            if reply:
                fulfilment = {
                    "requestId": request_id,
                    "responseCode": reply.status,
                    "responsePhrase": "-",
                    "responseHeaders": [{"name": n, "value": v} for n, v in reply.headers],
                    "body": b64encode(reply.body).decode(),
                }
                await session.send("Fetch.fulfillRequest", fulfilment)
                return
        await refuse(session, request_id)

    async def _watch_workers(self) -> None:
        """A web worker runs no init script, so inject stub.js just before a stub is served."""
        for worker in self._page.workers if self._page else ():
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(worker.evaluate(_STUB_SCRIPT.read_text()), 1)

    def _note_failure(self, request: Request) -> None:
        """Record a blocked request. A cancelled or refused one has ERR_ABORTED instead."""
        is_wanted = request.resource_type in ("fetch", "xhr", "script")
        if is_wanted and request.failure == "net::ERR_FAILED" and (url := resolve(request.url)):
            self._dom.blocked[url] = _REJECTED

    def _shown(self, frames: list[Frame]) -> list[Frame]:
        return [
            frame
            for frame in frames
            if frame.url.startswith(("about:", "blob:", "data:"))
            or (frame.url.startswith("http") and is_same_site(frame.url, self.url))
        ]


async def refuse(session: CDPSession, request_id: str) -> None:
    with suppress(Error):
        # With this reason, a page that tried to navigate away stays as it is.
        await session.send("Fetch.failRequest", {"requestId": request_id, "errorReason": "Aborted"})


async def _add_cookies(context: BrowserContext, cookies: Iterable[Cookie]) -> None:
    for cookie in cookies:
        given: Any = {
            "name": cookie.name,
            "value": cookie.value or "",
            "domain": "." * cookie.domain_specified + cookie.domain,
            "path": cookie.path,
            "secure": cookie.secure,
            "httpOnly": cookie.has_nonstandard_attr("HttpOnly"),
        }
        with suppress(Error):  # Chromium would not have taken it from the server either
            await context.add_cookies([given])


async def _evaluate(frame: Frame, call: str) -> Any:
    try:
        return await asyncio.wait_for(frame.evaluate(f"__nightcrawl.{call}"), _HUNG)
    except TimeoutError:
        raise RenderError(f"its scripts ran for {_HUNG:g} s without a break") from None
