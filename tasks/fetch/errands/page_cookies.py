"""The cookies of a rendered page.

The browser sees a session's cookies, but the fetcher alone sends them: as they then are, and only
to the origins that may have them. Any other cookie is the browser's to send.
"""

from dataclasses import replace
from http.cookiejar import Cookie, CookieJar

from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.errands.sessions import Sessions
from nightcrawl.tasks.web.http.cookies import keep_cookie
from nightcrawl.tasks.web.render.types import Call


class PageCookies:
    def __init__(self, context: FetchContext, sessions: Sessions, url: str, own: CookieJar) -> None:
        self._sessions, self._url, self._own = sessions, url, own
        self._configured = CookieJar()  # those of a Cookie header in the site's settings
        for name, value in context.headers_for(url).items():
            for pair in value.split(";") if name.lower() == "cookie" else ():
                keep_cookie(self._configured, url, f"{pair}; Path=/")
        self._seen: set[str] = set()  # each value that the session's cookies have had

    def initial(self) -> list[Cookie]:
        self.note_session(self._url)
        return [*self._of_session(self._url), *self._own]

    def note_session(self, url: str) -> None:
        """Hear that an answer from this URL may have changed the session's cookies."""
        self._seen.update([f"{cookie.name}={cookie.value}" for cookie in self._of_session(url)])

    def without_session(self, call: Call) -> Call:
        headers = dict(call.headers)
        pairs = headers.pop("cookie", "").split("; ")
        own = "; ".join(pair for pair in pairs if pair not in self._seen)
        return replace(call, headers=headers | ({"cookie": own} if own else {}))

    def _of_session(self, url: str) -> list[Cookie]:
        return [*self._configured, *(self._sessions.jar_for(url) or ())]
