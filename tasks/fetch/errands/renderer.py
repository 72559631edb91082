"""A lease's browser, and the errands that use it."""

import threading
from dataclasses import dataclass
from typing import TYPE_CHECKING

from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.errands.runner import Errand, Errands
from nightcrawl.tasks.fetch.errands.subresources import Cache, Need, PageRequests, reply_of
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.http.exchange import Exchange
from nightcrawl.tasks.render.install import find_chromium
from nightcrawl.tasks.render.types import Dom, RenderError

if TYPE_CHECKING:
    from nightcrawl.tasks.render.browser import Browser

_TABS = 4


@dataclass(frozen=True, slots=True)
class Rendering:
    dom: Dom | None
    requests: PageRequests
    error: str | None = None


class Renderer:
    def __init__(self, context: FetchContext, errands: Errands) -> None:
        self._context, self.errands = context, errands
        self._cache = Cache(context.run_files)
        self._browser: Browser | None = None
        self._starting, self._tabs = threading.Lock(), threading.Semaphore(_TABS)
        self._expected: set[Host] = set()

    def admits(self, host: Host) -> bool:
        """Whether a visit that is likely to need a tab may start. If not, it is woken later."""
        if host in self._expected or len(self._expected) < _TABS:
            self._expected.add(host)
            return True
        self.errands.waiting.add(host)
        return False

    def release(self, host: Host) -> None:
        """Hear that the host's visit has ended."""
        if host in self._expected:
            self._expected.remove(host)
            self.errands.woken.update(self.errands.waiting)
            self.errands.waiting.clear()

    def is_current(self, errand: Errand, needs: list[Need]) -> bool:
        """Whether all that a page was made from is as it was."""
        return all(need.digest for need in needs) and all(
            self._cache.is_current(errand, need) for need in needs
        )

    def render(self, errand: Errand, url: str, shell: Exchange) -> Rendering:
        reply = reply_of(shell) if shell.status != 304 else None
        requests = PageRequests(self._cache, errand, shell.url, reply)
        size = int(self._context.settings.max_html_size)
        try:
            with self._tabs:
                if errand.is_over:
                    raise RenderError("it waited too long for the browser")
                dom = self._started().render(url, requests.answer, size, lambda: errand.is_over)
            return Rendering(dom, requests)
        except RenderError as error:
            return Rendering(None, requests, str(error))

    def close(self) -> None:
        with self._starting:
            if self._browser:
                self._browser.close()

    def _started(self) -> "Browser":
        find_chromium()  # a cluster's worker may lack what the flow has
        from nightcrawl.tasks.render.browser import Browser  # Playwright is an extra

        with self._starting:
            context = self._context
            self._browser = self._browser or Browser(context.user_agent, context.memory.browser)
            return self._browser
