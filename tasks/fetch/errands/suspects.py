"""Which request has ended a session. It may also have run out, and then none has."""

from typing import NamedTuple
from urllib.parse import unquote

from nightcrawl.tasks.entry import Entry
from nightcrawl.tasks.web.http.exchange import Exchange
from nightcrawl.tasks.web.markup import visible_text
from nightcrawl.tasks.web.session.actions import is_suspect
from nightcrawl.tasks.web.session.look import Look
from nightcrawl.tasks.web.urls.normalize import origin_of

_SMALL_BODY, _FEW_WORDS = 4096, 200  # bytes, and characters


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
