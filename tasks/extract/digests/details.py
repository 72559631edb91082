"""Compute the two digests of a page: one of its words, and one of its other columns.

A stamp is a value that a server may generate for each request, such as a nonce or the time.
Possible stamps are left out of the second digest and listed separately (see `stamps.py`). So are
relative times ("3 days ago") and the dates that may later replace them. The digests and the stamps
all ignore matches of `ignore_text`, Unicode normal form, and white space in prose.
"""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple
from unicodedata import normalize

from xxhash import xxh3_128_hexdigest

from nightcrawl.tasks.extract.content import JSON, Content, PageContent
from nightcrawl.tasks.extract.dates import find_days, parse_date
from nightcrawl.tasks.extract.digests import layout
from nightcrawl.tasks.extract.digests.ignored import GAP, with_gaps, without, without_syntax
from nightcrawl.tasks.extract.digests.stamps import Kind, of_times, stamp
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.web.text.times.ageing import CapturedTime, nominal
from nightcrawl.tasks.web.text.times.find import Time, find_times
from nightcrawl.tasks.web.text.times.words import Unit
from nightcrawl.tasks.web.urls.normalize import identity

# Names of URL parameters that change with each request or session. Session ids and tracking
# parameters are not listed, because `identity` knows them.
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
_FRAGMENT = re.compile(r"^\S+", re.MULTILINE)  # the URL fragment at the start of an anchor
_DIGIT = re.compile(r"\d")
_TARGET = re.compile(r"\]\(([^()\s]*)\)")
_TIME = "\ufffc"  # replaces each time that has been moved to the stamps
_MAX_TIMED = 100_000  # characters of a text in which times are sought
_CLOCK_ERROR = timedelta(minutes=10)
_ZONES = timedelta(hours=14)  # the most that local time differs from UTC


class Details(NamedTuple):
    details: str
    stamps: list[int]


def text_digest(text: str, ignore: Sequence[str]) -> str:
    """Return 32 hex digits. Unicode form, white space and matches of `ignore` have no effect."""
    text = without(normalize("NFC", text), ignore)
    collapsed = collapse(text.replace("\n", " "))
    return hashlib.sha256(collapsed.encode(errors="surrogatepass")).hexdigest()[:32]


def details_of(
    content: Content, ignore: Sequence[str], media_type: str = "", now: Sequence[datetime] = ()
) -> Details:
    """Return the second digest and the stamps. `now` has our capture time and the server's."""
    found = _Values(ignore, now)
    text = normalize("NFC", content.text)
    # The Markdown of a plain text file has no information beyond the text.
    markdown = "" if media_type == "text/plain" else normalize("NFC", content.markdown or "")
    gapped, markdown = with_gaps(text, markdown, ignore)
    ignored = _lines_with_gaps(text, gapped)
    gapped, markdown = found.in_text(gapped, markdown)
    fixed = [
        found.in_line("title", content.title),
        found.in_line("description", content.description),
        layout.of_text(gapped),
        layout.of_markdown(markdown, found.in_link),
    ]
    found.in_byline(content, text, ignored)
    # The first digest changes as displayed times age, so a page with times is compared without it.
    # The second digest must then cover the words too.
    if found.times:
        fixed.append(text_digest(gapped.replace(GAP, ""), ()))
    for name, value in content.metadata.items():
        found.add(f"metadata {name}", json.dumps(found.cleaned(value)), Kind.DOUBTFUL)
    # A change in these is not reported: they are our guesses, or invisible to a reader.
    anchors = (content.anchors if isinstance(content, PageContent) else None) or ()
    ids = " ".join(_FRAGMENT.findall("\n".join(anchors)))
    found.add("anchors", normalize("NFC", ids), Kind.QUIET)
    found.add("type", f"{media_type} {content.language} {content.page_type}", Kind.QUIET)
    return Details(xxh3_128_hexdigest(GAP.join(fixed).encode()), found.stamps())


class _Values:
    """Collects possible stamps. The `in_` methods return their input with the stamps masked."""

    def __init__(self, ignore: Sequence[str], now: Sequence[datetime]) -> None:
        self._ignore, self._now = ignore, now
        self._places: dict[str, list[tuple[str, Kind]]] = {}
        self._of_times: set[str] = set()  # places whose value belongs to a displayed time
        self.times: list[tuple[str, Time]] = []

    def add(self, place: str, value: str, kind: Kind, *, of_time: bool = False) -> None:
        if value:
            self._places.setdefault(place, []).append((value, kind))
        if of_time:
            self._of_times.add(place)

    def stamps(self) -> list[int]:
        found = [
            stamp(
                place,
                " ".join(value for value, _ in own),
                min(kind for _, kind in own),
                of_time=place in self._of_times,
            )
            for place, own in self._places.items()
        ]
        return found + of_times(self.times, self._now[0]) if self.times else found

    def in_text(self, text: str, markdown: str) -> tuple[str, str]:
        """Mask relative times and dates, and the targets of links that have one as their label."""
        masked = self._without_times(text, dates=True)
        if not self.times:
            return text, markdown
        pieces, end = [], 0
        for span in self._same_words(text, markdown) or self._same_meanings(markdown):
            start, stop = _with_link(markdown, *span)
            pieces.append(markdown[end:start])
            end = stop
            for url in _TARGET.findall(markdown, start, end):
                shape = self.in_link(url, "", of_time=True)
                self.add(f"link {len(pieces)}", shape, Kind.EDIT, of_time=True)
        return masked, _TIME.join([*pieces, markdown[end:]])

    def in_line(self, column: str, line: str | None) -> str:
        """Mask times, dates and random tokens in a title or a description."""
        if not _DIGIT.search(line := self._clean(line or "")):
            return self._without_times(line)
        for value in _IN_LINE.findall(line):
            self.add(column, value, Kind.LIKELY if self._is_current_time(value) else Kind.DOUBTFUL)
        line = _IN_LINE.sub("*", line)
        for span, _ in reversed(list(find_days(line))):
            self.add(column, line[span.start : span.stop], Kind.DOUBTFUL)
            line = f"{line[: span.start]}*{line[span.stop :]}"
        return self._without_times(line)

    def in_link(self, url: str, alt: str, *, of_time: bool = False) -> str:
        taken: list[tuple[str, Kind]] = []

        def take(match: re.Match[str]) -> str:
            name, value = match[1] or match[3] or "", match[2] or match[4] or match[5] or ""
            is_session = match[1] and "?" not in identity(f"http://host/?{match[0]}")
            if is_session or _STAMP_NAMES.fullmatch(name) or self._is_current_time(value):
                taken.append((value, Kind.LIKELY))
            elif match[5] or _OPAQUE.match(value):
                taken.append((value, Kind.DOUBTFUL))
            else:
                return match[0]
            return f"{name}*"

        shape = _IN_URL.sub(take, without(url, self._ignore))
        for number, (value, kind) in enumerate(taken):
            self.add(f"{shape} {number}", value, kind, of_time=of_time)
        return f"{shape} {alt and self._clean(alt)}"

    def in_byline(self, content: Content, text: str, ignored: str) -> None:
        """Collect the author and the dates.

        They may have been extracted from a relative time, or from `ignored`, the lines that match
        `ignore_text`. They are then likely to be stamps.
        """
        days = {day.date() for _, day in find_days(ignored) if day}
        author = self._clean(content.author or "")
        kind = Kind.LIKELY if author in ignored else Kind.EDIT
        if author in text:  # "Ann Lee Yesterday" may be taken for a name today, but not tomorrow.
            self.add("author", author, kind, of_time=bool(find_times(author)))
        else:
            self.add("author", self._without_times(author), kind)
        # A new `modified_at` with no other difference is not reported as a change.
        for column, moment, kind in (
            ("published_at", content.published_at, Kind.DOUBTFUL),
            ("modified_at", content.modified_at, Kind.QUIET),
        ):
            if moment:
                likely = moment.date() in days or self._is_now(moment)
                sources = {one.unit for _, one in self.times if self._is_source_of(one, moment)}
                likely |= any(unit <= Unit.YEAR for unit in sources)
                kind = Kind.LIKELY if likely else kind
                self.add(column, moment.isoformat(), kind, of_time=bool(sources))

    def cleaned(self, value: JSON) -> JSON:
        if isinstance(value, str):
            return self._clean(value)
        if isinstance(value, Mapping):
            return {name: self.cleaned(value[name]) for name in sorted(value)}
        return list(map(self.cleaned, value)) if isinstance(value, Sequence) else value

    def _clean(self, text: str) -> str:
        return collapse(without(normalize("NFC", text), self._ignore))

    def _without_times(self, text: str, *, dates: bool = False) -> str:
        if not (text and self._now):
            return text
        pieces, end = [], 0
        for found in find_times(text[:_MAX_TIMED], self._now[0].date() if dates else None):
            self.times.append((collapse(text[found.start : found.end].replace("\n", " ")), found))
            pieces.append(text[end : found.start])
            end = found.end
        return _TIME.join([*pieces, text[end:]])

    def _same_words(self, text: str, markdown: str) -> list[tuple[int, int]] | None:
        """Fast path: locate the text's times in the Markdown. None if markup prevents that."""
        if "](" in markdown:
            return None
        spans, end = [], 0
        for _, found in self.times:
            start = markdown.find(text[found.start : found.end], end)
            end = start + found.end - found.start
            if start < 0 or _joined(markdown, start, end) != _joined(text, found.start, found.end):
                return None
            spans.append((start, end))
        return spans

    def _same_meanings(self, markdown: str) -> list[tuple[int, int]]:
        """Locate times by value. One that only the Markdown has, as in alt text, is skipped."""
        meanings = {(one.amount, one.unit, one.clock) for _, one in self.times}
        found = find_times(without_syntax(markdown[:_MAX_TIMED]), self._now[0].date())
        return [
            (one.start, one.end) for one in found if (one.amount, one.unit, one.clock) in meanings
        ]

    def _is_source_of(self, found: Time, moment: datetime) -> bool:
        """Whether `moment` is on the date `found`, or was computed from that relative time."""
        told = CapturedTime(found.amount, found.unit, found.clock, int(self._now[0].timestamp()))
        apart = timedelta(seconds=nominal(told) - moment.timestamp())
        if found.unit > Unit.YEAR:
            apart = -apart
        elif moment.time() != time.min:
            return abs(apart) < _CLOCK_ERROR
        return -_ZONES <= apart < timedelta(days=1) + _ZONES

    def _is_current_time(self, value: str) -> bool:
        if unix := _UNIX_TIME.fullmatch(value):
            limit = _CLOCK_ERROR.total_seconds()
            return any(abs(int(unix[1]) - now.timestamp()) < limit for now in self._now)
        return ":" in value and (moment := parse_date(value)) is not None and self._is_now(moment)

    def _is_now(self, moment: datetime) -> bool:
        if moment.time() == time.min:  # a day, with no time
            return any(-_ZONES <= now - moment < timedelta(days=1) + _ZONES for now in self._now)
        return any(abs(now - moment) < _CLOCK_ERROR for now in self._now)


def _joined(text: str, start: int, end: int) -> tuple[bool, bool]:
    """Whether there is a letter or digit just before the span, and just after it."""
    return text[start - 1 : start].isalnum(), text[end : end + 1].isalnum()


def _with_link(markdown: str, start: int, end: int) -> tuple[int, int]:
    """Widen a span of Markdown to cover a link whose whole label lies within the span."""
    words, target = markdown[start:end], _TARGET.match(markdown, end)
    opens = markdown[start - 1 : start] == "["
    if opens and "](" in words:
        return start - 1, end
    if target and (opens or "[" in words):
        return start - opens, target.end()
    return start, end


def _lines_with_gaps(text: str, gapped: str) -> str:
    if GAP not in gapped:
        return ""
    lines = zip(text.split("\n"), gapped.split("\n"), strict=True)
    return collapse(" ".join(line for line, masked in lines if GAP in masked))
