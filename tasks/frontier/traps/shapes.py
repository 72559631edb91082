"""The families a URL belongs to: its template, its page's facets, and paths that grow."""

import re
import zlib
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

GROWING = "/…/…/… (paths longer than the page that links to them)"
_MIN_GROWN_DEPTH = 3
_MAX_NAME = 200

_NUMBER = re.compile(r"\d+")
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")
_NUMBERS_IN_A_ROW = re.compile(r"#(?:[-/_.]#)+")
_ONE_NUMBER = re.compile(r"[a-zA-Z_-]{0,16}#(?:\.\w+)?")


@dataclass(frozen=True, slots=True)
class Shape:
    template: str  # /archive/#/*, or /list?page&sort
    facets: str  # /list?*&*, or empty with fewer than two parameters
    keys: frozenset[int]
    key_set: int
    wording: int  # the same for URLs that differ only in their numbers
    folders: tuple[int, ...]  # of /a, /a/b, /a/b/c
    tail: tuple[int, ...]  # its last two segments, leaving out numbers
    is_serial: bool  # few enough numbers to be a position in a series
    is_plain: bool  # neither numbered nor queried

    def grows_from(self, parent: "Shape") -> bool:
        return (
            len(self.folders) >= _MIN_GROWN_DEPTH
            and len(self.folders) > len(parent.folders)
            and self.folders[:1] == parent.folders[:1]
        )


def checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


@lru_cache(maxsize=2048)  # a page is the parent of many
def shape_of(url: str) -> Shape:
    path, _, query = url.partition("://")[2].partition("/")[2].partition("?")
    segments = [segment for segment in path.split("/") if segment]
    masked = [_mask(segment) for segment in segments]
    if masked and not query and not _NUMBER.search(_ESCAPES.sub("", segments[-1])):
        masked[-1] = "*"
    stem = _NUMBERS_IN_A_ROW.sub("#", "/" + "/".join(masked))[:_MAX_NAME]

    pairs = [pair.partition("=") for pair in query.split("&") if pair]
    keys = sorted(key if equals else "*" for key, equals, _ in pairs)
    names = "&".join(dict.fromkeys(_NUMBER.sub("#", key) for key in keys))[:_MAX_NAME]
    is_page = bool(segments) and "." in segments[-1] and not path.endswith("/")
    folders = accumulate(segments[:-1] if is_page else segments, "{}/{}".format)
    return Shape(
        template=f"{stem}?{names}" if pairs else stem,
        facets=f"{stem}?*&*" if len(pairs) > 1 else "",
        keys=frozenset(map(checksum, keys)),
        key_set=checksum("&".join(keys)),
        wording=checksum(_NUMBER.sub("#", f"{path}?{query}")),
        folders=tuple(map(checksum, folders)),
        tail=tuple(checksum(f"/{name}") for name in segments[-2:] if not name.isdigit()),
        is_serial=len(_NUMBER.findall(_ESCAPES.sub("", query))) <= 2,
        is_plain=not query and "#" not in stem,
    )


def _mask(segment: str) -> str:
    """`page-12.html` becomes `page-#.html`; a token or a numbered slug becomes `*`."""
    segment = _ESCAPES.sub("%", segment)
    if not _NUMBER.search(segment):
        return segment
    masked = _NUMBERS_IN_A_ROW.sub("#", _NUMBER.sub("#", segment))
    return masked if _ONE_NUMBER.fullmatch(masked) else "*"
