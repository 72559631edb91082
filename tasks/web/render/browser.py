"""A Chromium with no network access, driven from its own thread.

Its DNS is disabled, even for IP addresses, so only requests that `Tab` intercepts are served. It
talks to this process through pipes, and exits when they close.
"""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil
from playwright import async_api
from playwright.async_api import CDPSession, Error, async_playwright

from nightcrawl.storage.errors import NightcrawlError
from nightcrawl.tasks.web.render.install import find_chromium
from nightcrawl.tasks.web.render.tab import INTERCEPT_ALL, Tab, refuse
from nightcrawl.tasks.web.render.types import Dom, Network, RenderError

_NO_NETWORK = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)
_FEATURES_OFF = (
    # Each window would otherwise start two more processes, which take half of a page's CPU.
    *("SpareRendererForSitePerProcess", "PreloadTopChromeWebUI", "InitialWebUI"),
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIReloadButton"),
    # A frame in a process of its own would make requests that its tab does not see.
    "IsolateSandboxedIframes",
    # This list replaces Playwright's. These would look for devices, call out or rewrite requests.
    *("MediaRouter", "OptimizationHints", "NetworkTimeServiceQuerying", "PreconnectToSearch"),
    *("HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "AvoidCorsURLLoaderRestartOnRedirect"),
    *("DestroyProfileOnBrowserClose", "PaintHolding", "LensOverlay", "AimEnabled"),
)
_LEAN = (
    *("--disable-gpu", "--disable-software-rasterizer", "--in-process-gpu"),
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
_POLL_INTERVAL = 0.1  # seconds
_CLOSING = 10.0


class Browser:
    """Safe for many threads. `memory` limits the unshared bytes of all its processes."""

    def __init__(self, user_agent: str, memory: int) -> None:
        self._user_agent, self._memory = user_agent, memory
        self._loop, self._starting = asyncio.new_event_loop(), asyncio.Lock()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._driver: async_api.Playwright | None = None
        self._chromium: async_api.Browser | None = None
        self._tabs: list[Tab] = []

    def render(self, url: str, network: Network, max_size: int, is_over: Callable[[], bool]) -> Dom:
        rendering = self._render(Tab(url, network, max_size), is_over)
        return asyncio.run_coroutine_threadsafe(rendering, self._loop).result()

    def close(self) -> None:
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _render(self, tab: Tab, is_over: Callable[[], bool]) -> Dom:
        chromium, context = await self._started(), None
        self._tabs.append(tab)
        try:
            context = await chromium.new_context(
                user_agent=self._user_agent,
                viewport={"width": 1280, "height": 1200},
                service_workers="block",
                accept_downloads=False,
            )
            reading = asyncio.ensure_future(tab.read(context))
            while not (await asyncio.wait([reading], timeout=_POLL_INTERVAL))[0]:
                self._keep_within_memory()
                if is_over():
                    reading.cancel()
                    raise RenderError("it was not ready in time")
            return reading.result()
        except Error as error:
            if "crash" in error.message.lower():
                raise RenderError("it crashed the browser, or ran out of memory") from None
            raise RenderError(_first_line(error)) from None
        finally:
            self._tabs.remove(tab)
            with suppress(Error, TimeoutError):
                if context:
                    await asyncio.wait_for(context.close(), _CLOSING)

    async def _started(self) -> async_api.Browser:
        async with self._starting:
            if not (self._chromium and self._chromium.is_connected()):
                self._chromium = await self._launch()
                session = await self._chromium.new_browser_cdp_session()
                session.on("Fetch.requestPaused", lambda event: self._pass_on(session, event))
                await session.send("Fetch.enable", INTERCEPT_ALL)
            return self._chromium

    async def _pass_on(self, session: CDPSession, event: dict[str, Any]) -> None:
        """Give a tab the requests that it does not see by itself: those of its shared workers."""
        with suppress(Error, KeyError):
            target = await session.send("Target.getTargetInfo", {"targetId": event["frameId"]})
            for tab in self._tabs:
                if tab.owns(target["targetInfo"]):
                    return tab.intercept(session, event)
        return await refuse(session, event["requestId"])

    async def _launch(self) -> async_api.Browser:
        self._driver = self._driver or await async_playwright().start()
        program, cause = find_chromium(), ""
        # Chromium has no sandbox for root, nor where user namespaces are forbidden.
        for sandbox in (True, False) if os.geteuid() else (False,):
            try:
                return await self._driver.chromium.launch(
                    executable_path=program, args=_NO_NETWORK + _LEAN, chromium_sandbox=sandbox
                )
            except Error as error:
                cause = _first_line(error)
                if "sandbox" not in error.message.partition("Call log")[0].lower():
                    break
        raise NightcrawlError(f"{program} could not start: {cause}. Reinstall it.")

    def _keep_within_memory(self) -> None:
        """If the browser is over its limit, kill the renderer process that uses most."""
        total, pages = 0, []
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                memory = process.memory_info()
                total += (own := memory.rss - getattr(memory, "shared", 0))
                if "--type=renderer" in " ".join(process.cmdline()):
                    pages.append((own, process.pid, process))
        with suppress(psutil.Error):
            if total > self._memory and pages:
                max(pages)[2].kill()

    async def _close(self) -> None:
        with suppress(Error, TimeoutError):
            if self._chromium:
                await asyncio.wait_for(self._chromium.close(), _CLOSING)
        if self._driver:
            await self._driver.stop()


_in_use: list[tuple[tuple[str, int], Browser]] = []  # once for each user
_in_use_lock = threading.Lock()


@contextmanager
def shared_browser(user_agent: str, memory: int) -> Iterator[Browser]:
    """The browser that this process has open, or a new one. Its last user closes it."""
    with _in_use_lock:
        browser = dict(_in_use).get(key := (user_agent, memory)) or Browser(*key)
        _in_use.append(use := (key, browser))
    try:
        yield browser
    finally:
        with _in_use_lock:
            _in_use.remove(use)
            if use not in _in_use:
                browser.close()


def _first_line(error: Error) -> str:
    return ascii(error.message.partition("\n")[0].partition(" at http")[0][:200])[1:-1]
