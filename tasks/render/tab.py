"""One page in the browser: answer its requests, let it settle, and read what it shows."""

import asyncio
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from playwright.async_api import BrowserContext, CDPSession, Error, Frame, Page

from nightcrawl.tasks.render.types import Call, Dom, RenderError, Reply
from nightcrawl.tasks.web.urls import domain_of, host_of, resolve

_SCRIPT = Path(__file__).with_name("page.js")
_KINDS = {"Document": "document", "Script": "script", "Stylesheet": "style"}
_KINDS |= dict.fromkeys(("XHR", "Fetch"), "data")
_MEDIA = ("Image", "Font", "Media")
_MAX_CALLS = 300
_CALLS_AT_ONCE = 16
# Seconds, apart from those that it waits for the fetcher.
_SETTLE, _SETTLE_BLANK, _SETTLE_SCROLLED, _HUNG = 6.0, 2.0, 2.0, 10.0
_MAX_SCROLLS = 10
_IDLE_CALLS = 12  # for data in a row that add no text, after which it is only polling


@dataclass
class Tab:
    url: str
    fetch: Callable[[Call], Reply | None]
    max_size: int
    _dom: Dom = field(default_factory=Dom)
    _pending: set[asyncio.Future[Any]] = field(default_factory=set)
    _threads: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(_CALLS_AT_ONCE))
    _calls: int = 0
    _idle_calls: int = 0
    _main: str | None = None  # the frame of its first request

    async def read(self, context: BrowserContext) -> Dom:
        await context.add_init_script(path=_SCRIPT)
        page = await context.new_page()
        # Playwright's own routing lets a redirect's target through, or else cannot follow it.
        session = await context.new_cdp_session(page)
        session.on("Fetch.requestPaused", lambda event: self._take(session, event))
        await session.send("Fetch.enable", {"patterns": [{"urlPattern": "*"}]})
        try:
            await page.goto(self.url, wait_until="commit", timeout=0)
            await self._settle(page, _SETTLE)
            for _ in range(_MAX_SCROLLS):
                if not await _ask(page.main_frame, "scroll()"):
                    break
                await self._settle(page, _SETTLE_SCROLLED)
            self._dom.markup = f"<!doctype html>{await self._markup(page.main_frame)}"
            return self._dom
        finally:
            for pending in self._pending:
                pending.cancel()
            self._threads.shutdown(wait=False, cancel_futures=True)

    async def _settle(self, page: Page, limit: float) -> None:
        spent, longest = 0.0, 0
        while spent < limit and not (longest and self._idle_calls > _IDLE_CALLS):
            began, calls = time.monotonic(), self._calls
            seen = await _ask(page.main_frame, "look()")
            if seen["text"] > longest:
                longest, self._idle_calls = seen["text"], 0
            if self._pending:
                continue
            spent += time.monotonic() - began
            is_quiet = not seen["busy"] and calls == self._calls
            if is_quiet and (seen["text"] or spent > _SETTLE_BLANK):
                return

    async def _markup(self, frame: Frame) -> str:
        for child in frame.child_frames:
            if self._is_same_site(child.url) or child.url == "about:srcdoc":
                with suppress(Error):  # it has gone meanwhile
                    given = [await child.frame_element(), await self._markup(child)]
                    await frame.evaluate("(given) => __nightcrawl.embed(...given)", given)
        if not (found := await _ask(frame, f"read({self.max_size})")):
            raise RenderError(f"it grew past max_html_size, which is {self.max_size:,} bytes")
        self._dom.routes += found["links"]
        return str(found["markup"])

    def _take(self, session: CDPSession, event: dict[str, Any]) -> None:
        call = self._call(event)
        answering = asyncio.ensure_future(self._answer(session, event["requestId"], call))
        self._pending.add(answering)
        answering.add_done_callback(self._pending.discard)

    def _call(self, event: dict[str, Any]) -> Call | None:
        """None for a request that is not to be made."""
        request, kind = event["request"], _KINDS.get(event["resourceType"])
        if not (url := resolve(request["url"])):
            return None
        if event["resourceType"] in _MEDIA:
            self._dom.media.append(url)
        if kind == "document" and event["frameId"] == self._main:
            self._dom.destinations.append(url)
            return None
        self._main = self._main or event["frameId"]
        is_post = request["method"] == "POST" and kind == "data"
        if not kind or not (request["method"] == "GET" or is_post) or self._calls >= _MAX_CALLS:
            return None
        if (is_post or kind == "document") and not self._is_same_site(url):
            return None
        self._calls += 1
        parts = (b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))
        headers = {name.lower(): value for name, value in request["headers"].items()}
        return Call(url, kind, headers, b"".join(parts) if is_post else None)

    async def _answer(self, session: CDPSession, request_id: str, call: Call | None) -> None:
        loop = asyncio.get_running_loop()
        reply = await loop.run_in_executor(self._threads, self.fetch, call) if call else None
        self._idle_calls += bool(call and call.kind == "data")
        with suppress(Error):  # the page has given it up, or one of its headers is malformed
            if reply:
                answer = {
                    "requestId": request_id,
                    "responseCode": reply.status,
                    "responsePhrase": "-",
                    "responseHeaders": [{"name": n, "value": v} for n, v in reply.headers],
                    "body": b64encode(reply.body).decode(),
                }
                await session.send("Fetch.fulfillRequest", answer)
                return
        with suppress(Error):
            # Of all reasons, this one leaves a page that wanted to go elsewhere as it is.
            refusal = {"requestId": request_id, "errorReason": "Aborted"}
            await session.send("Fetch.failRequest", refusal)

    def _is_same_site(self, url: str) -> bool:
        return url.startswith("http") and domain_of(host_of(url)) == domain_of(host_of(self.url))


async def _ask(frame: Frame, call: str) -> Any:
    try:
        return await asyncio.wait_for(frame.evaluate(f"__nightcrawl.{call}"), _HUNG)
    except TimeoutError:
        raise RenderError(f"its scripts ran for {_HUNG:g} s without a break") from None
