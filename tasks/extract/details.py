"""Digest a page's words, and apart from them all else in its row.

A value that a server may make anew for each request is kept out of the second digest, and listed as
a stamp. All are blind to `ignore_text`, to Unicode form and to white space in prose.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple
from unicodedata import normalize

from xxhash import xxh3_128_hexdigest

from nightcrawl.tasks.extract import layout
from nightcrawl.tasks.extract.content import JSON, Content, PageContent
from nightcrawl.tasks.extract.dates import find_days, parse_date
from nightcrawl.tasks.extract.ignored import GAP, with_gaps, without
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.extract.stamps import Kind, stamp
from nightcrawl.tasks.web.urls import identity

# What software calls the part of a URL that it makes for each request or session. `identity` knows
# the names of session and tracking parameters.
_STAMP_NAMES = re.compile(
    r"(?:[\w-]*(?:nonce|csrf|xsrf|token|signature|timestamp|cachebust)[\w-]*|x-(?:amz|goog)-[\w-]+"
    r"|sig|expires|sectok|rand|rnd|cb|_)=|email-protection#",  # the last is Cloudflare's
    re.IGNORECASE,
)
_TOKEN = (
    r"(?<![^\W_])(?=[A-Za-z]*\d)"
    r"(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{8,}|[0-9A-Za-z]{16,})(?![^\W_])"
)
_IN_URL = re.compile(rf"(?<=[?&;])([^=&;#]*=)([^&;#]*)|(email-protection#)(\w+)|({_TOKEN})")
_OPAQUE = re.compile(r"(?=.{8})(?:.*\d|(?=.*[a-z]).+[A-Z])")  # long, with a digit or in mixed case
_CLOCK = r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)?"
_IN_LINE = re.compile(
    rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:Z|[+-]\d\d:?\d\d)?|{_CLOCK}(?: ?[AaPp][Mm]\b)?|{_TOKEN}"
)
_UNIX_TIME = re.compile(r"(\d{10})(?:\d{3}){0,3}(?:\.\d+)?")
_FRAGMENT = re.compile(r"^\S+", re.MULTILINE)  # with which an anchor starts, if it has one
_DIGIT = re.compile(r"\d")
_CLOCK_ERROR = timedelta(minutes=10)
_ZONES = timedelta(hours=14)  # the most that local time differs from UTC


class Details(NamedTuple):
    details: str
    stamps: list[int]


def text_digest(text: str, ignore: Sequence[str]) -> str:
    """Return 32 hex digits, blind to Unicode form, white space and matches of `ignore`."""
    text = without(normalize("NFC", text), ignore)
    collapsed = collapse(text.replace("\n", " "))
    return hashlib.sha256(collapsed.encode(errors="surrogatepass")).hexdigest()[:32]


def details_of(
    content: Content, ignore: Sequence[str], media_type: str = "", now: Sequence[datetime] = ()
) -> Details:
    """`now` is when the page was captured, by our clock and by the server's."""
    found = _Values(ignore, now)
    text = normalize("NFC", content.text)
    # The Markdown of plain text says nothing that the text does not.
    markdown = "" if media_type == "text/plain" else normalize("NFC", content.markdown or "")
    shown, markdown = with_gaps(text, markdown, ignore)
    fixed = [
        found.in_line("title", content.title),
        found.in_line("description", content.description),
        layout.of_text(shown),
        layout.of_markdown(markdown, found.in_link),
    ]
    found.in_byline(content, _lines_with_gaps(text, shown))
    for name, value in content.metadata.items():
        found.add(f"metadata {name}", json.dumps(found.cleaned(value)), Kind.DOUBTFUL)
    # These are our guesses, or no part of what the page says.
    anchors = (content.anchors if isinstance(content, PageContent) else None) or ()
    ids = " ".join(_FRAGMENT.findall("\n".join(anchors)))
    found.add("anchors", normalize("NFC", ids), Kind.QUIET)
    found.add("type", f"{media_type} {content.language} {content.page_type}", Kind.QUIET)
    return Details(xxh3_128_hexdigest(GAP.join(fixed).encode()), found.stamps())


class _Values:
    """Gathers what may be stamps. The `in_` methods return their text without those."""

    def __init__(self, ignore: Sequence[str], now: Sequence[datetime]) -> None:
        self._ignore, self._now = ignore, now
        self._places: dict[str, list[tuple[str, Kind]]] = {}

    def add(self, place: str, value: str, kind: Kind) -> None:
        if value:
            self._places.setdefault(place, []).append((value, kind))

    def stamps(self) -> list[int]:
        return [
            stamp(place, " ".join(value for value, _ in own), min(kind for _, kind in own))
            for place, own in self._places.items()
        ]

    def in_line(self, column: str, line: str | None) -> str:
        """Times, days and tokens in a title or a description."""
        if not _DIGIT.search(line := self._clean(line or "")):
            return line
        for value in _IN_LINE.findall(line):
            self.add(column, value, Kind.LIKELY if self._reads_now(value) else Kind.DOUBTFUL)
        line = _IN_LINE.sub("*", line)
        for span, _ in reversed(list(find_days(line))):
            self.add(column, line[span.start : span.stop], Kind.DOUBTFUL)
            line = f"{line[: span.start]}*{line[span.stop :]}"
        return line

    def in_link(self, url: str, alt: str) -> str:
        taken: list[tuple[str, Kind]] = []

        def take(match: re.Match[str]) -> str:
            name, value = match[1] or match[3] or "", match[2] or match[4] or match[5] or ""
            is_session = match[1] and "?" not in identity(f"http://host/?{match[0]}")
            if is_session or _STAMP_NAMES.fullmatch(name) or self._reads_now(value):
                taken.append((value, Kind.LIKELY))
            elif match[5] or _OPAQUE.match(value):
                taken.append((value, Kind.DOUBTFUL))
            else:
                return match[0]
            return f"{name}*"

        shape = _IN_URL.sub(take, without(url, self._ignore))
        for number, (value, kind) in enumerate(taken):
            self.add(f"{shape} {number}", value, kind)
        return f"{shape} {alt and self._clean(alt)}"

    def in_byline(self, content: Content, ignored: str) -> None:
        """An author or a date may have been read from `ignored`, the lines with ignored text."""
        days = {day.date() for _, day in find_days(ignored) if day}
        author = self._clean(content.author or "")
        self.add("author", author, Kind.LIKELY if author in ignored else Kind.EDIT)
        # If `modified_at` alone moves, the page has not been modified.
        for column, moment, kind in (
            ("published_at", content.published_at, Kind.DOUBTFUL),
            ("modified_at", content.modified_at, Kind.QUIET),
        ):
            if moment:
                likely = moment.date() in days or self._is_now(moment)
                self.add(column, moment.isoformat(), Kind.LIKELY if likely else kind)

    def cleaned(self, value: JSON) -> JSON:
        if isinstance(value, str):
            return self._clean(value)
        if isinstance(value, Mapping):
            return {name: self.cleaned(value[name]) for name in sorted(value)}
        return list(map(self.cleaned, value)) if isinstance(value, Sequence) else value

    def _clean(self, text: str) -> str:
        return collapse(without(normalize("NFC", text), self._ignore))

    def _reads_now(self, value: str) -> bool:
        if unix := _UNIX_TIME.fullmatch(value):
            limit = _CLOCK_ERROR.total_seconds()
            return any(abs(int(unix[1]) - now.timestamp()) < limit for now in self._now)
        return ":" in value and (moment := parse_date(value)) is not None and self._is_now(moment)

    def _is_now(self, moment: datetime) -> bool:
        if moment.time() == time.min:  # a day, with no time
            return any(-_ZONES <= now - moment < timedelta(days=1) + _ZONES for now in self._now)
        return any(abs(now - moment) < _CLOCK_ERROR for now in self._now)


def _lines_with_gaps(text: str, shown: str) -> str:
    if GAP not in shown:
        return ""
    lines = zip(text.split("\n"), shown.split("\n"), strict=True)
    return collapse(" ".join(line for line, masked in lines if GAP in masked))
