"""Tell an item page's own part from its menus, its hidden parts and the cards of other items."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Text

from nightcrawl.tasks.watches.parsing.cards import ancestors, shows_price
from nightcrawl.tasks.watches.parsing.words import tokens
from nightcrawl.tasks.web.dom import contains, parent_of
from nightcrawl.tasks.web.selector import text_of

_ELSEWHERE = re.compile(
    r"related|recommend|similar|up-?sell|cross-?sell|(?<!no-)(?:carousel|slider)|also|recent"
    r"|accessor|bundle|sponsor|mini-?cart|menu|review|compar|modal|popup|popover|footer"
)
_HIDDEN_STYLE = re.compile(r"display: ?none|visibility: ?hidden")
_HIDDEN_CLASSES = {"hidden", "hide", "d-none", "is-hidden", "u-hidden", "aok-hidden", "ng-hide"}
_SHOWN_ON_SOME_SCREENS = re.compile(r"\bd-(?:sm|md|lg|xl)-|\b(?:sm|md|lg|xl):")
_CARD_LINKS = "a[href] img, :is(h2, h3, h4) a[href], a[href] :is(h2, h3, h4)"
_TITLE_LINKS = ":is(h2, h3, h4, h5, [class*=name], [class*=title]) a[href]:not(:has(img))"
_UNSHOWN = {"script", "style", "noscript", "template", "select", "textarea", "title", "svg"}
_MAX_CARD = 300  # characters
_MAX_TEXTS = 20_000


class ShownText(NamedTuple):
    node: Element
    words: str  # one run of the text that is directly inside the node
    at: int  # the number of characters of text before it


class Regions:
    """`root` is a whole page, or one card of a listing."""

    def __init__(self, root: Element) -> None:
        self.root = root
        self._elsewhere: dict[Element, bool] = {}
        self._names: dict[Element, str] = {}

    @cached_property
    def texts(self) -> list[ShownText]:
        return list(islice(self._texts(), _MAX_TEXTS))

    @cached_property
    def title(self) -> str:
        return text_of(title) if (title := self.root.select_one("title")) else ""

    @cached_property
    def heading(self) -> Element | None:
        """The heading that best matches the page's title."""
        words = set(tokens(self.title))

        def agreement(node: Element) -> float:
            own = set(tokens(text_of(node)))
            return len(own & words) ** 2 / len(own) + (node.tag == "h1") if own else -1

        headings = self.root.select("h1, h2, [itemprop=name]")[:300]
        scored = sorted(((agreement(one), one) for one in headings), key=lambda pair: -pair[0])
        return next((one for score, one in scored if score >= 1 and not self._is_teaser(one)), None)

    @cached_property
    def heading_at(self) -> int | None:
        if self.heading is None:
            return None
        inside = set(self.heading.iter_elements(include_self=True))
        return next((text.at for text in self.texts if text.node in inside), None)

    def names(self, node: Element) -> str:
        """The element's classes and ids, in lower case with hyphens."""
        if node not in self._names:
            names = (node.attr(name) or "" for name in ("class", "id", "itemprop", "data-testid"))
            self._names[node] = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", " ".join(names)).lower()
        return self._names[node]

    def is_elsewhere(self, node: Element) -> bool:
        """Whether the element is in the site's navigation or footer, or in another item's card."""
        for depth, box in enumerate(ancestors(node)):
            if box in self._around_heading:
                return False
            href = box.attr("href") or "#" if box.tag == "a" and depth else "#"
            if box not in self._elsewhere:
                self._elsewhere[box] = self._is_apart(box)
            if self._elsewhere[box] or not href.startswith(("#", "javascript")):
                return True
        return False

    def set_apart(self, box: Element) -> None:
        """Record that the element is known to be about another item."""
        self._elsewhere[box] = True

    def is_hidden(self, node: Element) -> bool:
        """Whether its markup hides the element. A page that hides its heading too is loading."""
        for box in ancestors(node):
            if box in self._around_heading:
                return False
            classes = box.attr("class") or ""
            by_class = not _HIDDEN_CLASSES.isdisjoint(classes.split())
            if by_class and not _SHOWN_ON_SOME_SCREENS.search(classes):
                return True
            if "hidden" in box.attrs or _HIDDEN_STYLE.search(box.attr("style") or ""):
                return True
        return False

    @cached_property
    def _around_heading(self) -> set[Element]:
        return {box for one in (self.root, *self.root.select("h1")) for box in ancestors(one)}

    def _texts(self) -> Iterator[ShownText]:
        at = 0
        for node in self.root.descendants:
            if isinstance(node, Text) and (words := node.data.strip()):
                parent = parent_of(node)
                if parent and parent.tag not in _UNSHOWN:
                    yield ShownText(parent, words, at)
                    at += len(words) * (parent.tag != "option")

    def _is_teaser(self, heading: Element) -> bool:
        return heading.tag != "h1" and (contains(heading, "a[href]") or self.is_elsewhere(heading))

    def _is_apart(self, box: Element) -> bool:
        if "hidden" in box.attrs or box.tag in ("nav", "footer", "option"):
            return True
        if _ELSEWHERE.search(self.names(box)) and contains(box, "a[href]:not([href^='#'])"):
            return True
        return _is_a_card(box)


def _is_a_card(box: Element) -> bool:
    """A card links to one page from both its image and its title, or has a sibling like itself."""
    if box.parent is None or not contains(box, _CARD_LINKS) or len(text_of(box)) > 5 * _MAX_CARD:
        return False
    titles = {one.attr("href") for one in box.select(_TITLE_LINKS)} - {"#"}
    pictured = (one for one in box.select("a[href]") if contains(one, "img"))
    if len(text_of(box)) < _MAX_CARD and any(one.attr("href") in titles for one in pictured):
        return True
    kind = box.tag, (box.attr("class") or "").split()[:1]
    siblings = (one for one in box.parent if not isinstance(one, Text))
    return any(
        isinstance(one, Element)
        and (one.tag, (one.attr("class") or "").split()[:1]) == kind
        and one != box
        and contains(one, _CARD_LINKS)
        and shows_price(one)
        for one in islice(siblings, 6)
    )
