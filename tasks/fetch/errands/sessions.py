"""A lease's private sites. Every request goes out through here, with its own site's credentials."""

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
from nightcrawl.tasks.fetch.errands.runner import Errand, Errands
from nightcrawl.tasks.fetch.errands.session import ROLE, PageRequest, Session, State, Verdict
from nightcrawl.tasks.fetch.host import Host, SideRequest
from nightcrawl.tasks.web.actions.address import action_in
from nightcrawl.tasks.web.http.client import Client
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.reasons import Reason, Refusal
from nightcrawl.tasks.web.session import actions
from nightcrawl.tasks.web.session.look import Look, look_of
from nightcrawl.tasks.web.session.scrub import restore, scrub, scrub_text
from nightcrawl.tasks.web.session.secrets import Secret, Tokens
from nightcrawl.tasks.web.urls.normalize import identity, origin_of

_CANARIES = 3
_RESTS = timedelta(hours=12)  # before a watch tries a refused password again


class Sessions:
    def __init__(self, context: FetchContext, errands: Errands) -> None:
        self._context, self._errands = context, errands
        self._sessions: dict[int, Session] = {}
        self._tokens = Tokens()

    def of(self, url: str) -> Session | None:
        if (site := self._context.private_site(url)) is None:
            return None
        number = self._context.rules.settings.site.index(site)
        if number not in self._sessions:
            state = State(list(self._context.cookies.get(number, ())))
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
        """The exchange as it was, for a login or a browser. It must be redacted to be stored."""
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

    def note_tokens(self, request: SideRequest, exchange: Exchange) -> Exchange:
        """Learn the secrets of a script's request. Returns it with such headers blanked."""
        return self._tokens.learn(
            exchange, request.headers, request.body, private=bool(self._sessions)
        )

    def redact(self, exchange: Exchange) -> Exchange:
        return scrub(exchange, secrets) if (secrets := self._secrets()) else exchange

    def text_redactor(self) -> Callable[[str], str]:
        return partial(scrub_text, secrets=secrets) if (secrets := self._secrets()) else str

    def take_suspects(self, url: str, now: datetime) -> list[tuple[Entry, str]]:
        """The URLs after which its site's session has just ended, with their new marks."""
        if not (session := self.of(url)):
            return []
        found, session.suspects = session.suspects, []
        return [(entry, actions.suspect(entry.action, now)) for entry in found]

    def refusal(self, url: str, host: Host, now: datetime) -> Refusal | None:
        if not (session := self.of(url)):
            return None
        state, refused_at = session.state, host.pace.refused_at
        rests = self._context.is_watching and refused_at and now < refused_at + _RESTS
        if rests and session.site.login and not (state.logins or state.problem):
            state.problem = "the site has refused the password; correct it, and run a crawl once"
        return Refusal(Reason.LOGIN, state.problem) if state.problem else None

    def action_refusal(self, url: str, role: str, marks: Mapping[str, str]) -> Refusal | None:
        """A page's data may carry a token against forgery, and a login may pass /approve."""
        if not (session := self.of(url)) or session.is_form(url):
            return None
        sign, mark = action_in(url), marks.get(identity(url))
        if not (mark or (sign and (sign.is_logout or role != ROLE))):
            return None
        scope = self._context.rules.scopes.get(session.site.seeds[0])
        return self._context.action_refusal(url, mark, scope)

    def is_ready(self, url: str, host: Host) -> bool:
        """If not, the host is woken once it is."""
        if not (session := self.of(url)):
            return True
        if session.busy:
            self._errands.waiting.add(host)
        elif (login := session.site.login) and not session.state.logins:
            self._start(host, session, lambda errand: session.log_in(errand, login), lambda _: None)
        return not session.busy

    def review(
        self, host: Host, entry: Entry, answer: Exchange, then: Callable[[Verdict | None], None]
    ) -> None:
        """`then` hears None if the question had to be left open."""
        session = self.of(entry.url) if entry.role is Role.PAGE else None
        status = answer.status or 0
        is_telling = status in (200, 401, 403) or answer.is_redirect
        if not session or not status or session.is_form(entry.url):
            return then(Verdict.SOUND)
        look, is_seed = look_of(answer), entry.key in self._context.rules.starts
        request = PageRequest.of(
            entry, look, answer, drops_cookie=session.cookie_dropped_by == entry.url
        )
        if is_seed or look.has_logout:
            request = request._replace(is_untried=False)
        if not is_telling or answer.failure:
            session.state.previous = request
            return then(Verdict.SOUND)
        is_doubtful = self._is_doubtful(session, entry, look, answer)
        every = [Look(*fields) for fields in json.loads(host.pace.canaries or "[]")]
        canaries = [one for one in every if origin_of(one.url) == origin_of(look.url)]
        others = [one for one in every if one not in canaries]

        def conclude(verdict: Verdict | None) -> None:
            if verdict is Verdict.SOUND:
                is_outlived = is_doubtful and any(one.url != look.url for one in canaries)
                session.state.previous = (
                    request._replace(is_untried=False) if is_outlived else request
                )
                session.last = look
                session.state.proven |= bool(look.phrases) and not is_seed
            if verdict is Verdict.SOUND and status == 200 and look.phrases:
                kept = [one for one in canaries if one.url != look.url]
                # A seed is the likeliest page to be open to all, so it is asked last.
                canaries[:] = [look, *kept] if is_seed else [*kept, look]
            host.pace.canaries, host.changed = json.dumps(others + canaries[-_CANARIES:]), True
            then(verdict)

        if not is_doubtful:
            return conclude(Verdict.SOUND)
        return self._start(host, session, lambda e: session.check(e, request, canaries), conclude)

    def renews(self, url: str) -> bool:
        """Hear that a page's data was refused. Returns whether to ask again after a new login."""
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

    def _is_doubtful(self, session: Session, entry: Entry, look: Look, answer: Exchange) -> bool:
        if look.has_logout:
            return False
        if look.target:
            return entry.redirects_to is None or session.is_wall(look)
        last = session.last
        repeats = last and last.url != look.url and (last.has_logout or look.resembles(last))
        replaces = entry.capture_id and entry.payload_digest != answer.payload_digest
        return bool(session.is_wall(look) or (look.phrases and (repeats or replaces)))

    def _start(
        self,
        host: Host,
        session: Session,
        work: Callable[[Errand], Verdict | None],
        then: Callable[[Verdict | None], None],
    ) -> None:
        def finish(errand: Errand, verdict: Verdict | None) -> None:
            session.busy, state = False, session.state
            if state.logins:
                host.pace.refused_at, host.changed = errand.started if state.refused else None, True
            self.save()
            then(None if errand.is_void else verdict)

        session.busy = True
        self._errands.start(host, work, finish)


def _cookie_names(jar: CookieJar | None) -> set[str]:
    return {cookie.name for cookie in list(jar or ()) if cookie.value}
