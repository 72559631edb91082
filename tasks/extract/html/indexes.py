"""Recognise an index page: one that is mostly links to the site's other pages, or a form.

This is a guess, and removes nothing. It marks the page's interface text (links, headings and
controls), so that `dedup/views.py` can check whether other pages contain all the remaining text.
"""

import re
from collections.abc import Container
from itertools import islice, takewhile

from lxml import etree

from nightcrawl.tasks.extract.html.tree import BOXES, HEADINGS, Element, contains, is_huge, text_of
from nightcrawl.tasks.extract.html.write.render import Options, render
from nightcrawl.tasks.extract.spacing import collapse
from nightcrawl.tasks.web.text.prices import PRICE
from nightcrawl.tasks.web.text.statements import END, START, Index, has_sentence, is_calendar_row
from nightcrawl.tasks.web.urls.extensions import guess_binary_type
from nightcrawl.tasks.web.urls.normalize import identity, origin_of, resolve

_CONTROLS = ("label", "legend", "button", "select")
_COLUMN_HEADINGS = etree.XPath(".//tr[not(td)]/th")
_LINKED_HEADING = etree.XPath("boolean((.//h2 | .//h3 | .//h4)[.//a or parent::a])")
_FREE_PROSE = etree.XPath(
    ".//p[not(ancestor::li or ancestor::dd or ancestor::tr or ancestor::form)]/text()",
    smart_strings=False,
)
_DIGIT = re.compile(r"\d")
_NOT_LETTERS = re.compile(r"[\W\d_]+")
_MIN_ENTRIES, _MAX_TARGETS, _MAX_WEEKS = 3, 200, 6
_LINKED = 0.6  # the share of a teaser's heading that must be link text
_MAX_FORM, _MAX_LABEL = 600, 60  # bytes of letters
_MAX_REST = 200  # bytes of letters outside the entries, forms and headings
_MIN_NAME = 12  # bytes of letters; a shorter link is a button, such as "next" or "sort"


def as_index(region: Element, url: str, base_url: str, text: str) -> Index | None:
    """`text` is the rendered `region`. This function modifies `region`, so call it last."""
    if is_huge(region):
        return None
    if not _LINKED_HEADING(region) and sum(map(len, _FREE_PROSE(region))) > _MAX_REST:
        return None  # fast path for most pages
    page = _Parts(region, url, base_url)
    if not page.is_index(text):
        return None
    for element in page.interface():
        _mark(element)
    beside = collapse(_text_outside(region, page.entries | {*page.forms, *page.calendars}))
    targets = list(dict.fromkeys(page.targets))[:_MAX_TARGETS]
    return Index(render(region, Options()).text, beside, targets)


class _Parts:
    """Splits a page into list entries, forms, headings and the remaining text."""

    def __init__(self, region: Element, url: str, base_url: str) -> None:
        self._region, self._anchors = region, region.findall(".//a[@href]")
        links = {link: key for link in self._anchors if (key := _other_page(link, url, base_url))}
        self._links = links
        self.targets = [key for link, key in links.items() if _letters(text_of(link)) >= _MIN_NAME]
        self._teasers = [box for link in links for box in _teaser(link, region, links)]
        self._items = {next(link.iterancestors("li", "tr", "dt"), link) for link in links}
        terms = (item for item in self._items if item.tag == "dt")
        definitions = [dd for term in terms for dd in term.xpath("following-sibling::dd[1]")]
        self.forms = list(filter(_is_form, region.iter("form")))
        self.calendars = list(filter(_is_calendar, region.iter("table")))
        self._controls = [*region.iter(*HEADINGS, *_CONTROLS), *_COLUMN_HEADINGS(region)]
        self._controls += filter(_is_form, region.iter("fieldset"))
        self.entries = {*self._teasers, *self._items, *definitions}
        self._boxes = {*self.entries, *self.forms, *self.calendars, *self._controls}
        self._rest = collapse(_text_outside(region, self._boxes))

    def is_index(self, text: str) -> bool:
        size = _letters(text) - sum(_letters(text_of(one)) for one in self._region.iter("h1"))
        room = _MAX_REST if self.calendars else min(_MAX_REST, size / 2)
        if _letters(self._rest) > room or PRICE.search(self._rest):
            return False
        if self._teasers or self.calendars or len(self.targets) >= 2 * _MIN_ENTRIES:
            return True
        if any(self._boxes.isdisjoint(img.iterancestors()) for img in self._region.iter("img")):
            return False  # a photograph, with links to the next ones
        if has_sentence(self._rest):  # a short item, with links to its tags or a form for replies
            return len(self.targets) >= _MIN_ENTRIES
        return bool(self.forms) or len(self._items) >= _MIN_ENTRIES

    def interface(self) -> list[Element]:
        """The elements whose text is interface rather than content.

        A page with text outside its entries may be an item's page, so its <h1> is content. If that
        text includes a sentence, its short labels are content too.
        """
        buttons = [link for link in self._anchors if link.get("href")[:1] in "?#"]
        controls = [one for one in self._controls if one.tag != "h1" or not _letters(self._rest)]
        is_list = len(self.targets) >= _MIN_ENTRIES and not has_sentence(self._rest)
        parts = [self._region] if is_list else self.forms
        labels = [box for part in parts for box in part.iter(*BOXES) if self._is_label(box)]
        return [*self._links, *buttons, *controls, *labels]

    def _is_label(self, box: Element) -> bool:
        """Whether it is a short line outside the entries, with no sentence and no digit."""
        if box.tag in ("h1", "td", "th") or next(box.iterdescendants(*BOXES), None) is not None:
            return False
        if box in self.entries or not self.entries.isdisjoint(box.iterancestors()):
            return False
        words = text_of(box)
        return _letters(words) < _MAX_LABEL and not (has_sentence(words) or _DIGIT.search(words))


def _is_form(box: Element) -> bool:
    """Whether it is a form to fill in, rather than one that wraps a product or the whole page."""
    words = collapse(text_of(box))
    return _letters(words) <= _MAX_FORM and box.find(".//h1") is None and not PRICE.search(words)


def _is_calendar(table: Element) -> bool:
    return any(is_calendar_row(map(text_of, row)) for row in islice(table.iter("tr"), _MAX_WEEKS))


def _other_page(link: Element, url: str, base_url: str) -> str | None:
    target = resolve(link.get("href"), base_url)
    if not target or origin_of(target) != origin_of(url) or guess_binary_type(target):
        return None
    return key if (key := identity(target)) != identity(url) else None


def _teaser(link: Element, region: Element, links: Container[Element]) -> list[Element]:
    """If the link is a heading, return the elements of its teaser.

    That is the largest ancestor that has no other heading. If there is none, it is the heading and
    its siblings up to the next heading.
    """
    heading = next(link.iterancestors("h2", "h3", "h4"), next(link.iter("h2", "h3", "h4"), None))
    if heading is None or _letters(text_of(link)) < _LINKED * _letters(text_of(heading)):
        return []
    if not all(one in links for one in heading.iterfind(".//a[@href]")):
        return []  # It has another kind of link too, as a ticket's heading links to its own page.
    box = heading
    for above in heading.iterancestors():
        if above is region or len(list(islice(above.iter(*HEADINGS), 2))) > 1:
            break
        box = above
    following = box.itersiblings() if box is heading else ()
    return [box, *takewhile(lambda one: not contains(one, *HEADINGS), following)]


def _text_outside(parent: Element, boxes: set[Element]) -> str:
    inner = ("" if child in boxes else _text_outside(child, boxes) for child in parent)
    tails = (child.tail or "" for child in parent)
    return " ".join([parent.text or "", *inner, *tails])


def _letters(text: str) -> int:
    return len(_NOT_LETTERS.sub("", text).encode(errors="replace"))


def _mark(element: Element) -> None:
    words = text_of(element).replace(START, "").replace(END, "").strip()
    element.clear(keep_tail=True)
    element.text = f"{START}{' '.join(words.split())}{END}"
