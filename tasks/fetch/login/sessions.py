"""A lease's login sessions. Every request is sent from here, with its site's credentials."""

import json
import pickle
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from http.cookiejar import CookieJar
from typing import Any

from cryptography.fernet import Fernet

from nightcrawl.tasks.entry import Entry, Role
from nightcrawl.tasks.fetch.context import FetchContext
from nightcrawl.tasks.fetch.host import Host, Subrequest
from nightcrawl.tasks.fetch.jobs import Job, JobRunner
from nightcrawl.tasks.fetch.login.session import ROLE, PageRequest, Session, SessionState, Verdict
from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.session import actions
from nightcrawl.tasks.web.session.scrub import restore, scrub, scrub_text
from nightcrawl.tasks.web.session.secrets import Secret, Tokens
from nightcrawl.tasks.web.session.signature import PageSignature, signature_of
from nightcrawl.tasks.web.urls.normalize import identity, origin_of

_CANARIES = 3
_PASSWORD_PAUSE = timedelta(hours=12)  # before a watch tries a refused password again


class Sessions:
    def __init__(self, context: FetchContext, jobs: JobRunner) -> None:
        self._context, self._jobs = context, jobs
        self._sessions: dict[int, Session] = {}
        self._tokens = Tokens()  # from origins that have no session

    def of(self, url: str) -> Session | None:
        if (site := self._context.private_site(url)) is None:
            return None
        number = self._context.rules.settings.site.index(site)
        if number not in self._sessions:
            state = SessionState(list(self._context.cookies.get(number, ())))
            if sealed := self._context.run_files.get(f"session-{number}"):
                state = pickle.loads(Fernet(self._context.key).decrypt(sealed))
            self._sessions.setdefault(number, Session(site, state))
        return self._sessions[number]

    def jar_for(self, url: str) -> CookieJar | None:
        session = self.of(url)
        return session.jar if session and (session.site.login or session.site.cookies) else None

    def send(
        self, client: Client, url: str, cookies: CookieJar | None = None, **options: Any
    ) -> Exchange:
        """Send a request. The result may hold secrets, so it must be redacted before storing."""
        session, jar = self.of(url), self.jar_for(url)
        had = _cookie_names(jar)
        exchange = client.get(
            restore(url, [*self._tokens, *session.secrets()]) if session else url,
            secret_headers=self._context.headers_for(url),
            cookies=cookies if jar is None else jar,
            private=jar is not None,
            **options,
        )
        if session and had - _cookie_names(jar):
            session.cookie_dropped_by = url
        return replace(exchange, url=url) if session else exchange

    def note_tokens(self, request: Subrequest, exchange: Exchange) -> Exchange:
        """Collect the tokens in a subrequest. Returns the exchange without secret headers."""
        tokens = session.state.tokens if (session := self.of(request.url)) else self._tokens
        return tokens.learn(exchange, request.headers, request.body, private=bool(self._sessions))

    def redact(self, exchange: Exchange) -> Exchange:
        return scrub(exchange, secrets) if (secrets := self._secrets()) else exchange

    def text_redactor(self) -> Callable[[str], str]:
        return partial(scrub_text, secrets=secrets) if (secrets := self._secrets()) else str

    def take_suspects(self, url: str, now: datetime) -> list[tuple[Entry, str]]:
        """The URLs that may just have ended this site's session, with their new marks."""
        if not (session := self.of(url)):
            return []
        found, session.suspects = session.suspects, []
        return [(entry, actions.suspect(entry.action, now)) for entry in found]

    def refusal(self, url: str, host: Host, now: datetime) -> Refusal | None:
        if not (session := self.of(url)):
            return None
        state, refused_at = session.state, host.state.refused_at
        rests = self._context.is_watching and refused_at and now < refused_at + _PASSWORD_PAUSE
        if rests and session.site.login and not (state.logins or state.problem):
            state.problem = "the site has refused the password; correct it, and run a crawl once"
        return Refusal(Reason.LOGIN, state.problem) if state.problem else None

    def action_refusal(self, url: str, role: str, marks: Mapping[str, str]) -> Refusal | None:
        """Refuse a subrequest that looks like an action. A CSRF token alone does not count."""
        if not (session := self.of(url)) or session.is_form(url):
            return None
        hint, mark = action_in(url), marks.get(identity(url))
        # A login may pass through a URL such as /approve.
        if not (mark or (hint and (hint.is_logout or role != ROLE))):
            return None
        scope = self._context.rules.scopes.get(session.site.seeds[0])
        return self._context.action_refusal(url, mark, scope)

    def is_ready(self, url: str, host: Host) -> bool:
        """Whether the session is usable. If not, log in or wait, and wake the host afterwards."""
        if not (session := self.of(url)):
            return True
        if session.busy:
            self._jobs.waiting.add(host)
        elif (login := session.site.login) and not session.state.logins:
            self._start(host, session, lambda job: session.log_in(job, login), lambda _: None)
        return not session.busy

    def review(
        self, host: Host, entry: Entry, response: Exchange, then: Callable[[Verdict | None], None]
    ) -> None:
        """Check a response for a lost session. `then` gets None if the job was abandoned."""
        session = self.of(entry.url) if entry.role is Role.PAGE else None
        status = response.status or 0
        is_informative = status in (200, 401, 403) or response.is_redirect
        if not session or not status or session.is_form(entry.url):
            return then(Verdict.OK)
        page, is_seed = signature_of(response), entry.key in self._context.rules.start_keys
        request = PageRequest.of(
            entry, page, response, drops_cookie=session.cookie_dropped_by == entry.url
        )
        if is_seed or page.has_logout:
            request = request._replace(is_untried=False)
        if not is_informative or response.failure:
            session.state.previous = request
            return then(Verdict.OK)
        is_suspicious = self._is_suspicious(session, entry, page, response)
        every = [PageSignature(*fields) for fields in json.loads(host.state.canaries or "[]")]
        canaries = [one for one in every if origin_of(one.url) == origin_of(page.url)]
        others = [one for one in every if one not in canaries]

        def conclude(verdict: Verdict | None) -> None:
            if verdict is Verdict.OK:
                is_outlived = is_suspicious and any(one.url != page.url for one in canaries)
                session.state.previous = (
                    request._replace(is_untried=False) if is_outlived else request
                )
                session.last = page
                session.state.proven |= bool(page.phrases) and not is_seed
            if verdict is Verdict.OK and status == 200 and page.phrases:
                kept = [one for one in canaries if one.url != page.url]
                # A seed is likely to be public, so it goes first, and is checked last.
                canaries[:] = [page, *kept] if is_seed else [*kept, page]
            host.state.canaries, host.changed = json.dumps(others + canaries[-_CANARIES:]), True
            then(verdict)

        if not is_suspicious:
            return conclude(Verdict.OK)
        return self._start(host, session, lambda e: session.check(e, request, canaries), conclude)

    def renews(self, url: str) -> bool:
        """Call when a page's data was denied. Returns whether to log in again and retry."""
        session = self.of(url)
        if not (session and session.site.login) or session.state.wary:
            return False
        state = session.state
        if url in state.retried:
            state.wary = True
            return False
        state.retried.add(url)
        state.logins = 0
        return True

    def save(self) -> None:
        for number, session in self._sessions.items():
            state = pickle.dumps(replace(session.state, cookies=list(session.jar)))
            sealed = Fernet(self._context.key).encrypt(state).decode()
            self._context.run_files.put(f"session-{number}", sealed)

    def _secrets(self) -> list[Secret]:
        return [*self._tokens, *(one for own in self._sessions.values() for one in own.secrets())]

    def _is_suspicious(
        self, session: Session, entry: Entry, page: PageSignature, response: Exchange
    ) -> bool:
        if page.has_logout:  # a template may have that link for every visitor
            wall = session.state.wall
            is_wall = bool(wall and wall.has_logout and page.resembles(wall))
            return is_wall or page.asks_password or page.status == 401
        if page.target:
            return entry.redirects_to is None or session.is_login_wall(page)
        last = session.last
        repeats = last and last.url != page.url and (last.has_logout or page.resembles(last))
        replaces = entry.capture_id and entry.payload_digest != response.payload_digest
        return bool(session.is_login_wall(page) or (page.phrases and (repeats or replaces)))

    def _start(
        self,
        host: Host,
        session: Session,
        work: Callable[[Job], Verdict | None],
        then: Callable[[Verdict | None], None],
    ) -> None:
        def finish(job: Job, verdict: Verdict | None) -> None:
            session.busy, state = False, session.state
            if state.logins:
                host.state.refused_at, host.changed = job.started if state.refused else None, True
            self.save()
            then(None if job.is_abandoned else verdict)

        session.busy = True
        self._jobs.start(host, work, finish)


def _cookie_names(jar: CookieJar | None) -> set[str]:
    return {cookie.name for cookie in list(jar or ()) if cookie.value}
