"""The session of one private site during a run: log in, and detect being logged out.

A suspicious response is checked by requesting canaries again: pages that were fine earlier. If they
have changed and now resemble that response, the session is lost.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from http.cookiejar import Cookie, CookieJar
from typing import NamedTuple
from urllib.parse import unquote

from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.host import Subrequest
from nightcrawl.tasks.fetch.jobs import Job
from nightcrawl.tasks.frontier.settings import Site
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.markup import visible_text
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.session import secrets
from nightcrawl.tasks.web.session.actions import is_suspect
from nightcrawl.tasks.web.session.form import LoginError, fill_in
from nightcrawl.tasks.web.session.secrets import Secret, Tokens
from nightcrawl.tasks.web.session.settings import Login
from nightcrawl.tasks.web.session.signature import PageSignature, signature_of
from nightcrawl.tasks.web.urls.names import split
from nightcrawl.tasks.web.urls.normalize import origin_of

ROLE = "login"
_MAX_HOPS, _TRIES = 10, 3
_FORMER_SECRETS = 32
_REFUSED = "the site refused the password, so it is not tried again in this run; check login.fields"
_LOST = "the site no longer lets these {} in. Stored pages keep their text. Renew them, and crawl"
_AFTER = ". The session ended after {}, which later runs leave alone"
_SMALL_BODY, _FEW_WORDS = 4096, 200  # bytes, and characters


class Verdict(Enum):
    OK = auto()
    FORBIDDEN = auto()  # this user may not see this page
    RENEWED = auto()  # the session was lost, and there is a new one
    ENDS_SESSION = auto()  # this page has ended a session twice, and there is a new one
    LOST = auto()


class PageRequest(NamedTuple):
    entry: Entry
    signature: PageSignature
    is_untried: bool  # no session is known to have outlived it
    drops_cookie: bool
    is_brief: bool  # it has very little text, like a logout page
    has_return_url: bool  # it redirects with its own path in the query, as to a login page

    @classmethod
    def of(
        cls, entry: Entry, page: PageSignature, response: Exchange, *, drops_cookie: bool
    ) -> "PageRequest":
        is_untried = not entry.capture_id or is_suspect(entry.action) or drops_cookie
        is_brief = len(response.body) < _SMALL_BODY and (
            len(visible_text(response.body.decode(errors="replace"))) < _FEW_WORDS
        )
        path = unquote(entry.url[len(origin_of(entry.url)) :]).partition("?")[0]
        has_return_url = path in unquote((response.location or "").partition("?")[2])
        return cls(entry, page, is_untried, drops_cookie, is_brief, has_return_url)


@dataclass
class SessionState:
    """Passed from lease to lease, encrypted with the run's key."""

    cookies: list[Cookie] = field(default_factory=list)
    logins: int = 0
    proven: bool = False  # the last login has shown content that anonymous users do not see
    wary: bool = False  # a new login did not help, so now only canaries can trigger one
    retried: set[str] = field(default_factory=set)
    wall: PageSignature | None = None  # what anonymous users see
    passwords: list[str] = field(default_factory=list)
    tokens: Tokens = field(default_factory=Tokens)  # that its pages' scripts have got or sent
    problem: str | None = None  # why the site is left alone for the rest of the run
    refused: bool = False
    previous: PageRequest | None = None  # the last page request of this session


class Session:
    def __init__(self, site: Site, state: SessionState) -> None:
        self.site, self.state, self.jar = site, state, CookieJar()
        for cookie in state.cookies:
            self.jar.set_cookie(cookie)
        self.last: PageSignature | None = None
        self.busy = False
        self.suspects: list[Entry] = []  # URLs that may have ended the session; not stored yet
        self.cookie_dropped_by: str | None = None
        # Parts of seed URLs are never redacted, since the crawl's scope depends on them.
        self._in_seeds = {unquote(part) for seed in site.seeds for part in split(seed)[0]}
        self._seen: dict[Secret, None] = {}  # a cookie that has been replaced may still be valid

    def secrets(self) -> list[Secret]:
        """The values to redact. The current ones come after those that have been replaced."""
        fields = self.site.login.fields if self.site.login else {}
        values = {name: value.get_secret_value() for name, value in fields.items()}
        present = list(secrets.in_fields(values, self.state.passwords))
        for name, value in self.site.headers.items():
            present += secrets.in_header(name, value.get_secret_value())
        for cookie in list(self.jar):
            present += secrets.in_cookie(cookie.name, cookie.value or "")
        present = [one for one in present if one.is_ordinary or one.value not in self._in_seeds]
        former = [one for one in self._seen if one not in present][-_FORMER_SECRETS:]
        self._seen = dict.fromkeys([*former, *present])
        return [*self.state.tokens, *self._seen]

    def is_login_wall(self, page: PageSignature) -> bool:
        if page.target:
            return self.is_form(page.target) and not self.is_form(page.url)
        wall = self.state.wall
        return page.is_access_denied or bool(wall and not page.has_logout and page.resembles(wall))

    def is_form(self, url: str) -> bool:
        if not (login := self.site.login) or origin_of(url) != origin_of(login.url):
            return False
        (path, pairs), (own_path, own_pairs) = split(url), split(login.url)
        return path == own_path and bool(set(pairs) & set(own_pairs) or not own_pairs)

    def check(self, job: Job, request: PageRequest, canaries: list[PageSignature]) -> Verdict:
        state, suspicious, login = self.state, request.signature, self.site.login
        shown = self._check_canaries(job, suspicious, canaries)
        walls = [signature for signature in shown if signature]
        is_lost = bool(shown) and all(shown)
        is_denied = bool(walls) or self.is_login_wall(suspicious)
        again = suspicious.url in state.retried
        state.wary |= again and not is_lost
        if job.is_abandoned or not is_denied:
            return Verdict.OK
        if login and is_lost and not (state.proven or again):
            self._give_up(login, _REFUSED)
            return Verdict.LOST
        if is_lost:
            found = suspects(state.previous, request, walls[0], can_retry=bool(login))
            self.suspects = [request.entry] if again and not state.previous else found
            ended = {entry.url for entry in self.suspects}
            canaries[:] = [canary for canary in canaries if canary.url not in ended]
        if login and (is_lost or (state.proven and not (again or state.wary))):
            self.log_in(job, login)
            state.retried.add(suspicious.url)
            canaries[:] = [canary._replace(has_logout=False) for canary in canaries]
            if not state.problem and (not again or request.entry in self.suspects):
                return Verdict.ENDS_SESSION if again else Verdict.RENEWED
        elif is_lost:
            state.problem = _LOST.format("cookies" if self.site.cookies else "headers") + " again"
        if state.problem and self.suspects:
            state.problem += _AFTER.format(" or ".join(entry.url for entry in self.suspects))
        return Verdict.LOST if state.problem else Verdict.FORBIDDEN

    def _check_canaries(
        self, job: Job, suspicious: PageSignature, canaries: list[PageSignature]
    ) -> list[PageSignature | None]:
        """Request one or two canaries. For each: the login wall shown instead, or None."""
        previous, shown = self.state.previous, list[PageSignature | None]()
        changed: PageSignature | None = None
        saw_wall = self.is_login_wall(suspicious)
        for canary in [one for one in reversed(canaries) if one.url != suspicious.url]:
            now = signature_of(job.fetch(Subrequest(canary.url, ROLE)))
            differs = not now.resembles(canary)
            signed_out = canary.has_logout and now.status == 200 and not now.has_logout
            if differs and changed and now.status == 200 and now.resembles(changed):
                return [changed, now]  # two different pages have become the same
            is_replaced = differs and now.resembles(suspicious)
            is_locked_out = (
                is_replaced or self.is_login_wall(now) or bool(self.site.login and signed_out)
            )
            is_last = previous and previous.is_untried and previous.signature.url == canary.url
            may_be_logout = previous and is_last and (previous.is_brief or saw_wall)
            if may_be_logout and not (is_locked_out or differs):
                continue  # a logout page looks the same with or without a session
            shown.append(now if is_locked_out else None)
            changed = now if differs and not now.has_logout else None
            is_ok = not (shown[0] or changed) and (now.has_logout or not saw_wall)
            if is_ok or len(shown) == 2:
                break
        return shown

    def log_in(self, job: Job, login: Login) -> None:
        state, seed = self.state, self.site.seeds[0]
        try:
            self.jar.clear()
            state.previous = None
            anonymous = state.wall or signature_of(_fetch_final(job, Subrequest(seed, ROLE)))
            page = _expect(_fetch_final(job, Subrequest(login.url, ROLE, withheld=True)))
            form = fill_in(page, {n: value.get_secret_value() for n, value in login.fields.items()})
            if not self.site.trusts(form.url):
                raise LoginError(
                    f"its form is sent to {origin_of(form.url)}, which is neither a seed's nor "
                    "login.url's; use cookies in place of login"
                )
            if job.is_abandoned:
                return
            state.logins, state.proven, state.passwords = state.logins + 1, False, form.passwords
            headers = {"Content-Type": form.content_type}
            headers |= {"Origin": origin_of(page.url), "Referer": page.url}
            response = _fetch_final(
                job, Subrequest(form.url, ROLE, headers, form.body, withheld=True)
            )
            logged_in = signature_of(_fetch_final(job, Subrequest(seed, ROLE)))
            differs = logged_in.status == 200 and not logged_in.resembles(anonymous)
            state.proven = (
                not logged_in.asks_password
                if logged_in.has_logout
                else (differs and not logged_in.is_access_denied)
            )
            if not state.proven and (logged_in.is_access_denied or _asks_again(response, login)):
                raise LoginError(_REFUSED)
            if not state.proven:
                _expect(response)
            state.wall = anonymous if differs else None
        except LoginError as error:
            if not job.is_abandoned or error.args == (_REFUSED,):
                self._give_up(login, str(error))

    def _give_up(self, login: Login, why: str) -> None:
        self.state.problem = f"the login at {login.url} failed: {why}"
        self.state.refused = why == _REFUSED


def _fetch_final(job: Job, request: Subrequest) -> Exchange:
    """Follow redirects and retry transient failures. A password is never sent twice."""
    tries = 0
    for _ in range(_MAX_HOPS):
        response = job.fetch(request)
        fault, tries = outcomes.fault_of(response), tries + 1
        again = fault and outcomes.is_transient(fault) and request.body is None and tries < _TRIES
        target = response.location
        if not (again or target):
            break
        request = Subrequest(target or request.url, ROLE, withheld=request.withheld)
    return response


def _expect(response: Exchange) -> Exchange:
    """Raise LoginError for a failed request. A login form may come with status 401 or 403."""
    if (fault := outcomes.fault_of(response)) and response.status not in (401, 403):
        remedy = "; if you run the site, set own_site = true" * (fault.reason is Reason.ROBOTS)
        raise LoginError(fault.detail + remedy)
    return response


def _asks_again(response: Exchange, login: Login) -> bool:
    try:
        blanks = dict.fromkeys(login.fields, "")
        return response.status in (401, 403) or bool(fill_in(response, blanks))
    except LoginError:
        return False


def suspects(
    previous: PageRequest | None, last: PageRequest, wall: PageSignature, *, can_retry: bool
) -> list[Entry]:
    """The URLs that may have ended the session. There are none if it simply expired.

    `wall` is what the canaries now show. With `can_retry`, `last` is retried after a new login.
    """
    wants_login = last.has_return_url or last.signature.status in (401, 403)
    may_be_last = last.is_untried and not wants_login
    if may_be_last and not last.signature.resembles(wall):
        return [] if can_retry else [last.entry]
    if previous and previous.is_untried and (previous.drops_cookie or previous.is_brief):
        return [previous.entry]
    if can_retry or not previous:
        return []
    found = [previous.entry] if previous.is_untried else []
    is_likely = may_be_last and (last.signature.target or last.drops_cookie)
    return [*found, last.entry] if is_likely else found
