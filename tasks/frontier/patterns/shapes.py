"""The patterns that a URL belongs to, judging by it and by its parent, the page that links to it.

In a pattern, `#` stands for a number and `*` for anything else.
"""

import re
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from nightcrawl.tasks.web.links.page import Link
from nightcrawl.tasks.web.urls.names import names_of, plain, split
from nightcrawl.tasks.web.urls.normalize import origin_of

_NUMBER = re.compile(r"\d+(?:[-_.]\d+)*")
_HAS_DIGIT = re.compile(r"(?<!%)(?<!%\w)\d")  # outside an escape
_WORD = re.compile(r"[A-Za-z_:-]{0,24}|[01]")  # as an action or an option is named
_NAMED = re.compile(r"(.*(?::|%3A|/|%2F))?(.*?)(\.[a-z]{2,5})?", re.I | re.S)  # Talk:Name.pdf
_MONTH = r"(?:0?[1-9]|1[0-2])"
_DATE = re.compile(
    rf"\b(?:(?:19|20)\d\d(?:[-/._]{_MONTH}(?!\d)|[01]\d[0-3]\d\b)|\d\d?[-/.]20\d\d\b|1[5-9]\d{{8}}\b)"
)
_LEVELS = 3  # path segments that tell one series from another
_MAX_PATTERN, _MAX_LINKS = 200, 300

_Pair = tuple[str, str]


class Shape(NamedTuple):
    series: str  # all URLs of its form: /shop/*?page&sort
    view: str  # with * for the parent's name, and the link's own words: /shop/*?sort=up
    any_view: str  # the same with * for those words too: /shop/*?sort=*
    is_view: bool  # it contains its parent's name or id
    has_own_id: bool  # it has a number or a long value that its parent lacks
    is_dated: bool
    keys: list[str]  # a pattern for each of its parameters: /shop/…?sort=*
    changes: dict[str, list[str]]  # the values that the link sets, by that pattern
    subject: list[str]  # if it has a query: its path, and the values that it keeps
    is_same_path: bool
    is_next: bool  # it changes a number, as the link to a next page does
    is_nameless: bool  # it changes a date, or holds its parent's address as /login?next=/a does


@lru_cache(maxsize=2048)  # it is asked for before the request, and after
def shape_of(url: str, parent: str | None) -> Shape:
    segments, pairs = split(url)
    parent_segments, parent_pairs = split(parent) if parent else ([], [])
    is_same_path = segments == parent_segments
    is_plainer = set(segments) <= set(parent_segments) and set(pairs) <= set(parent_pairs)
    names = names_of(parent) if parent and not is_plainer else ()
    address = unquote(parent[len(origin_of(parent)) :]).strip("/") if parent else ""
    dated = _dated(pairs)
    nameless = dated or [pair for pair in pairs if _is_address(unquote(pair[1]), address)]
    slots = [*segments, *(value for _, value in pairs)]
    renamed = {slot: rest for slot in slots if (rest := _without(slot, names))}
    kept = [pair for pair in pairs if pair[1] in renamed or (is_same_path and pair in parent_pairs)]
    changed = [pair for pair in pairs if pair not in kept]
    numbers = {value for _, value in changed if value.isdigit()}

    has_own_id = any(not _WORD.fullmatch(value) for _, value in changed) or any(
        map(_HAS_DIGIT.search, set(segments).difference(parent_segments, renamed))
    )
    keeps_all = len(renamed) >= len(names) and {*filter(_HAS_DIGIT.search, parent_segments)} <= {
        *slots
    }
    path = [renamed.get(segment) or _masked(segment) for segment in segments]
    subject = [f"{key}={renamed.get(value, '*')}" for key, value in kept]
    words = [f"{key}={value if _WORD.fullmatch(value) else _open(value)}" for key, value in changed]

    folder = f"/{_masked(segments[0])}/…" if segments[1:] else "/…"
    keys = {key: f"{folder}?{_NUMBER.sub('#', key)}=*"[:_MAX_PATTERN] for key, _ in pairs}
    changes: dict[str, list[str]] = {}
    for key, value in nameless or changed:
        parts = re.split("[,|]", unquote(value))
        changes.setdefault(keys[key], []).extend(keys[key] + part for part in parts)
    return Shape(
        series=series_of(url),
        view=_join(path, [*subject, *words]),
        any_view=_join(path, [*subject, *(f"{key}={_open(value)}" for key, value in changed)]),
        is_view=bool(renamed) and (keeps_all or not has_own_id),
        has_own_id=has_own_id,
        is_dated=bool(dated) if pairs else _ends_in_date(segments),
        keys=list(keys.values()),
        changes=changes,
        subject=["/".join(segments), *("=".join(pair) for pair in kept if pair not in nameless)]
        if pairs
        else [],
        is_same_path=is_same_path,
        is_next=is_same_path and bool(numbers if len(changed) == 1 else numbers - {"0", "1"}),
        is_nameless=bool(nameless),
    )


@lru_cache(maxsize=2048)  # a page is the parent of many
def series_of(url: str) -> str:
    """Its first folder, the form of its path, and its keys. All deep paths have one form."""
    segments, pairs = split(url)
    first = list(map(_masked, segments[:1])) if pairs or segments[1:] else []
    path = [*first, *map(_open, segments[len(first) : _LEVELS]), *["…"] * bool(segments[_LEVELS:])]
    return _join(path, [_NUMBER.sub("#", key) or "*" for key, _ in pairs])


def has_views(url: str, links: Sequence[Link]) -> bool:
    """Whether a page links to other URLs that contain its name or id."""
    words = [name.rpartition(" ")[2] for name in names_of(url)]
    start = f"{origin_of(url)}/"
    likely = (
        link.url
        for link in links[:_MAX_LINKS]
        if link.role == "page" and not link.nofollow and link.url.startswith(start)
        if link.url.startswith(f"{url}?")
        or any(word in link.url[len(start) :].lower() for word in words)
    )
    return any(one.startswith(f"{url}?") or shape_of(one, url).is_view for one in likely)


def _join(path: list[str], query: list[str]) -> str:
    return f"/{'/'.join(path)}{'?' if query else ''}{'&'.join(dict.fromkeys(query))}"[:_MAX_PATTERN]


def _open(slot: str) -> str:
    return "#" if _NUMBER.fullmatch(slot) else "*"


def _masked(slot: str) -> str:
    return _open(slot) if _HAS_DIGIT.search(slot) else slot


def _without(slot: str, names: Container[str]) -> str | None:
    """If the segment or value holds one of the names, return it with * for that name."""
    space, name, extension = parts.groups("") if (parts := _NAMED.fullmatch(slot)) else ("", "", "")
    if plain(slot) in names:
        return f"*{extension}"
    return f"{space}*{extension}" if space and plain(name) in names else None


def _dated(pairs: list[_Pair]) -> list[_Pair]:
    """The query pairs that hold a date, or a year beside a month."""
    has_month = any(re.fullmatch(_MONTH, value) for _, value in pairs)
    return [
        (key, value)
        for key, value in pairs
        if _DATE.search(unquote(value)) or (has_month and re.fullmatch(r"20[0-4]\d", value))
    ]


def _ends_in_date(segments: list[str]) -> bool:
    return bool(segments and _NUMBER.fullmatch(segments[-1]) and _DATE.search("/".join(segments)))


def _is_address(value: str, address: str) -> bool:
    return bool(address) and ("/" in value or "?" in value) and value.strip("/").endswith(address)
