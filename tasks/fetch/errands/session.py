"""One private site, for the length of a run: logging in, and telling whether it has shut us out.

A doubtful answer is settled by asking again for pages that were sound, the canaries. If they now
look like that answer, and unlike themselves, the session is lost.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from http.cookiejar import Cookie, CookieJar
from typing import NamedTuple
from urllib.parse import unquote

from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.fetch import outcomes
from nightcrawl.tasks.fetch.errands.runner import Errand
from nightcrawl.tasks.fetch.host import SideRequest
from nightcrawl.tasks.frontier.settings import Site
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.markup import visible_text
from nightcrawl.tasks.web.reasons import Reason
from nightcrawl.tasks.web.session import secrets
from nightcrawl.tasks.web.session.actions import is_suspect
from nightcrawl.tasks.web.session.form import LoginError, fill_in
from nightcrawl.tasks.web.session.look import Look, look_of
from nightcrawl.tasks.web.session.secrets import Secret
from nightcrawl.tasks.web.session.settings import Login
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
    SOUND = auto()
    BARRED = auto()  # this page is, to this user
    RENEWED = auto()  # the session was lost, and there is a new one
    ENDS_SESSION = auto()  # this page has done so twice, and there is a new one
    LOST = auto()


class PageRequest(NamedTuple):
    entry: Entry
    look: Look
    is_untried: bool  # no session is known to have outlived it
    drops_cookie: bool
    is_brief: bool  # as "Goodbye" is
    has_way_back: bool  # it redirects with its own address, as a page that wants a login does

    @classmethod
    def of(cls, entry: Entry, look: Look, answer: Exchange, *, drops_cookie: bool) -> "PageRequest":
        is_untried = not entry.capture_id or is_suspect(entry.action) or drops_cookie
        is_brief = len(answer.body) < _SMALL_BODY and (
            len(visible_text(answer.body.decode(errors="replace"))) < _FEW_WORDS
        )
        path = unquote(entry.url[len(origin_of(entry.url)) :]).partition("?")[0]
        has_way_back = path in unquote((answer.location or "").partition("?")[2])
        return cls(entry, look, is_untried, drops_cookie, is_brief, has_way_back)


@dataclass
class State:
    """Passed from lease to lease, under the run's key."""

    cookies: list[Cookie] = field(default_factory=list)
    logins: int = 0
    proven: bool = False  # the last login has shown something that strangers do not see
    wary: bool = False  # a login has failed to cure a refusal, so only canaries call for another
    retried: set[str] = field(default_factory=set)
    wall: Look | None = None  # what strangers see
    passwords: list[str] = field(default_factory=list)
    problem: str | None = None  # why the site is left alone for the rest of the run
    refused: bool = False
    previous: PageRequest | None = None  # of this session


class Session:
    def __init__(self, site: Site, state: State) -> None:
        self.site, self.state, self.jar = site, state, CookieJar()
        for cookie in state.cookies:
            self.jar.set_cookie(cookie)
        self.last: Look | None = None
        self.busy = False
        self.suspects: list[Entry] = []  # that the frontier has yet to hear of
        self.cookie_dropped_by: str | None = None
        # The user has written these down as addresses, and the scope depends on them.
        self._in_seeds = {unquote(part) for seed in site.seeds for part in split(seed)[0]}
        self._seen: dict[Secret, None] = {}  # a cookie that has been replaced may still be valid

    def secrets(self) -> list[Secret]:
        """The present ones come last."""
        fields = self.site.login.fields if self.site.login else {}
        named = (v for name, v in fields.items() if secrets.PASSWORD_FIELD.search(name))
        passwords = {*self.state.passwords, *(value.get_secret_value() for value in named)}
        present = [Secret("", password) for password in passwords if password]
        for name, value in self.site.headers.items():
            present += secrets.in_header(name, value.get_secret_value())
        for cookie in list(self.jar):
            present += secrets.in_cookie(cookie.name, cookie.value or "")
        present = [one for one in present if one.is_ordinary or one.value not in self._in_seeds]
        former = [one for one in self._seen if one not in present][-_FORMER_SECRETS:]
        self._seen = dict.fromkeys([*former, *present])
        return list(self._seen)

    def is_wall(self, look: Look) -> bool:
        if look.target:
            return self.is_form(look.target) and not self.is_form(look.url)
        wall = self.state.wall
        return look.is_refusal or bool(wall and not look.has_logout and look.resembles(wall))

    def is_form(self, url: str) -> bool:
        if not (login := self.site.login) or origin_of(url) != origin_of(login.url):
            return False
        (path, pairs), (own_path, own_pairs) = split(url), split(login.url)
        return path == own_path and bool(set(pairs) & set(own_pairs) or not own_pairs)

    def check(self, errand: Errand, request: PageRequest, canaries: list[Look]) -> Verdict:
        state, doubted, login = self.state, request.look, self.site.login
        shut = self._ask_canaries(errand, doubted, canaries)
        walls = [look for look in shut if look]
        is_lost, is_barred = bool(shut) and all(shut), bool(walls) or self.is_wall(doubted)
        again = doubted.url in state.retried
        state.wary |= again and not is_lost
        if errand.is_void or not is_barred:
            return Verdict.SOUND
        if login and is_lost and not (state.proven or again):
            self._give_up(login, _REFUSED)
            return Verdict.LOST
        if is_lost:
            found = suspects(state.previous, request, walls[0], can_retry=bool(login))
            self.suspects = [request.entry] if again and not state.previous else found
            ended = {entry.url for entry in self.suspects}
            canaries[:] = [canary for canary in canaries if canary.url not in ended]
        if login and (is_lost or (state.proven and not (again or state.wary))):
            self.log_in(errand, login)
            state.retried.add(doubted.url)
            canaries[:] = [canary._replace(has_logout=False) for canary in canaries]
            if not state.problem and (not again or request.entry in self.suspects):
                return Verdict.ENDS_SESSION if again else Verdict.RENEWED
        elif is_lost:
            state.problem = _LOST.format("cookies" if self.site.cookies else "headers") + " again"
        if state.problem and self.suspects:
            state.problem += _AFTER.format(" or ".join(entry.url for entry in self.suspects))
        return Verdict.LOST if state.problem else Verdict.BARRED

    def _ask_canaries(
        self, errand: Errand, doubted: Look, canaries: list[Look]
    ) -> list[Look | None]:
        """For one or two of them, what the site now shows in its place, or None if it is sound."""
        previous, shut = self.state.previous, list[Look | None]()
        changed: Look | None = None
        for canary in [one for one in reversed(canaries) if one.url != doubted.url]:
            now = look_of(errand.ask(SideRequest(canary.url, ROLE)))
            differs = not now.resembles(canary)
            signed_out = canary.has_logout and now.status == 200 and not now.has_logout
            if differs and changed and now.status == 200 and now.resembles(changed):
                return [changed, now]  # two pages have turned into one
            stands_in = differs and now.resembles(doubted)
            is_shut = stands_in or self.is_wall(now) or bool(self.site.login and signed_out)
            is_last = previous and previous.is_untried and previous.look.url == canary.url
            may_be_goodbye = previous and is_last and (previous.is_brief or self.is_wall(doubted))
            if may_be_goodbye and not (is_shut or differs):
                continue  # a logout's own page looks the same to all
            shut.append(now if is_shut else None)
            changed = now if differs and not now.has_logout else None
            is_sound = not (shut[0] or changed) and (now.has_logout or not self.is_wall(doubted))
            if is_sound or len(shut) == 2:
                break
        return shut

    def log_in(self, errand: Errand, login: Login) -> None:
        state, seed = self.state, self.site.seeds[0]
        try:
            self.jar.clear()
            state.previous = None
            stranger = state.wall or look_of(_open(errand, SideRequest(seed, ROLE)))
            page = _expect(_open(errand, SideRequest(login.url, ROLE, withheld=True)))
            form = fill_in(page, {n: value.get_secret_value() for n, value in login.fields.items()})
            if not self.site.trusts(form.url):
                raise LoginError(
                    f"its form is sent to {origin_of(form.url)}, which is neither a seed's nor "
                    "login.url's; use cookies in place of login"
                )
            if errand.is_void:
                return
            state.logins, state.proven, state.passwords = state.logins + 1, False, form.passwords
            headers = {"Content-Type": form.content_type}
            headers |= {"Origin": origin_of(page.url), "Referer": page.url}
            answer = _open(errand, SideRequest(form.url, ROLE, headers, form.body, withheld=True))
            member = look_of(_open(errand, SideRequest(seed, ROLE)))
            differs = member.status == 200 and not member.resembles(stranger)
            state.proven = member.has_logout or (differs and not member.is_refusal)
            if not state.proven and (member.is_refusal or _asks_again(answer, login)):
                raise LoginError(_REFUSED)
            if not state.proven:
                _expect(answer)
            state.wall = stranger if differs else None
        except LoginError as error:
            if not errand.is_void or error.args == (_REFUSED,):
                self._give_up(login, str(error))

    def _give_up(self, login: Login, why: str) -> None:
        self.state.problem = f"the login at {login.url} failed: {why}"
        self.state.refused = why == _REFUSED


def _open(errand: Errand, request: SideRequest) -> Exchange:
    """The end of its redirects. A password is never sent twice."""
    tries = 0
    for _ in range(_MAX_HOPS):
        answer = errand.ask(request)
        fault, tries = outcomes.fault_of(answer), tries + 1
        again = fault and outcomes.may_pass(fault) and request.body is None and tries < _TRIES
        target = answer.location
        if not (again or target):
            break
        request = SideRequest(target or request.url, ROLE, withheld=request.withheld)
    return answer


def _expect(answer: Exchange) -> Exchange:
    """A form may come with 401 or 403."""
    if (fault := outcomes.fault_of(answer)) and answer.status not in (401, 403):
        remedy = "; if you run the site, set own_site = true" * (fault.reason is Reason.ROBOTS)
        raise LoginError(fault.detail + remedy)
    return answer


def _asks_again(answer: Exchange, login: Login) -> bool:
    try:
        return answer.status in (401, 403) or bool(fill_in(answer, dict.fromkeys(login.fields, "")))
    except LoginError:
        return False


def suspects(
    previous: PageRequest | None, last: PageRequest, wall: Look, *, can_retry: bool
) -> list[Entry]:
    """`wall` is what sound pages have turned into. With `can_retry`, a new login tries `last`."""
    may_be_last = last.is_untried and not (last.has_way_back or last.look.status in (401, 403))
    if may_be_last and not last.look.resembles(wall):
        return [] if can_retry else [last.entry]
    if previous and previous.is_untried and (previous.drops_cookie or previous.is_brief):
        return [previous.entry]
    if can_retry or not previous:
        return []
    found = [previous.entry] if previous.is_untried else []
    return (
        [*found, last.entry] if may_be_last and (last.look.target or last.drops_cookie) else found
    )
