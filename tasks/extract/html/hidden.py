"""Tell hidden content that a click shows from what a reader never sees."""

import re

from nightcrawl.tasks.extract.html.tree import HEADINGS, Element, length, text_of

_PANEL_NAME = re.compile(
    r"accordion|faq|answer|collaps|tab-?_?(?:pane|content|item|body)|tabs?_+(?:panel|content)"
    r"|tabbed|spoiler|(?:toggle|expand\w*)[-_]+(?:content|body)|(?:read|show)-?more",
    re.I,
)
_NOT_PANEL_NAME = re.compile(r"menu|nav|modal|popup|dropdown|tooltip|error|success", re.I)


def is_revealed(hidden: Element) -> bool:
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
    opener = hidden.getprevious()
    if opener is None or hidden.tag not in ("div", "section", "p", "ul", "ol"):
        return False
    if any(each.get("aria-expanded") for each in opener.iter(opener.tag, "button", "a")):
        return True
    among = hidden.getparent().get("class", "")
    asks = length(opener) < 200 and text_of(opener).rstrip().endswith(("?", "？"))
    return asks or (opener.tag in (*HEADINGS, "button") and bool(_PANEL_NAME.search(among)))
