"""Distinguish hidden content that a click reveals from content that a reader never sees."""

import re
from itertools import chain, islice

from nightcrawl.tasks.extract.html.tree import HEADINGS, Element, contains, length, text_of

_NOT_DISPLAYED = re.compile(r"display:\s*none", re.I)
_PANEL_NAME = re.compile(
    r"accordion|faq|answer|collaps|tab-?_?(?:pane|content|item|body)|tabs?_+(?:panel|content)"
    r"|tabbed|spoiler|(?:toggle|expand\w*)[-_]+(?:content|body)|(?:read|show)-?more",
    re.I,
)
_NOT_PANEL_NAME = re.compile(r"menu|nav|modal|popup|dropdown|tooltip|error|success", re.I)
_MAX_STATE = 80  # characters of a status such as "In stock"
_NEAR = 12  # siblings on either side
_MAX_SWITCHES = 60  # controls that are looked at


def is_hidden(element: Element) -> bool:
    """Whether a reader never sees the element, not even after a click."""
    return _is_off(element) and not _is_revealed(element)


def is_panel(element: Element) -> bool:
    """Whether a click reveals the element. Valid only for elements that pruning has kept."""
    return element.get("role") == "tabpanel" or _is_off(element)


def _is_off(element: Element) -> bool:
    """Whether the element is hidden when the page loads."""
    return "hidden" in element.attrib or bool(_NOT_DISPLAYED.search(element.get("style", "")))


def _is_revealed(hidden: Element) -> bool:
    """Whether a hidden element is content that a click shows, such as a tab or an answer."""
    if hidden.get("role") == "tabpanel" or hidden.get("hidden") == "until-found":
        return True
    if len(hidden) == 1 and hidden[0].tag == "math":
        return True
    names = f"{hidden.get('class', '')} {hidden.get('id', '')} {hidden.get('itemprop', '')}"
    if _NOT_PANEL_NAME.search(names):
        return False
    if hidden.tag == "dd" or hidden.get("role") == "region" or _PANEL_NAME.search(names):
        return True
    if hidden.tag not in ("div", "section", "p", "ul", "ol", "table"):
        return False
    if _has_visible_sibling(hidden) or _has_switch(hidden):
        return True
    if (opener := hidden.getprevious()) is None:
        return False
    if any(each.get("aria-expanded") for each in opener.iter(opener.tag, "button", "a")):
        return True
    among = hidden.getparent().get("class", "")
    asks = length(opener) < 200 and text_of(opener).rstrip().endswith(("?", "？"))
    return asks or (opener.tag in (*HEADINGS, "button") and bool(_PANEL_NAME.search(among)))


def _has_visible_sibling(hidden: Element) -> bool:
    """Whether a sibling with the same class is visible, as in a set of tab panels.

    Statuses such as "In stock" and "Sold out" have the same markup, so short texts do not count.
    """
    if not (names := hidden.get("class", "").split()[:1]):
        return False
    beside = (islice(hidden.itersiblings(preceding=side), _NEAR) for side in (True, False))
    siblings = [each for each in chain(*beside) if each.get("class", "").split()[:1] == names]
    is_shown = any(each.tag == hidden.tag and not _is_off(each) for each in siblings)
    return is_shown and max(map(length, (hidden, *siblings))) > _MAX_STATE


def _has_switch(hidden: Element) -> bool:
    """Whether a control shortly before the element names its id, in a link or for a script."""
    if not (name := hidden.get("id")) or contains(hidden, "form"):
        return False
    before = chain.from_iterable(
        islice(each.itersiblings(preceding=True), _NEAR) for each in (hidden, hidden.getparent())
    )
    controls = (control for each in before for control in each.iter("a", "button", "li", "label"))
    values = (value for control in islice(controls, _MAX_SWITCHES) for value in control.values())
    return any(name in re.split(r"[#'\"\s]", value) for value in values if name in value)
