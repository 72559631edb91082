"""Which URLs a crawl with credentials must skip, so that it never acts in the user's name."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta

from nightcrawl.tasks.web.actions.address import action_in, token_in
from nightcrawl.tasks.web.actions.markup import Mark
from nightcrawl.tasks.web.reasons import Reason, Refusal

# Beside a link's `Mark`, `frontier.action` may say that the session has ended after the URL.
ENDS_SESSION = "ends_session"
_SUSPECT = "suspect until "  # followed by a date, after which the URL gets one more try
_SUSPECTED_FOR = timedelta(days=30)

_BY_MARK: dict[str, tuple[Reason, str]] = {
    Mark.BUTTON: (Reason.BUTTON, "every link to it is a button"),
    Mark.ICON: (Reason.ACTION, "a link to it shows only the icon of an action"),
    Mark.LABEL: (Reason.ACTION, "a link to it is labelled as an action"),
    Mark.POST: (Reason.ACTION, "a link to it is meant to be sent as a POST"),
    Mark.CONFIRM: (Reason.ACTION, "a link to it asks for confirmation"),
    Mark.LOGOUT: (Reason.LOGOUT, "a link to it is labelled as a logout"),
    ENDS_SESSION: (Reason.LOGOUT, "the session has twice ended after it"),
}


def refusal(url: str, mark: str | None, include: Iterable[str] = ()) -> Refusal | None:
    """Why credentials must not go to a URL, which has this value of `frontier.action`."""
    if hint := action_in(url) or token_in(url):
        part, reason = hint.part, Reason.LOGOUT if hint.is_logout else Reason.ACTION
        why = f'its address has "{part.partition("=")[0]}"'
    elif mark in _BY_MARK:
        part, (reason, why) = _own_part(url), _BY_MARK[mark]
    else:
        return None
    if _is_included(url, part, include):
        return None
    return Refusal(reason, f"{why}, so it may act in the name of the user who is logged in")


def suspect(mark: str | None, now: datetime) -> str:
    """The new mark of a URL after whose request the session has ended."""
    return ENDS_SESSION if is_suspect(mark) else f"{_SUSPECT}{now + _SUSPECTED_FOR:%Y-%m-%d}"


def is_suspect(mark: str | None) -> bool:
    return bool(mark and mark.startswith(_SUSPECT))


def suspicion(url: str, mark: str | None, include: Iterable[str], today: date) -> Refusal | None:
    """Why a URL that may have ended a session is skipped for now."""
    if not (mark and is_suspect(mark)) or _is_included(url, _own_part(url), include):
        return None
    until = date.fromisoformat(mark.removeprefix(_SUSPECT))
    detail = f"the session once ended after it, so it is left alone until {until}"
    return Refusal(Reason.LOGOUT, detail) if today < until else None


def _own_part(url: str) -> str:
    """The URL's last segment and query. For a script such as index.php, only the query."""
    path, mark, query = url.partition("?")
    name = path[path.rstrip("/").rfind("/") + 1 :]
    return query if query and "." in name else name + mark + query


def _is_included(url: str, part: str, include: Iterable[str]) -> bool:
    """Whether an `include` pattern matches this very part, and not just the folder around it."""
    without = "~".join(url.rsplit(part, 1)) if part else url
    return any(re.search(one, url) and not re.search(one, without) for one in include)
