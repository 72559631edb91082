"""A lease's browser, and the errands that use it."""

import threading
from http.cookiejar import CookieJar
from typing import TYPE_CHECKING

from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.errands.cache import Cache, reply_of
from nightcrawl.tasks.fetch.errands.needs import Needs
from nightcrawl.tasks.fetch.errands.rendering import Rendering
from nightcrawl.tasks.fetch.errands.runner import Errand, Errands
from nightcrawl.tasks.fetch.errands.sessions import Sessions
from nightcrawl.tasks.fetch.errands.subresources import PageCookies, PageRequests
from nightcrawl.tasks.fetch.errands.withholding import Withholding
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.render.install import find_chromium
from nightcrawl.tasks.web.render.intent import Operation
from nightcrawl.tasks.web.render.types import Dom, RenderError

if TYPE_CHECKING:
    from nightcrawl.tasks.web.render.browser import Browser

_TABS = 4
_MAX_RENDERINGS = 6  # of one page, each with more of its POSTs than the last


class Renderer:
    def __init__(self, context: FetchContext, errands: Errands, sessions: Sessions) -> None:
        self._context, self.errands, self._sessions = context, errands, sessions
        self._cache, self._known_reads = Cache(context, sessions), set[Operation]()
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

    def is_current(self, errand: Errand, needs: Needs) -> bool:
        """Whether all that a page was made from is as it was."""
        checks = (self._cache.is_current(errand, need) for need in needs.requests)
        return needs.can_be_checked and all(checks)

    def render(self, errand: Errand, url: str, shell: Exchange, cookies: CookieJar) -> Rendering:
        """`cookies` are those that were set on the way to the page."""
        reply = reply_of(shell) if shell.status != 304 else None
        withholding = Withholding(self._context, shell.url, self._known_reads)
        jar = PageCookies(self._context, self._sessions, shell.url, cookies)
        for _ in range(_MAX_RENDERINGS):
            requests = PageRequests(self._cache, errand, withholding, shell.url, reply, jar)
            try:
                result = Rendering.of(self._show(errand, url, requests), requests)
            except RenderError as error:
                return Rendering(requests, faults=requests.faults, error=str(error))
            if errand.is_void or not withholding.reconsider(
                requests.withheld.values(),
                requests.used,
                lacks_text=result.may_lack_a_post,
                was_denied=requests.was_denied,
            ):
                break
            reply = requests.shell
        return result

    def close(self) -> None:
        with self._starting:
            if self._browser:
                self._browser.close()

    def _show(self, errand: Errand, url: str, requests: PageRequests) -> Dom:
        size = int(self._context.settings.max_html_size)
        with self._tabs:
            if errand.is_over:
                raise RenderError("it waited too long for the browser")
            return self._started().render(url, requests, size, lambda: errand.is_over)

    def _started(self) -> "Browser":
        find_chromium()  # a cluster's worker may lack what the flow has
        from nightcrawl.tasks.web.render.browser import Browser  # Playwright is an extra

        with self._starting:
            context = self._context
            self._browser = self._browser or Browser(context.user_agent, context.memory.browser)
            return self._browser
