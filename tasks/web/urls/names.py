"""What a URL calls its page, and whether another URL is about the same one."""

import re
from functools import lru_cache
from urllib.parse import unquote_plus

from nightcrawl.tasks.web.urls.normalize import origin_of

_PAIRS = re.compile(r"[&;]")
_EXTENSION = re.compile(r"\.[a-z]{2,5}$")


def split(url: str) -> tuple[list[str], list[tuple[str, str]]]:
    """Its path's segments, and its query's pairs in order of their keys, as written."""
    path, _, query = url[len(origin_of(url)) :].partition("?")
    pairs = (pair.partition("=") for pair in _PAIRS.split(query) if pair)
    named = ((key, value) if equals else ("", key) for key, equals, value in pairs)
    return [segment for segment in path.split("/") if segment], sorted(named)


def plain(part: str) -> str:
    """The same for `Main_Page`, `Main+Page` and `main%20page.html`."""
    return _EXTENSION.sub("", unquote_plus(part).lower()).replace("_", " ")


@lru_cache(maxsize=1024)
def names_of(url: str) -> frozenset[str]:
    """The values of its query, or else the end of its path."""
    segments, pairs = split(url)
    return frozenset(map(plain, [value for _, value in pairs if value] or segments[-1:]))


def is_another_page(url: str, than: str) -> bool:
    """Whether `url` is on the same site, and is neither the home page nor a variant of `than`."""
    names = names_of(url) - {"index", "home"}
    return origin_of(url) == origin_of(than) and not names <= names_of(than)
