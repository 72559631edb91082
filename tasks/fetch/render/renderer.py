"""A lease's browser, and the jobs that render pages in it."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from http.cookiejar import CookieJar
from typing import TYPE_CHECKING

from xxhash import xxh3_64_intdigest

from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.host import Host
from nightcrawl.tasks.fetch.jobs import Job, JobRunner
from nightcrawl.tasks.fetch.login.sessions import Sessions
from nightcrawl.tasks.fetch.render.cache import SubresourceCache, reply_of
from nightcrawl.tasks.fetch.render.dependencies import UNSENT, Dependencies
from nightcrawl.tasks.fetch.render.guess import traces_in
from nightcrawl.tasks.fetch.render.network import PageCookies, PageNetwork
from nightcrawl.tasks.fetch.render.policy import RequestPolicy
from nightcrawl.tasks.fetch.render.result import RenderResult
from nightcrawl.tasks.web.content_type import declared_type
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.links.requisites.files import requisites_of
from nightcrawl.tasks.web.render.install import find_chromium
from nightcrawl.tasks.web.render.intent import Operation
from nightcrawl.tasks.web.render.types import Dom, RenderError, Reply

if TYPE_CHECKING:
    from nightcrawl.tasks.web.render.browser import Browser

_TABS = 4
_MAX_RENDERINGS = 6  # of one page; each sends more of its POST requests than the last


class Renderer:
    def __init__(self, context: FetchContext, jobs: JobRunner, sessions: Sessions) -> None:
        self._context, self.jobs, self._sessions = context, jobs, sessions
        self._cache, self._known_reads = SubresourceCache(context, sessions), set[Operation]()
        self._browser: Browser | None = None
        self._opened = ExitStack()
        self._starting, self._tabs = threading.Lock(), threading.Semaphore(_TABS)
        self._expected: set[Host] = set()
        self._named: dict[tuple[str, int], list[str]] = {}  # by a file's URL and hash

    def admits(self, host: Host) -> bool:
        """Reserve a tab for a visit to the host. If none is free, the host is woken later."""
        if host in self._expected or len(self._expected) < _TABS:
            self._expected.add(host)
            return True
        self.jobs.waiting.add(host)
        return False

    def release(self, host: Host) -> None:
        """Free the tab that was reserved for the host's visit."""
        if host in self._expected:
            self._expected.remove(host)
            self.jobs.woken.update(self.jobs.waiting)
            self.jobs.waiting.clear()

    def is_current(self, job: Job, url: str, needs: Dependencies) -> bool:
        """Whether every subresource that a page depends on is unchanged, or is still withheld."""
        policy = RequestPolicy(self._context, url, self._known_reads)
        if any(one.digest == UNSENT and policy.is_in_safe_posts(one.url) for one in needs.requests):
            return False
        checks = (self._cache.is_current(job, dependency) for dependency in needs.requests)
        return needs.can_be_checked and all(checks)

    def render(self, job: Job, url: str, shell: Exchange, cookies: CookieJar) -> RenderResult:
        """`shell` is the page's own response. `cookies` were set by the redirects to the page."""
        reply = reply_of(shell) if shell.status != 304 else None
        policy = RequestPolicy(self._context, shell.url, self._known_reads)
        jar = PageCookies(self._context, self._sessions, shell.url, cookies)
        for _ in range(_MAX_RENDERINGS):
            requests = PageNetwork(self._cache, job, policy, shell.url, reply, jar)
            try:
                result = RenderResult.of(self._show(job, url, requests), requests)
            except RenderError as error:
                return RenderResult(requests, faults=requests.faults, error=str(error))
            if job.is_abandoned or not self._allows_more(job, url, result):
                break
            reply = requests.shell
        return result

    def requisites_in(self, code: Mapping[str, Reply]) -> Iterator[str]:
        """What a page's scripts and stylesheets name. Pages share them, so each is read once."""
        for url, reply in list(code.items()):
            if (key := (url, xxh3_64_intdigest(reply.body))) not in self._named:
                media_type = declared_type([reply.header("content-type")])
                self._named[key] = requisites_of(reply.body, media_type, url)
            yield from self._named[key]

    def close(self) -> None:
        with self._starting:
            self._opened.close()

    def _allows_more(self, job: Job, url: str, result: RenderResult) -> bool:
        """Let the policy learn from a rendering. Returns whether it will now send another POST."""
        requests, policy = result.requests, result.requests.policy
        withheld, lacks_text = list(requests.withheld.values()), result.may_lack_a_post
        if policy.reconsider(
            withheld, requests.used, lacks_text=lacks_text, was_denied=requests.was_denied
        ):
            return True
        if not (lacks_text and policy.may_guess(requests.used)):
            return False
        traced = PageNetwork(
            self._cache, job, policy, requests.url, requests.shell, requests.jar, traces=True
        )
        try:
            traces = traces_in(self._show(job, url, traced).with_stubs, set(traced.sent_on))
        except RenderError:
            return False
        return policy.guess(withheld, dict(traced.withheld), traces, is_blank=result.is_blank)

    def _show(self, job: Job, url: str, requests: PageNetwork) -> Dom:
        size = int(self._context.settings.max_html_size)
        with self._tabs:
            if job.is_over:
                raise RenderError("it waited too long for the browser")
            return self._started().render(url, requests, size, lambda: job.is_over)

    def _started(self) -> "Browser":
        find_chromium()  # a worker on a cluster may lack the browser
        from nightcrawl.tasks.web.render.browser import shared_browser  # Playwright is an extra

        with self._starting:
            if not self._browser:
                browser = shared_browser(self._context.user_agent, self._context.memory.browser)
                self._browser = self._opened.enter_context(browser)
            return self._browser
