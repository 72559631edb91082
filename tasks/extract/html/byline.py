"""Find a page's author and dates: in its metadata, or else in the text near its headline."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from html import unescape
from itertools import chain, islice, takewhile, tee
from typing import Any

from lxml import etree

from nightcrawl.tasks.extract.dates import find_days, parse_date
from nightcrawl.tasks.extract.html.tree import Element, text_of
from nightcrawl.tasks.extract.spacing import collapse

# Meta names, properties and itemprops, in lower case, most trusted first.
_PUBLISHED_NAMES = (
    *("article:published_time", "datepublished", "og:published_time", "article:published"),
    *("og:article:published_time", "citation_publication_date", "citation_date", "dcterms.issued"),
    *("dc.date.issued", "parsely-pub-date", "sailthru.date", "pubdate", "publishdate"),
    *("publish-date", "publish_date", "published_time", "publication_date", "datecreated"),
    *("dcterms.created", "dcterms.date", "dc.date", "date"),
)
_MODIFIED_NAMES = (
    *("article:modified_time", "datemodified", "og:updated_time", "dcterms.modified"),
    *("dc.date.modified", "last-modified", "lastmod", "revised"),
)
_AUTHOR_NAMES = (
    *("citation_author", "author", "article:author", "parsely-author", "sailthru.author"),
    *("dc.creator", "dcterms.creator", "byl"),
)
_URL_DATE = re.compile(r"/((?:19|20)\d\d/\d\d/\d\d)/")
_MAX_LINKED_DATA = 200_000  # characters of one script
# Endings of the schema.org types that describe a page or its article.
_ARTICLE_TYPES = ("Article", "Posting", "Report", "Recipe", "HowTo", "Question", "Review")
_PAGE_TYPES = ("Page",)

_YEAR = re.compile(r"(?:19|20)\d\d")
_UPDATE = re.compile(
    r"updat|modif|edited|revis|reviewed|aktualisiert|geändert|mis à jour|actualiz|atualiz|aggiorn"
    r"|обновл|更新|수정",
    re.I,
)
_PUBLICATION = re.compile(r"publi|posted|pubdate|created|veröffentlicht|опублик|公開|发布", re.I)
_OTHER_DATE = re.compile(
    r"\b(?:joined|founded|since|registered|until|ends?|starts?|expires?|deadline|due|born)\W*(?:on\W*)?$",
    re.I,
)
_ZONE_SLACK = timedelta(days=2)
_DATE_CLASS = re.compile(
    r"(?:publish(?:ed)?|pub|post|entry|article|blog|meta)[-_]*date|dateline", re.I
)
_MAY_HOLD_DATE = etree.XPath(".//@class[contains(., 'date')]")
_ASIDES = {"script", "style", "nav", "aside", "footer", "svg", "select", "template", "noscript"}
_AFTER, _BEFORE = 120, 25  # elements on each side of the headline
_MAX_LINE = 120  # characters; a longer line is prose, and its dates are not the page's own
_MAX_PROSE = 800  # characters between a headline and its byline

_BY = re.compile(r"(?:(?:written|posted|words|published) by|by|authors?|von|par|por)\b:?\s*", re.I)
_AUTHOR_HINT = re.compile(r"author|byline|username", re.I)
_AFTER_NAME = re.compile(r"\s*(?:[|•·–—/(]| - |\b(?:on|in|Updated|Published|Last)\b).*")

_Piece = tuple[Element, str | None]  # a run of text, with the element that holds it


@dataclass(frozen=True)
class Byline:
    root: Element
    url: str
    meta: Mapping[str, str]
    linked_data: Sequence[str]  # the text of each JSON-LD script
    headline: Element | None
    times: Sequence[Element]  # every <time>
    is_index: bool  # If so, a visible date or name belongs to one of the entries.

    @cached_property
    def declared_at(self) -> datetime | None:
        """The publication time from metadata, a marked <time> or the URL."""
        marked = (time for time in self._own_times if _PUBLICATION.search(_hints(time)))
        return _first_date(
            chain(
                self._json_ld("datePublished"),
                self._metas(_PUBLISHED_NAMES),
                self._json_ld("dateCreated"),
                map(_time_text, islice(marked, 1)),
                _URL_DATE.findall(self.url),
            )
        )

    def published_at(self) -> datetime | None:
        declared, shown = self.declared_at, self._shown("published")
        # Site builders declare the date of their last build, and display the date of writing.
        if declared and not (shown and shown < declared - _ZONE_SLACK):
            return declared
        # If the page displays only the date of an update, that is the only date its text has.
        return shown or (self._shown("modified") if any(copy(self._dates)) else self._marked())

    def modified_at(self) -> datetime | None:
        marked = (time for time in self._own_times if _UPDATE.search(_hints(time)))
        written = map(_time_text, islice(marked, 1))
        declared = chain(self._json_ld("dateModified"), self._metas(_MODIFIED_NAMES), written)
        return _first_date(declared) or self._shown("modified")

    def author(self) -> str | None:
        by_id = {node["@id"]: node for node in self._nodes if "name" in node and _has_id(node)}
        credits = chain(
            (_names(node.get("author"), by_id) for node in self._page_nodes),
            ([name] for name in self._metas(_AUTHOR_NAMES)),
            ([name] for name in self._shown_names()),
        )
        publisher = None  # used only if no other author is named
        for credit in credits:
            names = "; ".join(dict.fromkeys(filter(None, map(_name, credit))))
            if names == self.meta.get("og:site_name"):
                publisher = names
            elif names:
                return names
        return publisher

    @cached_property
    def _post(self) -> Element | None:
        """The page's main <article>. Comments and teasers may be <article> elements too."""
        if self.headline is None or self.headline.tag != "h1":
            return None
        post = next(self.headline.iterancestors("article"), None)
        if post is None or not self.is_index:
            return post
        is_entry = any(each.find(".//h1") is not None for each in post.itersiblings("article"))
        return None if is_entry or post.find(".//article") is not None else post

    @cached_property
    def _own_times(self) -> Sequence[Element]:
        if not self.is_index:
            return self.times
        return [] if self._post is None else list(self._post.iter("time"))

    def _metas(self, names: Iterable[str]) -> Iterator[str]:
        return (self.meta[name] for name in names if name in self.meta)

    def _json_ld(self, key: str) -> Iterator[str]:
        yield from (node[key] for node in self._page_nodes if isinstance(node.get(key), str))
        for script, nodes in zip(self.linked_data, self._scripts, strict=True):
            if not nodes:  # The JSON was invalid or too large to parse, so search its text.
                yield from re.findall(rf'"{key}"\s*:\s*"([^"]{{4,60}})"', script)[:1]

    @cached_property
    def _scripts(self) -> list[list[dict[str, Any]]]:
        return [_parse(script) for script in self.linked_data]

    @property
    def _nodes(self) -> Iterator[dict[str, Any]]:
        return chain.from_iterable(self._scripts)

    @cached_property
    def _page_nodes(self) -> list[dict[str, Any]]:
        """The JSON-LD nodes for the page itself, rather than its reviews, comments or images."""
        return [
            node
            for endings in (_ARTICLE_TYPES, _PAGE_TYPES)
            for node in self._nodes
            if any(str(kind).endswith(endings) for kind in _as_list(node.get("@type")))
        ]

    @cached_property
    def _nearby_lines(self) -> Iterator[tuple[Element, str]]:
        """The short lines after the headline and then just before it, with their elements.

        They are read lazily, since the first few usually suffice. Iterate over a `copy`.
        """
        headline = self.headline
        sides: Iterable[Iterator[_Piece]]
        sides = () if headline is None else (_following(headline), _preceding(headline))
        if self.is_index:
            sides = (takewhile(lambda piece: piece[0].tag != "article", side) for side in sides)
        return tee(chain.from_iterable(map(_lines, sides)), 1)[0]

    @cached_property
    def _dates(self) -> Iterator[tuple[str, datetime | None]]:
        """The dates in `_nearby_lines`, also read lazily."""
        return tee(_dates_in(copy(self._nearby_lines)), 1)[0]

    def _shown(self, kind: str) -> datetime | None:
        """The first "published" or "modified" date near the headline. None if ambiguous."""
        return next((day for each, day in copy(self._dates) if each == kind), None)

    def _marked(self) -> datetime | None:
        """Find a publication date far from the headline, by its markup.

        That is the first <time> in an <article>, or a class such as `post-date`. Any other date
        there may belong to an event, a comment or a clock.
        """
        own = (time for time in self._own_times if any(True for _ in time.iterancestors("article")))
        first = (time for time in islice(own, 1) if _date_role("", time) == "published")
        if moment := _first_date(map(_time_text, first)):
            return moment
        holders = (
            name.getparent() for name in _MAY_HOLD_DATE(self.root) if _DATE_CLASS.search(name)
        )
        days = {
            parse_date(words)
            for each in islice(holders, 10)
            if _date_role(words := " ".join(each.itertext()).strip(), each) == "published"
        } - {None}
        return days.pop() if len(days) == 1 else None

    def _shown_names(self) -> Iterator[str]:
        announced = False
        for element, line in copy(self._nearby_lines):
            by = _BY.match(line)
            name = _AFTER_NAME.sub("", line[by.end() if by else 0 :]).rstrip(" ,")
            if _looks_like_name(name) and (by or announced or _marks_author(element)):
                yield name
            announced = bool(by) and not name
        if self._post is not None:
            yield from (text_of(link) for link in self._post.iterfind(".//a[@rel='author']"))


def _parse(script: str) -> list[dict[str, Any]]:
    """Return the top-level nodes of a JSON-LD script, with their `@graph` and `mainEntity`."""
    try:
        data = json.loads(script, strict=False) if len(script) < _MAX_LINKED_DATA else None
    except (ValueError, RecursionError):
        return []
    nodes = [node for node in _as_list(data) if isinstance(node, dict)]
    for key in "@graph", "mainEntity":
        nodes += [each for n in nodes for each in _as_list(n.get(key)) if isinstance(each, dict)]
    return nodes


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _has_id(node: Mapping[str, Any]) -> bool:
    return isinstance(node.get("@id"), str)


def _names(authors: object, by_id: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    for author in _as_list(authors):
        if isinstance(author, dict):
            author = author.get("name") or by_id.get(str(author.get("@id")), {}).get("name")
        yield from (unescape(name) for name in _as_list(author) if isinstance(name, str))


def _name(text: str) -> str | None:
    name = " ".join(text.split()).strip(", ")
    if name.lower().startswith("by "):
        name = name[3:]
    is_address = name.startswith(("http:", "https:", "/", "@", "#", "www."))
    return name if any(map(str.isalpha, name)) and len(name) < 200 and not is_address else None


def _looks_like_name(text: str) -> bool:
    words = text.split()
    capitals = sum(not word[0].islower() for word in words)
    return 0 < len(words) <= 7 and 2 * capitals > len(words) and not re.search(r"[\d:?!]", text)


def _marks_author(element: Element) -> bool:
    holders = (element, *islice(element.iterancestors(), 1))
    return any(_AUTHOR_HINT.search(_hints(each)) for each in holders)


def _first_date(texts: Iterable[str]) -> datetime | None:
    # Skip 1 January 1970, which is how a missing timestamp gets formatted.
    return next(
        (day for day in map(parse_date, texts) if day and abs(day.timestamp()) > 86400), None
    )


def _time_text(time: Element) -> str:
    return str(time.get("datetime") or text_of(time))


def _hints(element: Element) -> str:
    flag = " pubdate" if "pubdate" in element.attrib else ""
    return " ".join(element.get(name, "") for name in ("class", "itemprop", "rel")) + flag


def _date_role(label: str, element: Element) -> str:
    """Classify a date as published, modified or other, by its label or else by its markup."""
    if _OTHER_DATE.search(label):
        return "other"
    for clue in label, _hints(element):
        if _PUBLICATION.search(clue):
            return "published"
        if _UPDATE.search(clue):
            return "modified"
    return "published"


def _dates_in(lines: Iterable[tuple[Element, str]]) -> Iterator[tuple[str, datetime | None]]:
    """Yield each date's role and value. The value is None if the date is ambiguous."""
    label = ""
    for element, line in lines:
        written = element.get("datetime") if element.tag == "time" else None
        if written and (moment := parse_date(written)):
            yield _date_role(f"{label} {line}", element), moment
        elif _YEAR.search(line):
            start = 0
            for span, day in find_days(line):
                if len(line) - len(span) < _MAX_LINE:
                    yield _date_role(line[start : span.start] or label, element), day
                start = span.stop
        if any(map(str.isalnum, line)):
            label = line if len(line) < 30 and not _YEAR.search(line) else ""


def _lines(pieces: Iterable[_Piece]) -> Iterator[tuple[Element, str]]:
    prose = 0
    for element, text in pieces:
        line = collapse(text) if text else ""
        if len(line) > _MAX_LINE:
            if (prose := prose + len(line)) > _MAX_PROSE:
                return
        elif line or element.tag == "time":
            yield element, line


def _following(headline: Element) -> Iterator[_Piece]:
    holders = chain([headline], headline.iterancestors())
    pieces = (piece for holder in holders for piece in _after(holder))
    return islice(pieces, 2 * _AFTER)


def _after(element: Element) -> Iterator[_Piece]:
    if (parent := element.getparent()) is not None:
        yield parent, element.tail
        for sibling in element.itersiblings():
            yield from _within(sibling)
            yield parent, sibling.tail


def _preceding(headline: Element) -> Iterator[_Piece]:
    """Yield the text of the small elements just before the headline, nearest first."""
    room = 2 * _BEFORE
    for holder in (headline, *islice(headline.iterancestors(), 3)):
        for sibling in holder.itersiblings(preceding=True):
            pieces = list(islice(_within(sibling), room + 1))
            if (room := room - len(pieces)) < 0:
                return
            yield from pieces


def _within(element: Element) -> Iterator[_Piece]:
    if element.tag not in _ASIDES:
        yield element, element.text
        for child in element[:]:
            yield from _within(child)
            yield element, child.tail
